"""Answering a survey from Python, with the same guarantees as the page."""

import hashlib
import http.client
import os
import random
import re
import tempfile
import time
import urllib.error
import urllib.request
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal
from urllib.parse import parse_qsl, urlsplit

import msgspec
import platformdirs
from filelock import FileLock

from client import limits
from client.definition import from_definition
from client.errors import Refusal
from client.report import INVITATION_LENGTH, Report, encode, new_report, report_bytes

_LINK = re.compile(r"(.*)/(?:s|api/v1/surveys)/([\w-]+)/?", re.ASCII)
_FRAGMENT = re.compile(r"(#|%23)invitation(=|%3D)", re.IGNORECASE)
_SECOND_QUERY = re.compile(r"\?(?=[\w.-]+=)")  # A mailer's, such as ?utm_source=x.
_CODE = re.compile(rf"invitation=([0-9a-f]{{0,{INVITATION_LENGTH}}})")
_DONE = b"done"
_ADVICE = {
    403: " This response was not counted. If you have used this link before, you are done.",
    410: " This response was not counted. It is kept, to be sent if the survey opens.",
}


class Receipt(msgspec.Struct, frozen=True):
    """`status` is "stored", or "already stored" where this device had answered before."""

    status: Literal["stored", "already stored"]
    completion_code: str | None = None
    completion_url: str | None = None


