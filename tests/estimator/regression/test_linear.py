import numpy as np
import pytest
from scipy import special

from client import Coins, Refusal
from estimator import Design, correlate, regress_linear

COINS = Coins(truth=0.6, yes=0.5)


def people(n, seed=1, related=1.0, errors="exponential"):
    random = np.random.default_rng(seed)
    x = random.normal(size=n)
    true = random.random(n) < special.expit(related * x - 0.5)
    y = 2 * true + x + getattr(random, errors)(size=n)
    return {"x": x, "y": y, "true": true, "z": COINS.randomize(true, random.bytes)}


def test_without_noise_it_is_least_squares():
    data = people(200)
    fit = regress_linear("y ~ true * x", Design.coins(truth=1, yes=0), noisy="true", data=data)
    matrix = np.column_stack([np.ones(200), data["true"], data["x"], data["true"] * data["x"]])
    assert fit.coefficients.tolist() == pytest.approx(np.linalg.lstsq(matrix, data["y"])[0])


def test_moments_are_right_where_the_mixture_model_is_biased():
    data = people(20_000)
    fit = regress_linear("y ~ z + x", COINS, noisy="z", data=data)
    assert np.all(np.abs(fit.coefficients - [1, 2, 1]) < 2.5 * fit.se)
    assert fit.sigma == pytest.approx(1, abs=0.05)
    mixture = regress_linear("y ~ z + x", COINS, noisy="z", data=data, method="likelihood")
    assert mixture.coefficients["x"] - 1 > 10 * mixture.se["x"]


@pytest.mark.parametrize("method", ["moments", "likelihood"])
def test_standard_errors_match_the_spread_of_estimates(method):
    samples = (people(600, seed, 0, "normal") for seed in range(60))
    fits = [regress_linear("y ~ z + x", COINS, noisy="z", data=s, method=method) for s in samples]
    slopes, se = [fit.coefficients["z"] for fit in fits], np.mean([fit.se["z"] for fit in fits])
    assert np.mean(slopes) == pytest.approx(2, abs=0.4 * se)
    assert np.std(slopes) == pytest.approx(se, rel=0.2)


@pytest.mark.parametrize(
    ("y", "cause"), [([5], "never varies"), ([0, 1], "fits the outcome exactly")]
)
def test_an_outcome_without_residuals_is_refused(y, cause):
    data = {"y": np.resize(y, 60), "z": np.resize([0, 1, 0, 1, 1, 1, 0, 0], 60)}
    with pytest.raises(Refusal, match=cause):
        regress_linear("y ~ z", COINS, noisy="z", data=data, method="likelihood")


def test_a_boundary_share_and_an_absent_predictor_are_refused():
    data = people(100) | {"z": np.arange(100) < 10}
    with pytest.raises(Refusal, match="boundary"):
        regress_linear("y ~ z", COINS, noisy="z", data=data)
    with pytest.raises(Refusal, match="no covariate 'z'"):
        regress_linear("y ~ x", COINS, noisy="z", data=data)


def test_a_category_of_one_response_has_no_standard_error():
    data = people(300) | {"lone": np.arange(300) == 0}
    fit = regress_linear("y ~ z + lone", COINS, noisy="z", data=data)
    assert [row.se is None for row in fit] == [False, False, True]
    assert "one response alone" in fit.warnings[0]


def test_a_rare_predictor_is_as_significant_as_its_correlation():
    for seed in range(5):
        random = np.random.default_rng(seed)
        true = random.random(3000) < 0.05
        data = {"y": true + random.normal(size=3000), "z": COINS.randomize(true, random.bytes)}
        row = regress_linear("y ~ z", COINS, noisy="z", data=data)["z"]
        z, correlation_z = special.ndtri([row.p / 2, correlate("z", COINS, "y", data=data).p / 2])
        assert 0.99 < z / correlation_z < 1.1  # The correlation allows for few yeses.
        at_the_edge = regress_linear("y ~ z", COINS, noisy="z", data=data, level=1 - row.p * 1.001)
        assert at_the_edge["z"].low == pytest.approx(0, abs=1e-3)
