"""Typed names: no two rows share one, and a remark is worded only at the end."""

import copy
import pickle

import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from client import Coins
from client.errors import Remark, no_options, prefixed, worded
from estimator import estimate
from estimator.data.keys import AnswerRef, Contrast, Crossed

PARTS = st.lists(st.sampled_from(["x", " ", "/", " / ", '"', "\\", " minus "]), max_size=3).map(
    "".join
)


@given(st.sets(st.tuples(PARTS, PARTS), min_size=40))
def test_different_parts_never_give_the_same_label(pairs):
    for kind in Crossed, Contrast:
        assert len({kind(*pair) for pair in pairs}) == len(pairs)


def test_crossed_labels_that_hold_a_slash_can_be_told_apart_and_compared():
    data = pd.DataFrame({"q": [1, 0] * 10, "a": ["x / y", "x"] * 10, "b": ["z", "y / z"] * 10})
    rows = estimate("q", Coins(), data=data, by="a,b").rows
    assert len({row["group"] for row in rows}) == len(rows) == 4
    pair = '"x / y" / z', 'x / "y / z"'
    group = estimate("q", Coins(), data=data, by="a,b", difference=pair).group
    for each in group, copy.deepcopy(group), pickle.loads(pickle.dumps(group)):
        assert (each, [side.parts for side in each.parts]) == (
            group,
            [("x / y", "z"), ("x", "y / z")],
        )


def test_a_nested_remark_keeps_its_subjects_and_its_remedy():
    inner = Remark("{question} is odd.", "Use {missing}.", question=AnswerRef("q"))
    remark = copy.deepcopy(prefixed("In wave {wave}: ", inner, wave="{0}"))
    assert remark == "In wave '{0}': 'q' is odd. Use missing=."
    naming = {AnswerRef("q"): "“Why?”"}.get
    assert worded(remark, no_options, naming) == "In wave '{0}': “Why?” is odd."
