"""Which rows get no figure where direct answers split the reports, or choose among them.

Groups are decided on the tallies alone. Direct answers split the same reports more finely, and get
what the groups leave. All the breakdowns of a long questionnaire together would tell every report
apart, so only its first few direct questions are weighed against every other request.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from client.question import Branch
from collector.guards.breakdowns import Breakdowns, Hidden, Withheld
from collector.store import StoredSurvey
from estimator.data.direct import column_names
from estimator.data.factor import crossed
from estimator.data.responses import Responses
from estimator.data.tally import Patterns, Tally

JOINT_QUESTIONS = 4


def check_joint(stored: StoredSurvey, names: Iterable[str]) -> None:
    """For a restricted reader, who could combine breakdowns by later questions to isolate one."""
    later = set(column_names(stored.survey.direct)).difference(*_first_claims(stored))
    for name in names:
        if name in later:
            raise Withheld(
                f"Only a token with full access can split or weight by {name!r}. Others can use "
                f"the groups, the first {JOINT_QUESTIONS} direct questions and those of the "
                "sampling plan, as more could together single out one report."
            )


def is_joint(stored: StoredSurvey, name: str) -> bool:
    """Whether the breakdown by this direct answer is weighed against every other request."""
    return any(name in claims for claims in _first_claims(stored))


def _first_claims(stored: StoredSurvey) -> tuple[list[str], list[str]]:
    """The direct answers that are weighed together: those of the plan, and the first few."""
    columns, plan = column_names(stored.survey.direct), stored.settings.sampling
    return [name for name in columns if plan and name in plan.names], columns[:JOINT_QUESTIONS]


class DirectBreakdowns:
    """`kept` reports are always used, and those that are `apart` only where busy ones are."""

    def __init__(
        self,
        stored: StoredSurvey,
        kept: Sequence[Patterns],
        apart: Sequence[Patterns],
        default: str,
        of_groups: Breakdowns,
    ) -> None:
        survey = stored.survey
        self._least, self._default, self._of_groups = stored.settings.min_group, default, of_groups
        self._kept, self._apart = (Responses.from_patterns(survey, own) for own in (kept, apart))
        self._groups = list(survey.groups)
        self._planned, first = _first_claims(stored)
        self._joint = list(dict.fromkeys([*self._planned, *first]))
        self._tables: dict[object, Breakdowns] = {}

    def hidden(self, way: str, names: Sequence[str], among: Branch | None) -> Hidden:
        """In the breakdown by these names, of everyone or of those who pass a direct gate."""
        last = [*self._groups, *self._joint]
        if not set(names) <= set(last):
            last = sorted(names)
        if (key := (*last, among)) not in self._tables:
            self._tables[key] = self._table(last, among)
        table = self._tables[key]
        # The groups' rows are shown whatever is decided here, so they must all have found room.
        crowded = among is None and table.hides_more_than(self._of_groups)
        return table.hidden(way, names, every_row=crowded)

    def _table(self, last: Sequence[str], among: Branch | None) -> Breakdowns:
        names = list(dict.fromkeys([*self._groups, *self._joint, *last]))
        kept, apart = (_cells(each, names, among) for each in (self._kept, self._apart))
        used = {"exclude": range(len(kept)), "include": range(len(kept) + len(apart))}
        stages = [self._groups, [*self._groups, *self._planned]]
        stages += [*([name] for name in self._joint), list(last)]
        ways = {self._default: used[self._default]} | used
        return Breakdowns([*kept, *apart], names, ways, self._least, stages)


def _cells(responses: Responses, names: Sequence[str], among: Branch | None) -> list[Tally]:
    """The number of reports with each combination of these groups and direct answers."""
    sample, rows = responses.sample, responses.sample.rows
    if among:
        [gate] = [each for each in responses.answers if each.name == among.question]
        rows = np.flatnonzero(gate.marks[:, list(map(gate.cells.index, among.options))].any(axis=1))
    codes = {name: np.asarray(sample.factors[name].codes)[rows] for name in names}
    keys, examples = crossed(np.zeros_like(rows), *codes.values())
    cells = []
    for example, n in zip(examples, np.bincount(keys, sample.times(rows)), strict=True):
        labels = {name: str(sample.factors[name].labels[codes[name][example]]) for name in names}
        cells.append(Tally(labels, int(n), np.empty(0, np.int64)))
    return cells
