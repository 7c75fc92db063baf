"""Taking reports: the one place that decides what is counted. Knows no web framework."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from collector.intake import replies
from collector.intake.checking import Checker
from collector.intake.rate_limit import RateLimit
from collector.intake.replies import Reply, problem
from collector.store import Store, StoredSurvey, counts, invitations
from collector.store.database import Connection

_NOT_OPEN = {
    "scheduled": problem(410, "This survey is not open yet."),
    "closed": problem(410, "This survey is closed."),
}
_NOT_INVITED = problem(403, "This survey needs an invitation that has not been used.")


class Submission(NamedTuple):
    """`address` is counted in memory, and goes no further."""

    survey: str
    body: bytes
    address: str = ""


class _Valid(NamedTuple):
    place: int
    receipt: bytes
    invitation: bytes
    marked: counts.Marked


class Intake:
    """For one thread at a time."""

    def __init__(self, store: Store, rate_limit: int = 0, workers: int = 1) -> None:
        self.store = store
        self.rate_limit = RateLimit(rate_limit, workers)
        self._checkers: dict[str, Checker] = {}

    def take(self, batch: Sequence[Submission]) -> list[Reply]:
        """The reply to each submission, once all that were accepted are on disk.

        One transaction reads the survey, checks the receipts, spends the invitations and adds to
        the tallies, so nothing can close, change or be used twice in between.
        """
        by_survey: dict[str, dict[int, Submission]] = defaultdict(dict)
        for place, submission in enumerate(batch):
            by_survey[submission.survey][place] = submission
        decided: dict[int, Reply] = {}
        with self.store.database.writing() as connection:
            for id, submissions in by_survey.items():
                stored = self.store.surveys.find(connection, id)
                if stored and stored.state != "draft":
                    valid = self._check(stored, submissions, decided)
                    if valid:
                        stored = self.store.surveys.paid_up(connection, stored)
                        decided |= self._count(connection, stored, valid, submissions)
        return [decided.get(place, replies.NO_SURVEY) for place in range(len(batch))]

    def _check(
        self, stored: StoredSurvey, submissions: dict[int, Submission], refused: dict[int, Reply]
    ) -> list[_Valid]:
        id = stored.survey.id
        checker = self._checkers.get(id)
        if checker is None or checker.survey is not stored.survey:
            checker = self._checkers[id] = Checker(stored.survey, stored.past.designs)
        valid, invite_only = [], stored.invite_only
        for place, submission in submissions.items():
            checked = checker.check(submission.body)
            if isinstance(checked, Reply):
                refused[place] = checked
                continue
            report, marked = checked
            code = report.invitation or ""
            invitation = invitations.invitation_hash(marked[0], code) if invite_only else b""
            valid.append(_Valid(place, counts.digest(id, report.id.lower()), invitation, marked))
        return valid

    def _count(
        self,
        connection: Connection,
        stored: StoredSurvey,
        valid: list[_Valid],
        submissions: dict[int, Submission],
    ) -> dict[int, Reply]:
        """A known receipt comes first: a retry succeeds even after its survey has closed."""
        number, shut, invite_only = stored.number, _NOT_OPEN.get(stored.status), stored.invite_only
        known = counts.known_receipts(connection, number, [report.receipt for report in valid])
        codes = [report.invitation for report in valid]
        usable = invitations.unspent(connection, stored, codes) if invite_only else set()
        first, again = (replies.acknowledgement(stored.settings, new=new) for new in (True, False))
        decided, accepted = {}, []
        for report in valid:
            place = report.place
            if report.receipt in known:
                decided[place] = again
            elif shut:
                decided[place] = shut
            elif invite_only and report.invitation not in usable:
                decided[place] = _NOT_INVITED
            else:
                if not invite_only:
                    wait, busy = self.rate_limit.count(number, submissions[place].address)
                    if wait:
                        decided[place] = problem(429, "Too many reports from one address.", wait)
                        continue
                    if busy:
                        key, cells = report.marked
                        report = _Valid(place, report.receipt, b"", (counts.busy_key(key), cells))
                decided[place] = first
                accepted.append(report)
                known.add(report.receipt)
                usable.discard(report.invitation)
        if accepted:
            _, receipts, spent, marked = zip(*accepted, strict=True)
            counts.add(connection, stored, receipts, list(marked))
            if invite_only:
                labels = (labels for labels, _ in marked)
                invitations.spend(connection, stored, zip(spent, labels, strict=True))
        return decided
