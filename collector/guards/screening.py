"""Which of a survey's reports are used: what becomes of those that came from busy addresses."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Literal, get_args

import numpy as np

from client.errors import Refusal, Remark
from client.question import Branch
from collector.guards.breakdowns import Breakdowns, Hidden
from collector.guards.direct import DirectBreakdowns
from collector.guards.pools import pools
from collector.intake.rate_limit import BUSY_AFTER
from collector.store import Store, StoredSurvey
from estimator.analysis import stuffing
from estimator.data.responses import Responses
from estimator.data.sample import declared
from estimator.data.tally import Patterns, Tally, merged

Busy = Literal["include", "exclude"]
Verdict = Literal["plausible", "different", "impossible"]

FALSE_ALARM = 1e-6
"""The most that an honest survey risks, at one look, of any of the alarms here."""

_EACH = FALSE_ALARM / 5  # There are five tests.
_NEARLY_ALL = 0.9


class Screening:
    """One moment of a survey's counts, and the verdict on its busy reports.

    `busy` overrules the verdict. Without it impossible reports are left out, different ones are
    given both ways, and the rest are included without a word.
    """

    def __init__(self, store: Store, stored: StoredSurvey, busy: Busy | None = None) -> None:
        if busy not in (None, *get_args(Busy)):
            raise Refusal(f"busy is include or exclude, not {busy!r:.40}.")
        self.stored, self.least = stored, stored.settings.min_group
        self._store, self._asked = store, busy
        self.cells, self._commonest = store.counts.apart(stored)
        self.received = _size(self.cells)
        self._busy = [cell for cell in self.cells if cell.busy]
        self._ordinary = [cell for cell in self.cells if not cell.busy]
        # Leaving out a stray few would single them out, and they matter no more than an address's
        # first reports do. So they stay in, unless there are enough strays to hide stuffing.
        strays = _size([cell for cell in self._busy if cell.n < self.least])
        self._least_apart = self.least if strays <= max(BUSY_AFTER, self.least - 1) else 1

    def uses(self, cell: Tally, choice: Busy) -> bool:
        return choice == "include" or not cell.busy or cell.n < self._least_apart

    def used(self, choice: Busy) -> list[Tally]:
        return [cell for cell in self.cells if self.uses(cell, choice)]

    def tallies(self, choice: Busy) -> list[Tally]:
        return merged(self.used(choice))

    def patterns(self, choice: Busy) -> list[Patterns]:
        if choice == "exclude" or not self.apart:
            return self._patterns[0]
        return self._store.counts.patterns(self.stored, self.cells)

    @cached_property
    def _patterns(self) -> tuple[list[Patterns], list[Patterns]]:
        """Those that are always used, and the rest. Figures and their guards share one reading."""
        read = partial(self._store.counts.patterns, self.stored)
        rest = [cell for cell in self.cells if not self.uses(cell, "exclude")]
        return read(self.used("exclude")), read(rest) if rest else []

    def responses(
        self, choice: Busy, by: Sequence[str] = (), about: Sequence[str] = ()
    ) -> Responses:
        """Under the survey's sampling plan. Name the groups that will split the figures.

        The plan also pools the cells in which few were asked the follow-ups that they are `about`.
        """
        patterns = partial(self.patterns, choice)
        responses = Responses.from_tallies(self.stored.survey, self.tallies(choice), patterns)
        plan, hidden = self.stored.settings.sampling, partial(self.hidden_for, choice, about)
        return responses.with_declared(plan, partial(pools, hidden, by, declared(plan)))

    def hidden_for(self, choice: Busy, about: Sequence[str], groups: Sequence[str] = ()) -> Hidden:
        """The rows that are hidden for everyone, or among those asked any of these answers."""
        gates = [self.gates.get(name.partition(".")[0]) for name in about]
        hidden: Hidden = {}
        for gate in dict.fromkeys([*gates, None]):
            hidden |= self.hidden(choice, groups, gate)
        return hidden

    @cached_property
    def gates(self) -> dict[str, Branch]:
        """The direct gate of each question that is behind one."""
        survey = self.stored.survey
        return {q.id: gate for q in survey.reported if (gate := survey.direct_gate(q))}

    def hidden(
        self, choice: Busy, groups: Sequence[str] = (), among: Branch | None = None
    ) -> Hidden:
        """The rows of the breakdown by these groups or direct questions that get no figure.

        It is of everyone, or `among` those who pass a direct gate.
        """
        way = choice if self.apart else self.default
        if among is None and set(groups) <= set(self.stored.survey.groups):
            return self._breakdowns.hidden(way, groups)
        return self._direct.hidden(way, groups, among)

    @cached_property
    def _direct(self) -> DirectBreakdowns:
        return DirectBreakdowns(self.stored, *self._patterns, self.default, self._breakdowns)

    @cached_property
    def _breakdowns(self) -> Breakdowns:
        ways: dict[str, list[int]] = {
            choice: [place for place, cell in enumerate(self.cells) if self.uses(cell, choice)]
            for choice in (self.default, *get_args(Busy))
        }
        return Breakdowns(self.cells, list(self.stored.survey.groups), ways, self.least)

    @cached_property
    def apart(self) -> int:
        """How many reports the choice decides on."""
        return self.received - _size(self.used("exclude"))

    @cached_property
    def verdict(self) -> Verdict:
        if not self.apart:
            return "plausible"
        survey, busy = self.stored.survey, self._busy
        beyond = stuffing.beyond_the_coins(survey, busy)
        if min(beyond, stuffing.too_alike(survey, _size(busy), self._commonest[True])) < _EACH:
            return "impossible"
        # A class is bound to differ in its direct answers, which says nothing of its secrets.
        noisy = survey.columns[survey.questions[-1].id].stop
        busy, ordinary = (
            [replace(cell, counts=cell.counts[:noisy]) for cell in cells]
            for cells in (busy, self._ordinary)
        )
        rest = {cell.key: cell for cell in ordinary}
        pairs = [(cell, rest[cell.key]) for cell in busy if cell.key in rest]
        if pairs and stuffing.unlike(*zip(*pairs, strict=True)) < _EACH:
            return "different"
        # Tablets are busy by design and stand in some groups only, which may well differ.
        if rest and not survey.shared_device:
            overall = stuffing.unlike([summed(busy)], [summed(ordinary)])
            return "different" if overall < _EACH else "plausible"
        return "plausible"

    @property
    def default(self) -> Busy:
        return "exclude" if self.verdict == "impossible" else "include"

    @property
    def choices(self) -> tuple[Busy, ...]:
        """The ways in which figures are given. Where there can be only one, it is the first."""
        if self._asked and self.apart:
            return (self._asked,)
        return ("include", "exclude") if self.verdict == "different" else (self.default,)

    @property
    def left_out(self) -> int:
        return self.apart if self.choices[0] == "exclude" else 0

    @property
    def omission(self) -> str:
        return f"{self._those} are left out."

    @property
    def warnings(self) -> list[str]:
        return [*self._verdict_warnings(), *self._repeat_warnings()]

    @property
    def notes(self) -> list[str]:
        id, notes = self.stored.survey.id, []
        if self.left_out and self.verdict == "plausible":
            notes.append(self.omission)
        if self._asked == "exclude" and (kept := _size(self._busy) - self.apart):
            notes.append(
                f"In {id!r}, {kept:,} of the busy reports stay in, because leaving out fewer than "
                f"{self.least:,} of a group would single them out."
            )
        if self.apart >= BUSY_AFTER and self.apart + BUSY_AFTER >= _NEARLY_ALL * self.received:
            notes.append(
                Remark(
                    f"Nearly all reports of {id!r} came from one address, or a few. A classroom or "
                    "a tablet does that. So does a proxy that the collector does not know of, "
                    "and then ballot stuffing cannot be told apart.",
                    "Behind a proxy, start the collector with {proxies}.",
                )
            )
        return notes

    @property
    def _those(self) -> str:
        return (
            f"{self.apart:,} of the {self.received:,} reports of {self.stored.survey.id!r}, which "
            f"came from a busy address (one that had already sent about {BUSY_AFTER}),"
        )

    def _verdict_warnings(self) -> Iterator[str]:
        if self.verdict == "plausible":
            return
        finding = {
            "impossible": "cannot all have come from honest coins: this looks like ballot stuffing",
            "different": "differ from the rest by more than chance: they may be a class that is "
            "truly different, or ballot stuffing",
        }[self.verdict]
        outcome = {
            ("exclude",): f"They are left out, which leaves {self.received - self.apart:,}. That "
            "still counts the address's first reports, so no interval is exact.",
            ("include",): "They are included, as asked, so no interval is exact.",
            ("include", "exclude"): "Each figure is given with and without them, and neither "
            "is exact.",
        }[self.choices]
        yield f"{self._those} {finding}. {outcome} Only invitations stop a determined person."

    def _repeat_warnings(self) -> Iterator[str]:
        """Stuffing from many addresses, or from before they were counted, shows only here."""
        included = self.choices[0] == "include" and self.verdict != "impossible"
        n = _size(self.cells if included else self._ordinary)
        repeats: Counter[tuple[bool, ...]] = Counter()
        for busy, found in self._commonest.items():
            if included or not busy:
                repeats.update(
                    dict(zip(map(tuple, found.marks), found.counts.tolist(), strict=True))
                )
        if n < self.least or not repeats:
            return
        commonest = Patterns({}, np.array(list(repeats)), np.array(list(repeats.values())))
        if stuffing.too_alike(self.stored.survey, n, commonest) < _EACH:
            yield (
                f"More reports of {self.stored.survey.id!r} are identical than the coins can "
                "explain, even if everyone gave the same answers. Some may be made up."
            )


def summed(tallies: Sequence[Tally]) -> Tally:
    return Tally({}, _size(tallies), np.sum([tally.counts for tally in tallies], axis=0))


def _size(tallies: Sequence[Tally]) -> int:
    return sum(tally.n for tally in tallies)
