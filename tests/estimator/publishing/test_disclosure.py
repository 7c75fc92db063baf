import itertools
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from client import Coins, Refusal
from estimator.publishing import anonymity, cadence


def test_the_salaries_of_the_t_closeness_paper():
    # Li, Li and Venkatasubramanian (2007), tables 4 and 5: 0.375, and 0.167 once regrouped.
    for salaries, t in (
        ([3, 4, 5, 6, 11, 8, 7, 9, 10], 0.375),
        ([3, 5, 9, 6, 11, 8, 4, 7, 10], 1 / 6),
    ):
        found = anonymity(pd.DataFrame({"q": list("aaabbbccc"), "s": salaries}), ["q"], "s")
        assert (found.k, found.l, found.t) == (3, 3, pytest.approx(t))


@given(
    st.lists(
        st.tuples(st.sampled_from(["a", "", None]), st.integers(0, 1), st.integers(-2, 12)),
        min_size=1,
    ),
    st.sampled_from(["equal", "ordered"]),
)
def test_figures_match_their_definitions(people, distance):
    values, groups = sorted({s for *_, s in people}), {}
    for a, b, s in people:
        groups.setdefault((a, b), []).append(s)

    def spread(group):
        return np.array([group.count(value) / len(group) for value in values])

    gaps = np.array([spread(g) - spread([s for *_, s in people]) for g in groups.values()])
    ordered = np.abs(gaps.cumsum(1)).sum(1) / max(len(values) - 1, 1)
    t = ordered if distance == "ordered" else np.abs(gaps).sum(1) / 2
    found = anonymity(pd.DataFrame(people, columns=["a", "b", "s"]), ["a", "b"], "s", distance)
    sizes = list(map(len, groups.values()))
    assert (found.k, found.l) == (min(sizes), min(len(set(g)) for g in groups.values()))
    assert found.t == pytest.approx(t.max(), abs=1e-9)
    assert found.unique_share == sizes.count(1) / len(people)


def test_two_spellings_of_a_secret_are_not_diversity():
    assert anonymity(pd.DataFrame({"q": ["a", "a"], "s": ["Flu", "flu"]}), ["q"], "s").l == 1


def test_anonymity_refusals():
    table = pd.DataFrame({"q": ["a"], "s": ["high"]})
    for arguments, message in [
        ((table[:0], ["q"]), "no rows"),
        ((table, ["q"], "q"), "cannot be both"),
        ((table, ["q"], "s", "ordered"), "'high' is not one"),
    ]:
        with pytest.raises(Refusal, match=message):
            anonymity(*arguments)


def test_tight_composition_matches_every_outcome_of_the_coins():
    [row] = cadence(1, [10], delta=0.001)
    p = 1 / (1 + math.exp(-row["tight_epsilon"]))
    outcomes = list(itertools.product([p, 1 - p], repeat=10))
    gaps = (math.prod(each) - math.e * math.prod(1 - x for x in each) for each in outcomes)
    assert sum(max(gap, 0) for gap in gaps) == pytest.approx(0.001)


def test_the_margin_is_that_of_the_real_coins():
    [row] = cadence(3, [4], n=10_000, prevalence=0.2)
    a, b = map(float, Coins.within(0.75).rates)
    rate = b + (a - b) * 0.2
    assert row["margin"] == pytest.approx(1.96 * math.sqrt(rate * (1 - rate) / 1e4) / (a - b), 1e-4)
