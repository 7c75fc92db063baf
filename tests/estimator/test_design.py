import numpy as np
import pandas as pd
import pytest

from client import Coins, Refusal
from estimator import Design, estimate, yes_no


@pytest.mark.parametrize(
    ("design", "rates"),
    [
        (Design.coins(truth="2/3", yes=0.5), (5 / 6, 1 / 6)),
        (Design.coins(truth=0.6, yes=0.3), Coins(truth=0.6, yes=0.3).rates),
        (Design.forced_response(forced_yes=0.1, forced_no=0.25), (0.75, 0.1)),
        (Design.warner(statement=0.7), (0.7, 0.3)),
        (Design.crosswise(innocuous=0.25), (0.25, 0.75)),
        (Design.unrelated_question(sensitive=0.5, innocuous=0.1), (0.55, 0.05)),
    ],
)
def test_each_design_is_a_pair_of_chances(design, rates):
    assert np.allclose(design.rates, np.array(rates, float))


def test_chances_vary_by_row_and_may_be_written_as_fractions():
    design = Design.coins(truth=["1/2", "1", ""], yes=0.5)
    assert np.allclose(design.rates, [[0.75, 1, np.nan], [0.25, 0, np.nan]], equal_nan=True)
    result = estimate([1, 0, 1], design)
    assert (result.n, result.notes) == (2, ["1 row is missing the design and left out."])


def test_two_chances_cannot_be_swapped_by_position():
    with pytest.raises(TypeError):
        Design(0.8, 0.2)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Design.warner(statement=0.5), "say nothing"),
        (lambda: Design.coins(truth=60, yes=0.5), "truth must be a probability"),
        (lambda: Design.coins(truth=float("nan"), yes=0.5), "truth must be a probability"),
        (lambda: Design.coins(truth=[0.5, 1.5], yes=0.5), "truth must be a probability"),
        (lambda: Design.coins(truth=[0.5] * 2, yes=[0.5] * 3), "differ in length"),
        (lambda: Design.forced_response(forced_yes=0.7, forced_no=0.6), "less than 1"),
        (lambda: estimate([1, 0, 1], Design.warner(statement=[0.7, 0.8])), "2 entries, for 3"),
        (lambda: estimate([1, 0], (0.8, 0.2)), "must be Coins"),
    ],
)
def test_a_bad_design_is_refused(make, cause):
    with pytest.raises(Refusal, match=cause):
        make()


@pytest.mark.parametrize(
    "values",
    [
        [" YES ", "no", ""],
        ["Y", "n", "N/A"],
        ["TRUE", "False", "NA"],
        ["1.0", "0", "."],
        [1, 0, np.nan],
        [True, False, None],
        ["yes", "no", np.nan],
        pd.Series([True, False, None], dtype="boolean"),
        pd.Series([1, 0, None], dtype="Int64"),
        pd.Series(["yes", "no", None], dtype="category"),
        np.ma.masked_array([True, False, True], [False, False, True]),
    ],
)
def test_ordinary_spellings_of_yes_and_no(values):
    assert np.array_equal(yes_no(values), [1, 0, np.nan], equal_nan=True)
    assert estimate(values, Coins()).n == 2


@pytest.mark.parametrize("values", [[1, 2], [0, 1, -99], ["sim", "não"], [0.5], ["0", "1.000"]])
def test_other_spellings_are_never_guessed(values):
    with pytest.raises(Refusal, match=f"'{values[-1]}'.*yes="):
        yes_no(values)


def test_listed_spellings_replace_the_usual_ones():
    assert yes_no(["NÃO", "Sim"], yes=["sim"], no=["não"]).tolist() == [0, 1]
    assert yes_no([1, 2], no=[2]).tolist() == [1, 0]
    assert np.isnan(yes_no([1, -99], missing=[-99])[1])
    with pytest.raises(Refusal, match="'1', which cannot be read"):
        yes_no([1, 2], yes=[2])
    with pytest.raises(Refusal, match="both yes and no"):
        yes_no([1], yes=[1], no=[1])