class Respondent:
    """One device, answering the survey at `link`.

    The noisy report is drawn once and kept in the folder `memory` until the server acknowledges
    it; a marker then takes its place. True answers are never written or sent. With `design`, a
    survey with any other `pin` is refused. `patience` is how many seconds to keep trying.
    """

    def __init__(
        self,
        link: str,
        *,
        memory: str | Path | None = None,
        design: str | None = None,
        patience: float = 30,
    ) -> None:
        if "%2523invitation" in link.lower():  # A mailer has escaped every "%" once more.
            link = link.replace("%25", "%")
        try:
            address = urlsplit(_FRAGMENT.sub("#invitation=", link))
            port = address.port or {"http": 80, "https": 443}[address.scheme]
            prefix, id = _LINK.findall(address.path)[0]
        except (ValueError, KeyError, IndexError):
            raise Refusal("A survey's link looks like https://example.org/s/ID.") from None
        query = dict(parse_qsl(_SECOND_QUERY.sub("&", address.query)))
        if "preview" in query:
            raise Refusal("This is a preview link, which counts nothing. Open it in a browser.")
        self._url = f"{address.scheme}://{address.netloc}{prefix}/api/v1/surveys/{id}"
        self._patience = patience
        self._invitation = _invitation(address.fragment)
        self.survey = from_definition(self._request(self._url))
        if design not in (None, self.survey.pin):
            raise Refusal("The survey's questions or coins are not the ones that were pinned.")
        self.groups = {name: query.get(name, "") for name in self.survey.groups}
        for name, labels in self.survey.groups.items():
            if self.groups[name] not in labels:
                raise Refusal(f"The link must give {name!r}, as in ?{name}={labels[0]}")
        key = f"{address.scheme} {address.hostname} {port} {id}"
        folder = Path(memory) if memory else platformdirs.user_state_path("twocoin")
        self._device = folder / _digest(key)
        own = f"-{_digest(self._invitation)}" if self._invitation else ""
        self._memory = folder / f"{self._device.name}{own}"

    @property
    def has_drawn(self) -> bool:
        """Whether this device has flipped its coins for this link, so that answers are moot."""
        return self._memory.exists()

    @property
    def other_draw(self) -> Literal["waiting", "counted"] | None:
        """What became of a draw under another invitation, if this link has none of its own."""
        if self.has_drawn or not (others := self._others()):
            return None
        return "counted" if others[0].read_bytes() == _DONE else "waiting"

    def answer(self, answers: Mapping[str, Any], *, same_person: bool | None = None) -> Receipt:
        """Flip the coins, unless this person already has, and send the noisy report.

        After an `other_draw`, `same_person` must say whose it is: False draws again, and True does
        not, but sends a waiting report with this link's invitation.
        """
        self._memory.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(self._device.with_suffix(".lock")):
            other = self.other_draw
            if other and same_person is None:
                raise Refusal(
                    "Someone has already answered on this device.",
                    field="same_person",
                    remedy="Say whether it was the same person, with {same_person}.",
                )
            if other == "counted" and same_person:
                return Receipt("already stored")
            if other and same_person:
                self._remember(self._others()[0].read_bytes())
            elif not self.has_drawn:
                drawn = new_report(self.survey, self.survey.draw(answers), self.groups)
                self._remember(msgspec.json.encode(drawn))
            kept = self._memory.read_bytes()
            if kept == _DONE:
                return Receipt("already stored")
            try:
                report = msgspec.json.decode(kept, type=Report)
                report.groups, report.invitation = self.groups, self._invitation
                body = encode(report, report_bytes(self.survey))
                reply = self._request(f"{self._url}/reports", body)
                receipt = msgspec.json.decode(reply, type=Receipt)
            except msgspec.DecodeError:
                raise Refusal("The kept report or the server's reply is unreadable.") from None
            for path in [self._memory, *self._others()]:
                if path.read_bytes() == kept:
                    self._remember(_DONE, path)
            return receipt

    def _others(self) -> list[Path]:
        """This survey's draws under other links: waiting ones first, and the latest of those."""
        paths = self._device.parent.glob(f"{self._device.name}*")
        others = [path for path in paths if path != self._memory and not path.suffix]
        return sorted(others, key=lambda path: (path.read_bytes() == _DONE, -path.stat().st_mtime))

    def _remember(self, content: bytes, path: Path | None = None) -> None:
        with tempfile.NamedTemporaryFile(dir=self._memory.parent, delete=False) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(file.name, path or self._memory)

    def _request(self, url: str, body: bytes | None = None) -> bytes:
        """The reply's body. A report is sent again, unchanged, while that may help."""
        headers = {"Content-Type": "application/json", "User-Agent": "twocoin"}
        deadline, pause = time.monotonic() + self._patience, 0.25
        while True:
            try:
                request = urllib.request.Request(url, body, headers)
                with urllib.request.urlopen(request, timeout=20) as reply:
                    return bytes(reply.read(8 * limits.SURVEY_BYTES))
            except urllib.error.HTTPError as error:
                with error:
                    problem, asked = _problem(error), error.headers.get("Retry-After", "")
                if error.code == 403 and body and not self._invitation:
                    raise Refusal(f"{problem} This link has none. Use the whole link.") from None
                if error.code < 500 and error.code not in (408, 429):
                    raise Refusal(problem + (_ADVICE.get(error.code, "") if body else "")) from None
                pause = max(pause, int(asked) if asked.isdecimal() else 0)
            except (OSError, http.client.HTTPException, UnicodeError) as error:
                problem = f"Cannot reach the survey: {getattr(error, 'reason', error)}."
                if body is None:
                    raise Refusal(problem) from None
            if time.monotonic() + pause > deadline:
                kept = " The noisy report is kept: try again to send the same one." if body else ""
                raise Refusal(problem + kept)
            time.sleep(pause * random.uniform(1, 1.5))
            pause *= 2


def _invitation(fragment: str) -> str | None:
    """The code, less whatever a mailer has put after it."""
    found = _CODE.search(fragment.lower())
    if found and len(found[1]) < INVITATION_LENGTH:
        raise Refusal("This link is incomplete: its invitation is cut short. Use the whole link.")
    return found[1] if found else None


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _problem(error: urllib.error.HTTPError) -> str:
    try:
        detail = str(msgspec.json.decode(error.read(2000))["detail"])
    except (msgspec.DecodeError, KeyError, TypeError, OSError):
        detail = ""
    return f"The server answered {error.code}. {detail if detail.isprintable() else ''}".strip()
