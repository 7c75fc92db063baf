import numpy as np
import pytest
from scipy.special import expit

from client import parse_survey
from estimator.planning.simulated_people import simulate_people
from tests.fieldwork import source_of
from tests.support import ROOT, run

SURVEY = source_of('[groups]\nsite = ["a", "b"]', q="assume = 0.5", old="direct = true")


def test_effects_add_to_the_log_odds():
    effects = {"site.b": 1, "old.yes": -2, "wave": 0.5}
    for wave, crowd in enumerate(
        simulate_people([parse_survey(SURVEY)] * 2, 4000, effects, seed=1)
    ):
        people = crowd.each()
        for site, old, odds in (("a", "no", 0), ("b", "no", 1), ("b", "yes", -1)):
            said = [a["q"] == "yes" for g, a in people if (g["site"], a["old"]) == (site, old)]
            assert np.mean(said) == pytest.approx(expit(odds + wave / 2), abs=0.05)


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        (["--keep", ROOT / "README.md"], "never join real ones"),
        (["--effect", "site.c=1"], "no term 'site.c'"),
        (["--effect", "site=nan"], "An effect is from"),
        (["--effect", "site=much"], "SIZE is a number"),
    ],
)
def test_a_rehearsal_is_refused_before_it_starts(tmp_path, options, problem):
    (file := tmp_path / "s.toml").write_text(SURVEY)
    assert problem in run("demo", file, *options, ok=False).output
