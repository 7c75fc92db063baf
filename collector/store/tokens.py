"""Researchers' and viewers' tokens. Only their hashes are kept."""

import hashlib
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

from client.errors import Refusal, nearest
from client.surveyfile.format import check_label
from collector.store.counts import digest
from collector.store.database import Connection, Database
from collector.store.errors import Conflict, NotFound
from collector.store.ledger import today
from collector.store.stored import SurveyReader

Role = Literal["owner", "editor", "analyst", "viewer"]

SESSION_SECONDS = 14 * 24 * 3600
TOKEN_COLUMNS = ("id", "name", "read_only", "survey", "created", "role", "label")


class Label(NamedTuple):
    """One label of a group or direct question, such as the team North."""

    by: str
    value: str

    @classmethod
    def parse(cls, text: str) -> Self:
        by, _, value = (part.strip() for part in text.partition("="))
        if not (by and value):
            remedy = "Write {label} as NAME=LABEL, such as team=North."
            raise Refusal(f"{text[:70]!r} names no label.", field="label", remedy=remedy)
        return cls(by, value)

    def __str__(self) -> str:
        return f"{self.by}={self.value}"


@dataclass(frozen=True)
class Access:
    """What a token may do. `survey` limits it to one survey, and `label` a viewer to one row."""

    role: Role = "owner"
    survey: str | None = None
    label: Label | None = None

    @classmethod
    def from_options(
        cls,
        *,
        editor: bool = False,
        analyst: bool = False,
        read_only: bool = False,
        survey: str | None = None,
        label: str | None = None,
    ) -> Self:
        """From the options of `token create`. Only a viewer has a label, so one implies it."""
        given: dict[Role, bool] = {
            "editor": editor,
            "analyst": analyst,
            "viewer": read_only or label is not None,
        }
        roles: list[Role] = [role for role, chosen in given.items() if chosen] or ["owner"]
        if len(roles) > 1:
            remedy = "Give one of {editor}, {analyst} and {read_only}. Only the last takes {label}."
            raise Refusal("A token has one role.", remedy=remedy)
        return cls(roles[0], survey, None if label is None else Label.parse(label))

    def __post_init__(self) -> None:
        if self.role == "owner" and self.survey is not None:
            raise Refusal(
                "A token for one survey needs a role.",
                field="survey",
                remedy="Add {editor} to change the survey and read its single responses, "
                "{analyst} to read those, or {read_only} for its shared results alone.",
            )
        if self.role == "editor" and self.survey is None:
            remedy = "Name it with {survey}."
            raise Refusal("An editor's token is for one survey.", field="survey", remedy=remedy)

    @property
    def read_only(self) -> bool:
        return self.role in ("analyst", "viewer")

    def covers(self, survey: str | None) -> bool:
        """None stands for every survey."""
        return self.survey in (None, survey)

    @property
    def in_words(self) -> str:
        """What its holder can see and do."""
        what = f"the survey “{self.survey}”" if self.survey else "every survey"
        rows = f", for {self.label.by} “{self.label.value}” and everyone" if self.label else ""
        return {
            "owner": "An owner can read and change everything, single responses included, and "
            "make tokens.",
            "editor": f"An editor can change {what} and read all of it, single responses included.",
            "analyst": f"An analyst can run any analysis of {what} and export its single "
            "responses, but change nothing.",
            "viewer": f"A viewer of {what} can read the questionnaire, the number of responses and "
            f"the results that were shared{rows}. A viewer never sees a single response.",
        }[self.role]


@dataclass(frozen=True, kw_only=True)
class Token(Access):
    id: str
    name: str
    created: str

    def row(self) -> dict[str, Any]:
        """Its row in a list of tokens."""
        row = {column: getattr(self, column) for column in TOKEN_COLUMNS}
        return row | {"label": self.label and str(self.label)}


