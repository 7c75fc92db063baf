"""Working out a survey's shared results, storing them once, and reading them back."""

from functools import cached_property
from typing import Any

import msgspec

from client.definition import from_definition, to_definition
from client.errors import no_options
from client.survey import Survey
from collector.sharing.analysis import shareable
from collector.store import Conflict, Store, StoredSurvey
from collector.store.ledger import today
from collector.store.tokens import Label
from estimator.output.result import Result, Rows
from estimator.output.rows import Row, plain
from estimator.output.wording import Wording

_UNWEIGHTED = (
    "These figures are unweighted: they leave out the survey's sampling plan. They describe the "
    "people who answered, and their intervals may be too narrow for the whole population."
)


class Table(msgspec.Struct, frozen=True):
    """A result as it is stored: plain rows, and remarks that are already worded."""

    rows: list[Row]
    warnings: list[str]
    notes: list[str]

    @staticmethod
    def of(result: Result, first_warnings: list[str]) -> "Table":
        result.word(no_options, result.wording.name)
        return Table(
            [{key: plain(value) for key, value in row.items()} for row in result.rows],
            list(map(str, first_warnings + result.warnings)),
            list(map(str, result.notes)),
        )


class SharedResults(msgspec.Struct, frozen=True, kw_only=True, dict=True):
    """All that viewers can learn of a survey's responses. Its JSON is a stored format.

    It holds the survey's `definition` too, so that no later edit rewords it. `unweighted` says
    that the survey has a sampling plan, which these figures leave out.
    """

    definition: dict[str, Any]
    day: str
    responses: int
    min_group: int
    by: str | None
    unweighted: bool
    whole: Table
    breakdown: Table

    @cached_property
    def survey(self) -> Survey:
        return from_definition(msgspec.json.encode(self.definition))

    @cached_property
    def _rows_by_label(self) -> dict[str, list[Row]]:
        found: dict[str, list[Row]] = {}
        for row in self.breakdown.rows:
            found.setdefault(row["group"], []).append(row)
        return found

    @property
    def labels(self) -> list[Label]:
        return [Label(self.by, value) for value in self._rows_by_label if self.by]

    def name(self, label: Label) -> str:
        """What the survey calls a label. Its id may be a mere code, as in an imported survey."""
        return Wording([self.survey]).label(label.by, label.value)

    @cached_property
    def suppressed(self) -> list[Label]:
        """The labels that have no figure at all."""
        shown = {row["group"] for row in self.breakdown.rows if row["estimate"] is not None}
        return [label for label in self.labels if label.value not in shown]

    def result(self, by: str | None = None, label: Label | None = None) -> Result:
        """The whole sample, or the breakdown `by`, or its rows for one `label`.

        A breakdown's remarks can name any label, so one label comes with the whole sample's.
        """
        table = self.breakdown if by else self.whole
        rows, remarks = table.rows, self.whole if label else table
        if by and label:
            rows = self._rows_by_label.get(label.value, []) if label.by == by else []
        return Result(
            rows=Rows(rows),
            warnings=list(remarks.warnings),
            notes=list(remarks.notes),
            wording=Wording([self.survey], by),
        )


def preview(
    store: Store, stored: StoredSurvey, *, by: str | None = None, unweighted: bool = False
) -> SharedResults:
    """What sharing would show: the stored results if these are the ones, or else today's."""
    survey, settings = stored.survey, stored.settings
    unweighted = unweighted and settings.sampling is not None
    before = stored_results(store, stored)
    if before and (before.by, before.unweighted) == (by, unweighted):
        return before
    if store.counts.total(stored) < settings.min_group:
        raise Conflict(
            f"There is nothing to share yet: a figure needs {settings.min_group:,} responses."
        )
    whole, breakdown, screening = shareable(store, stored, by, weighted=not unweighted)
    first = [_UNWEIGHTED] if unweighted else []
    return SharedResults(
        definition=to_definition(survey),
        day=today().isoformat(),
        responses=screening.received - screening.left_out,
        min_group=settings.min_group,
        by=by,
        unweighted=unweighted,
        whole=Table.of(whole, first),
        breakdown=Table.of(breakdown or Result(), first),
    )


def share(
    store: Store, id: str, *, by: str | None = None, unweighted: bool = False
) -> SharedResults:
    """Store the finished results of a closed survey, for viewers to read.

    A survey is shared once. Sharing it again shows the same results, also after `withdraw`.

    Parameters
    ----------
    store : Store
        The collector's open database.
    id : str
        The survey.
    by : str, optional
        The one group or direct question to break the results down by.
    unweighted : bool
        Leave out the sampling plan, as is needed where a weight could single a person out.

    Returns
    -------
    SharedResults
        What is stored. Its `result()` and `result(by)` give the rows.
    """
    stored = store.surveys.get(id)
    if (shared := stored_results(store, stored)) is None:
        check_closed(stored)
        fresh = preview(store, stored, by=by, unweighted=unweighted)
        shared = _decoded(store.shares.add(stored, msgspec.json.encode(fresh).decode()).content)
    check_same(stored, shared, by=by, unweighted=unweighted)
    store.shares.set_withdrawn(stored, False)
    return shared


def withdraw(store: Store, id: str) -> None:
    """Hide a survey's shared results from viewers, until it is shared again.

    Parameters
    ----------
    store : Store
        The collector's open database.
    id : str
        The survey.
    """
    stored = store.surveys.get(id)
    if store.shares.find(stored) is None:
        raise Conflict(f"No results of {id!r} have been shared.")
    store.shares.set_withdrawn(stored, True)


def check_closed(stored: StoredSurvey) -> None:
    if stored.status != "closed":
        raise Conflict(
            f"Only a closed survey can be shared, and {stored.survey.id!r} is not. Close it first: "
            "its results are shared once, and never change."
        )


def check_same(
    stored: StoredSurvey, shared: SharedResults, *, by: str | None, unweighted: bool
) -> None:
    """Refuse options that ask for other results than those which are stored."""
    reweighted = unweighted and stored.settings.sampling and not shared.unweighted
    if by not in (None, shared.by) or reweighted:
        how = f"by {shared.by!r}" if shared.by else "for the whole sample alone"
        raise Conflict(
            f"The results of {stored.survey.id!r} were shared on {shared.day}, {how}. A survey is "
            "shared only once, because two versions could be subtracted to single people out."
        )


def stored_results(
    store: Store, stored: StoredSurvey, *, withdrawn: bool = True
) -> SharedResults | None:
    """Those that were shared, if any. Viewers must not get the `withdrawn` ones."""
    found = store.shares.find(stored)
    return _decoded(found.content) if found and (withdrawn or not found.withdrawn) else None


def _decoded(content: str) -> SharedResults:
    return msgspec.json.decode(content, type=SharedResults)
