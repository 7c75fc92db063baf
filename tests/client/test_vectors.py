"""The Python client against the vectors that hold it and the JavaScript twin together."""

import io
import json

import pytest

from client import Refusal
from client.definition import from_definition
from tests.support import ROOT

VECTORS = json.loads((ROOT / "tests" / "vectors.json").read_text(encoding="utf-8"))


ACCEPTED = VECTORS["accepted"] + VECTORS["accepted_questionnaires"]
REJECTED = VECTORS["rejected"] + VECTORS["rejected_questionnaires"]


@pytest.mark.parametrize("vector", ACCEPTED, ids=lambda vector: vector["name"])
def test_scripted_bytes_give_the_expected_response_and_are_all_used(vector):
    survey = from_definition(json.dumps(vector["definition"]))
    assert survey.epsilon == pytest.approx(vector["epsilon"], rel=1e-12)
    assert survey.pin == vector.get("pin", survey.design)
    for id, epsilon in vector.get("limits", {}).items():
        assert survey.answer_epsilon(id) == pytest.approx(epsilon, rel=1e-12)
    for case in vector["cases"]:
        script = io.BytesIO(bytes.fromhex(case["random"]))
        assert survey.draw(case["truth"], script.read) == case["report"]
        assert not script.read()


@pytest.mark.parametrize("vector", REJECTED, ids=lambda vector: vector["name"])
def test_unsafe_and_malformed_designs_are_refused(vector):
    with pytest.raises(Refusal) as refusal:
        from_definition(json.dumps(vector["definition"]))
    assert ("fingerprint" in str(refusal.value)) == ("fingerprint" in vector["name"])