def select_tokens(connection: Connection, condition: str, *values: object) -> list[Token]:
    sql = "SELECT id, name, created, read_only, analyst, survey, label_by, label FROM tokens"
    records = connection.run(f"{sql} WHERE {condition} ORDER BY created, name, id", *values)
    tokens = []
    for id, name, created, read_only, analyst, survey, by, label in records:
        role: Role = "editor" if survey else "owner"
        if read_only:
            role = "analyst" if analyst else "viewer"
        own = Label(by, label) if by else None
        tokens.append(Token(role, survey, own, id=id, name=name, created=created))
    return tokens


def secret_from(seed: str) -> str:
    """The token that a seed stands for. The seed must be as hard to guess as a token."""
    digits = hashlib.sha256(f"token\n{seed}".encode(errors="replace")).hexdigest()
    return f"tc_{digits[:8]}_{digits[8:56]}"


def insert_token(connection: Connection, secret: str, name: str, access: Access) -> None:
    if name:
        check_label(name, "the token's name")
    id, day = secret.split("_")[1], today().isoformat()
    record = id, digest(secret), name, int(access.read_only), access.survey, day
    by, label = access.label or (None, None)
    connection.insert("tokens", [(*record, int(access.role == "analyst"), by, label)])


class Tokens:
    def __init__(self, database: Database, surveys: SurveyReader) -> None:
        self._database, self._surveys = database, surveys

    def create(self, name: str = "", **options: Any) -> str:
        """A new token, with the options of `Access.from_options`. It can be seen only now."""
        secret, access = secret_from(secrets.token_hex(32)), Access.from_options(**options)
        with self._database.writing() as connection:
            self._insert(connection, secret, name, access)
        return secret

    def create_once(self, seed: str, wanted: Sequence[tuple[str, Access]]) -> list[str]:
        """Tokens with these names and access, which are the same however often a form is sent.

        A session that signs nobody in marks the seed as used, so a revoked token is not made again.
        """
        made, marker = [secret_from(f"{seed}\n{each}") for each in wanted], digest("made", seed)
        with self._database.writing() as connection:
            if not connection.run("SELECT 1 FROM sessions WHERE hash = ?", marker):
                connection.insert("sessions", [(marker, "", int(time.time()) + SESSION_SECONDS)])
                for secret, (name, access) in zip(made, wanted, strict=True):
                    self._insert(connection, secret, name, access)
            elif not all(select_tokens(connection, "hash = ?", digest(each)) for each in made):
                raise Conflict("This form has already made its token, which was then revoked.")
        return made

    def _insert(self, connection: Connection, secret: str, name: str, access: Access) -> None:
        """Refuse a survey or a label that cannot be shared, as its holder would see nothing."""
        if access.survey is not None:
            covered = [self._surveys.require(connection, access.survey)]
        else:
            covered = self._surveys.select(connection, "1 = 1") if access.label else []
        tables, label = [stored.shareable_labels for stored in covered], access.label
        if label and not any(label.value in table.get(label.by, ()) for table in tables):
            known = (Label(by, one) for table in tables for by in table for one in table[by])
            hint = nearest(str(label), map(str, known))
            raise Refusal(f"There is no label {str(label)[:70]!r}. {hint}", field="label")
        insert_token(connection, secret, name, access)

    def check(self, secret: str) -> Token | None:
        with self._database.reading() as connection:
            return next(iter(select_tokens(connection, "hash = ?", digest(secret))), None)

    def all(self) -> list[Token]:
        with self._database.reading() as connection:
            return select_tokens(connection, "1 = 1")

    def revoke(self, which: str) -> None:
        """Remove the token with this id, or this very token, and end its sessions."""
        token = self.check(which) or next((t for t in self.all() if t.id == which), None)
        if token is None:
            known = [token.id for token in self.all()]
            raise NotFound("There is no such token.", hint=nearest(which, known))
        with self._database.writing() as connection:
            connection.run("DELETE FROM tokens WHERE id = ?", token.id)
            connection.run("DELETE FROM sessions WHERE token = ?", token.id)
