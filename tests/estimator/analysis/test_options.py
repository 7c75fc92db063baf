import numpy as np
import pytest

from client import Refusal
from collector.findings import StoredOptions, StoredRequest, findings
from estimator import Design, estimate_counts, estimate_option_counts, estimate_options

FORCED = {"never": 0.1, "monthly": 0.15, "+weekly": 0.05, 3: 0.1}


def test_uneven_forced_options_give_back_the_true_shares():
    random, true = np.random.default_rng(1), np.array([0.5, 0.3, 0.2, 0])
    chances = 0.6 * true + list(FORCED.values())
    reports = random.choice(["Never", "monthly", "'+weekly", "3.0"], 20_000, p=chances)
    result = estimate_options([*reports, "NA"], forced=FORCED)
    assert all(o.low <= t <= o.high < o.low + 0.03 for o, t in zip(result, true, strict=True))
    assert result.notes == ["1 answer is missing and left out."]


def test_shares_sum_to_one_and_each_interval_holds_the_exact_one():
    counts = {"never": 70, "monthly": 5, "+weekly": 15, 3: 10}
    result = estimate_option_counts(counts, forced=FORCED)
    assert sum(option.estimate for option in result) == pytest.approx(1)
    assert (result["monthly"].estimate, result.approximate) == (0, False)
    for option, (name, chance) in zip(result, FORCED.items(), strict=True):
        design = Design(yes_given_yes=0.6 + chance, yes_given_no=chance)
        alone = estimate_counts(counts[name], 100, design)
        assert option.low <= alone.low + 1e-12 < alone.high <= option.high + 1e-12


def test_groups_and_weights():
    options = {"forced": {"a": 0.1, "b": 0.1}, "by": list("xxyy"), "weights": [3, 1, 1, 1]}
    rows = estimate_options(list("abab"), **options).rows()
    assert [row["estimate"] for row in rows] == pytest.approx([0.8125, 0.5, 0.1875, 0.5])


def test_unknown_options_and_impossible_chances_are_refused():
    with pytest.raises(Refusal, match="hold 'daily'"):
        estimate_options(["daily"], forced=FORCED)
    with pytest.raises(Refusal, match="less than 1"):
        estimate_options(["a"], forced={"a": 0.5, "b": 0.5})
    with pytest.raises(Refusal, match="one count for each"):
        estimate_option_counts({"never": 1}, forced=FORCED)


def test_editors_and_help_know_every_option():
    assert set(StoredOptions.__annotations__) == set(StoredRequest.__struct_fields__)
    assert "against_rest\n    Compare each label" in findings.__doc__
