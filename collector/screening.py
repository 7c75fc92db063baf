"""Which of a survey's responses are used: one decision on those that came from busy addresses."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Literal, get_args

import numpy as np

from client.errors import Refusal, Remark
from collector.intake.rate_limit import BUSY_AFTER
from collector.store import Store, StoredSurvey
from estimator.analysis import stuffing
from estimator.analysis.dispersion import call_approximate
from estimator.data.responses import Responses
from estimator.data.sample import many_labelled
from estimator.data.tally import Packed, Patterns, Tally, merged, unpacked
from estimator.output.result import Result

Busy = Literal["include", "exclude"]
Verdict = Literal["plausible", "different", "impossible"]

FALSE_ALARM = 1e-6
"""The most that an honest survey risks, at one look, of any of the alarms here."""

_EACH = FALSE_ALARM / 5  # There are five tests.
_NEARLY_ALL = 0.9


class Screening:
    """One reading of a survey's tallies, or of its `whole` responses, and the verdict on it.

    Busy responses are left out only if they are impossible. `busy` overrules that.
    """

    def __init__(
        self, store: Store, stored: StoredSurvey, busy: Busy | None = None, *, whole: bool = False
    ) -> None:
        if busy not in (None, *get_args(Busy)):
            raise Refusal(f"busy is include or exclude, not {busy!r:.40}.")
        self.stored, self._asked = stored, busy
        tallies, self._commonest, self._packed = store.counts.read(stored, whole=whole)
        self._busy = [tally for tally in tallies if tally.busy]
        self._ordinary = [tally for tally in tallies if not tally.busy]
        self.received, self.apart = _size(self._packed or tallies), _size(self._busy)

    @property
    def choice(self) -> Busy:
        return self._asked or ("exclude" if self.verdict == "impossible" else "include")

    @property
    def left_out(self) -> int:
        return self.apart if self.choice == "exclude" else 0

    def responses(self, *, planned: bool = True) -> Responses:
        """Those that are used, with the survey's `min_group` and, if `planned`, its plan."""
        survey, settings = self.stored.survey, self.stored.settings
        if self._packed is None:
            used = self._ordinary if self.left_out else self._ordinary + self._busy
            found = Responses.from_tallies(survey, merged(used))
        else:
            found = Responses.from_packed(survey, self._used())
        plan = settings.sampling if planned else None
        if plan is None:
            found.sample.unplanned = many_labelled(survey)
        return replace(found, min_group=settings.min_group).with_declared(plan)

    def patterns(self) -> list[Patterns]:
        """The whole responses that are used, by combination of groups, busy or not alike."""
        return unpacked(self._used(), self.stored.survey.cells)

    def qualify(self, result: Result) -> None:
        """Say what screening found. Responses that may be made up leave no interval exact."""
        result.warnings[:0] = [*self.warnings, *self.stored.warnings]
        result.notes += self.notes
        if self.verdict != "plausible":
            call_approximate(result)

    def _used(self) -> list[Packed]:
        assert self._packed is not None
        keep_busy = self.choice == "include"
        return [each for each in self._packed if keep_busy or not each.busy]

    @cached_property
    def verdict(self) -> Verdict:
        if not self.apart:
            return "plausible"
        survey, busy = self.stored.survey, self._busy
        beyond = stuffing.beyond_the_coins(survey, busy)
        if min(beyond, stuffing.too_alike(survey, self.apart, self._commonest[True])) < _EACH:
            return "impossible"
        # A class is bound to differ in its direct answers, which says nothing of its secrets.
        if not (noisy := max((survey.columns[q.id].stop for q in survey.questions), default=0)):
            return "plausible"
        busy, ordinary = (
            [replace(tally, counts=tally.counts[:noisy]) for tally in tallies]
            for tallies in (busy, self._ordinary)
        )
        rest = {tally.key: tally for tally in ordinary}
        pairs = [(tally, rest[tally.key]) for tally in busy if tally.key in rest]
        if pairs and stuffing.unlike(*zip(*pairs, strict=True)) < _EACH:
            return "different"
        # Tablets are busy by design and stand in some groups only, which may well differ.
        if rest and not survey.shared_device:
            overall = stuffing.unlike([_summed(busy)], [_summed(ordinary)])
            return "different" if overall < _EACH else "plausible"
        return "plausible"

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
        if self.apart >= BUSY_AFTER and self.apart + BUSY_AFTER >= _NEARLY_ALL * self.received:
            notes.append(
                Remark(
                    f"Nearly all responses to {id!r} came from one address, or a few. A classroom "
                    "or a tablet does that. So does a proxy that the collector does not know of, "
                    "and then ballot stuffing cannot be told apart.",
                    "Behind a proxy, start the collector with {proxies}.",
                )
            )
        return notes

    @property
    def _those(self) -> str:
        return (
            f"{self.apart:,} of the {self.received:,} responses to {self.stored.survey.id!r}, "
            f"which came from a busy address (one that had already sent about {BUSY_AFTER}),"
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
            "exclude": f"They are left out, which leaves {self.received - self.apart:,}. That "
            "still counts the address's first responses, so no interval is exact.",
            "include": "They are included, so no interval is exact.",
        }[self.choice]
        yield Remark(
            f"{self._those} {finding}. {outcome} Only invitations stop a determined person.",
            "" if self.left_out else "For the figures without them, use {busy}.",
        )

    def _repeat_warnings(self) -> Iterator[str]:
        """Stuffing from many addresses, or from before they were counted, shows only here."""
        included = self.choice == "include" and self.verdict != "impossible"
        n = self.received if included else self.received - self.apart
        repeats: Counter[tuple[bool, ...]] = Counter()
        for busy, found in self._commonest.items():
            if included or not busy:
                repeats.update(
                    dict(zip(map(tuple, found.marks), found.counts.tolist(), strict=True))
                )
        if n < self.stored.settings.min_group or not repeats:
            return
        commonest = Patterns({}, np.array(list(repeats)), np.array(list(repeats.values())))
        if stuffing.too_alike(self.stored.survey, n, commonest) < _EACH:
            yield (
                f"More responses to {self.stored.survey.id!r} are identical than the coins can "
                "explain, even if everyone gave the same answers. Some may be made up."
            )


def _summed(tallies: Sequence[Tally]) -> Tally:
    return Tally({}, _size(tallies), np.sum([tally.counts for tally in tallies], axis=0))


def _size(tallies: Sequence[Tally | Packed]) -> int:
    return sum(tally.n for tally in tallies)
