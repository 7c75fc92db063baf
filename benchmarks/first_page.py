"""How often a report's first page claims a difference: `python -m benchmarks.first_page [RUNS]`.

With no true difference, every claim is false. The last case has one team that truly differs.
"""

import sys
from collections.abc import Sequence
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np

from client import parse_survey
from collector.cli.common import emit
from collector.findings import StoredRequest
from collector.report.page import first_page
from collector.report.study import Study
from estimator import Responses, Waves
from estimator.data.tally import Tally

_KINDS = {"yes/no": "coins = { truth = 0.6 }", "scale": 'type = "scale"\nmin = 1\nmax = 5'}


class Case(NamedTuple):
    """`sizes` are the teams'. The first team's true share is `first`, if that is given.

    With `regions`, those are compared, and the teams are clusters that differ at random in them.
    """

    name: str
    sizes: Sequence[int]
    questions: int = 1
    waves: int = 1
    share: float = 0.25
    first: float | None = None
    kind: str = "yes/no"
    regions: int = 0


UNEQUAL = np.geomspace(5, 300, 40).round().astype(int).tolist()
CASES = [
    Case("40 teams of 75, one question", [75] * 40),
    Case("40 teams of 75, five questions", [75] * 40, questions=5),
    Case("40 teams of 5 to 300, five questions", UNEQUAL, questions=5),
    Case("40 teams of 75, a 3% trait", [75] * 40, share=0.03),
    Case("40 teams of 5 to 300, the mean of a scale", UNEQUAL, kind="scale"),
    Case("5 regions of 8 clusters of 5 to 300", UNEQUAL, regions=5),
    Case("two teams of 10, one question", [10, 10]),
    Case("four waves of 100, one question", [100], waves=4),
    Case("four waves of 1,000, a 3% trait", [1000], waves=4, share=0.03),
    Case("four waves of 1,000, five questions", [1000], questions=5, waves=4),
    Case("four waves, 40 teams of 75, five questions", [75] * 40, questions=5, waves=4),
    Case("one of 40 teams of 75 at 60%, the rest at 20%", [75] * 40, share=0.2, first=0.6),
]


def measured(case: Case, runs: int, seed: int = 1) -> dict[str, object]:
    teams = [f"team{place}" for place in range(len(case.sizes))]
    regions = [f"region{place}" for place in range(case.regions or 1)]
    source = f'id = "s"\ntitle = "S"\nbudget = 10\ngroups.team = {teams}\n'
    source += f"groups.region = {regions}\n" + "".join(
        f'[[questions]]\nid = "q{q}"\ntext = "?"\n{_KINDS[case.kind]}\n'
        for q in range(case.questions)
    )
    survey, rng = parse_survey(source).survey, np.random.default_rng(seed)
    team = np.repeat(np.arange(len(teams)), case.sizes)
    shares = np.where(team == 0, case.first or case.share, case.share)
    starts, most = np.cumsum([0, *case.sizes[:-1]]), 4 if case.kind == "scale" else 1

    plan: Any = {"clusters": "team"} if case.regions else {}

    def wave() -> Responses:
        own = shares + rng.uniform(-0.15, 0.15, len(teams))[team] * bool(case.regions)
        truths = {q.id: rng.binomial(most, own) for q in survey.questions}
        counts = np.add.reduceat(survey.randomize(truths, rng.bytes).astype(np.int64), starts)
        each = zip(teams, cycle(regions), case.sizes, counts)
        tallies = [Tally({"team": t, "region": r}, n, k) for t, r, n, k in each]
        return Responses.from_tallies(survey, tallies).with_plan(**plan)

    options = {"by": "region" if case.regions else "team"} if len(teams) > 1 else {}
    claims = named = 0
    for _ in range(runs):
        waves = {str(2027 + year): wave() for year in range(case.waves)}
        study = Study.of(Waves(waves) if case.waves > 1 else waves["2027"]).showing((), options)
        findings = first_page(study, StoredRequest(by=options.get("by"))).findings
        said = " ".join(sentence for finding in findings for sentence in finding.sentences)
        claims += any(word in said for word in ("clear", "team", "region"))
        named += "higher for “team0”" in said
    return {"case": case.name, "claims": claims / runs, "names_it": case.first and named / runs}


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 1000
    emit([measured(case, runs) for case in CASES], "table")
