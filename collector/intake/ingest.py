"""Taking responses: the one place that decides what is counted. Knows no web framework."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from collector.intake import replies
from collector.intake.rate_limit import RateLimit
from collector.intake.replies import Reply, problem
from collector.intake.validation import Checker
from collector.store import Store, StoredSurvey, counts, invitations, sealing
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
    address: str


class _Checked(NamedTuple):
    """One survey's submissions, checked against the survey as it was last seen."""

    stored: StoredSurvey | None
    refused: dict[int, Reply]
    valid: list[_Valid]


class Intake:
    """Threads can share one, if no two take responses for the same survey at once."""

    def __init__(self, store: Store, rate_limit: int = 0, workers: int = 1) -> None:
        self.store = store
        self.rate_limit = RateLimit(rate_limit, workers)
        self._seen: dict[str, tuple[StoredSurvey, Checker]] = {}

    def take(self, batch: Sequence[Submission]) -> list[Reply]:
        """The reply to each submission, once all that were accepted are on disk.

        Responses are checked before any lock is taken. Then one transaction reads the survey,
        checks the receipts, spends the invitations and adds to the tallies, so nothing can close,
        change or be used twice in between. If the survey has changed, they are checked again.
        """
        waiting: dict[str, dict[int, Submission]] = defaultdict(dict)
        for place, submission in enumerate(batch):
            waiting[submission.survey][place] = submission
        decided: dict[int, Reply] = {}
        surveys, database = self.store.surveys, self.store.database
        while waiting:
            checked = {id: self._check(id, submissions) for id, submissions in waiting.items()}
            counted = [each.stored for each in checked.values() if each.stored and each.valid]
            # A budget is shared between surveys, and an experiment's invitations between its arms.
            exclusive = any(map(surveys.may_owe, counted))
            locks = {stored.issuers[-1] for stored in counted}
            with database.writing() if exclusive else database.counting(locks) as connection:
                for id, each in checked.items():
                    if found := self._decide(connection, id, each, exclusive=exclusive):
                        decided |= found
                        del waiting[id]
        return [decided[place] for place in range(len(batch))]

    def _check(self, id: str, submissions: dict[int, Submission]) -> _Checked:
        if id not in self._seen:
            return _Checked(None, dict.fromkeys(submissions, replies.NO_SURVEY), [])
        stored, checker = self._seen[id]
        refused, valid, invite_only = {}, [], stored.invite_only
        for place, submission in submissions.items():
            checked = checker.check(submission.body)
            if isinstance(checked, Reply):
                refused[place] = checked
                continue
            response, marked = checked
            code = response.invitation or ""
            invitation = invitations.invitation_hash(marked[0], code) if invite_only else b""
            receipt = counts.digest(id, response.id.lower())
            valid.append(_Valid(place, receipt, invitation, marked, submission.address))
        return _Checked(stored, refused, valid)

    def _decide(
        self, connection: Connection, id: str, checked: _Checked, *, exclusive: bool
    ) -> dict[int, Reply] | None:
        """The replies, or None if the responses must be checked again. The reads are pipelined."""
        (stored, refused, valid), surveys = checked, self.store.surveys
        known: Iterable[bytes] = ()
        usable: Iterable[tuple[bytes, int]] = ()
        if stored and valid:
            known = counts.known_receipts(connection, stored.number, [r.receipt for r in valid])
            if stored.invite_only:
                usable = invitations.unspent(connection, stored, [r.invitation for r in valid])
        now = surveys.find(connection, id)
        if now and now.state == "draft":
            now = None
        if now != stored:
            if now:
                keys = sealing.private_keys(connection)
                self._seen[id] = now, Checker(now.survey, now.history.designs, keys)
            else:
                del self._seen[id]
            return None
        if not (stored and valid):
            return refused
        if exclusive:
            stored = surveys.paid_up(connection, stored)
        elif surveys.may_owe(stored):
            return None
        return refused | self._count(connection, stored, valid, set(known), dict(usable))

    def _count(
        self,
        connection: Connection,
        stored: StoredSurvey,
        valid: list[_Valid],
        known: set[bytes],
        usable: dict[bytes, int],
    ) -> dict[int, Reply]:
        """A known receipt comes first: a retry succeeds even after its survey has closed."""
        number, not_open, invite_only = (
            stored.number,
            _NOT_OPEN.get(stored.status),
            stored.invite_only,
        )
        first, again = (replies.acknowledgement(stored.settings, new=new) for new in (True, False))
        decided, receipts, responses, spent = {}, [], [], []
        for place, receipt, invitation, marked, address in valid:
            if receipt in known:
                decided[place] = again
            elif not_open:
                decided[place] = not_open
            elif invite_only and invitation not in usable:
                decided[place] = _NOT_INVITED
            else:
                wait, busy = (0, False) if invite_only else self.rate_limit.count(number, address)
                if wait:
                    decided[place] = problem(429, "Too many responses from one address.", wait)
                    continue
                decided[place] = first
                labels, cells = marked
                responses.append((counts.busy_key(labels), cells) if busy else marked)
                receipts.append(receipt)
                known.add(receipt)
                if invite_only:
                    spent.append((usable.pop(invitation), invitation, labels))
        if responses:
            counts.add(connection, stored, receipts, responses)
        if spent:
            invitations.spend(connection, stored, spent)
        return decided
