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
from typing import Annotated, Any, Literal
from urllib.parse import parse_qsl, urlsplit

import msgspec
import platformdirs
from filelock import FileLock

from client import limits
from client.definition import from_definition
from client.errors import Refusal
from client.response import INVITATION_LENGTH, Response, encode, new_response, response_bytes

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


class _Relative(msgspec.Struct):
    id: Annotated[str, msgspec.Meta(pattern=r"^[\w-]+\Z")]
    report_bytes: Annotated[int, msgspec.Meta(le=limits.RESPONSE_BYTES)] = 0
    epsilon: Annotated[float, msgspec.Meta(ge=0, le=limits.EPSILON)] = 0


class _Relatives(msgspec.Struct):
    """The other arms of its experiment, and the waves that a response could be linked to."""

    other_arms: list[_Relative] = []
    other_waves: list[_Relative] = []


class Respondent:
    """One device, answering one survey.

    The randomized response is drawn once, also among the arms of an experiment. It is kept until
    the server acknowledges it, and a marker then takes its place. True answers to protected
    questions are never written or sent.

    Parameters
    ----------
    link : str
        The survey's link, with any groups and invitation.
    memory : str or Path, optional
        The folder where the device remembers. By default it is the user's state folder.
    design : str, optional
        Refuse a survey with any other `pin`.
    patience : float, default 30
        How many seconds to keep trying to send.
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
        self._api = f"{address.scheme}://{address.netloc}{prefix}/api/v1/surveys"
        self._patience = patience
        self._invitation = _invitation(address.fragment)
        definition = self._request(f"{self._api}/{id}")
        self.survey = from_definition(definition)
        try:
            relatives = msgspec.json.decode(definition, type=_Relatives)
        except msgspec.DecodeError as error:
            raise Refusal(f"This is not a twocoin survey: {error}") from None
        self._id, self._waves = id, relatives.other_waves
        self._lengths = {arm.id: arm.report_bytes for arm in relatives.other_arms}
        self._lengths[id] = response_bytes(self.survey)
        if design not in (None, self.survey.pin):
            raise Refusal("The survey's questions or coins are not the ones that were pinned.")
        self.groups = {name: query.get(name, "") for name in self.survey.groups}
        for name, labels in self.survey.groups.items():
            if self.groups[name] not in labels:
                raise Refusal(f"The link must give {name!r}, as in ?{name}={labels[0]}")
        self._server = f"{address.scheme} {address.hostname} {port}"
        self._folder = Path(memory) if memory else platformdirs.user_state_path("twocoin")

    @property
    def has_drawn(self) -> bool:
        """Whether this device has flipped its coins for this link, so that answers are moot."""
        return self._own_arm() is not None

    @property
    def other_draw(self) -> Literal["waiting", "counted"] | None:
        """What became of a draw under another invitation, if this link has none of its own."""
        if self.has_drawn or not (draws := self._draws()):
            return None
        return "counted" if draws[0][1].read_bytes() == _DONE else "waiting"

    @property
    def earlier_epsilon(self) -> float:
        """The total of the other waves that this device answered, where they could be linked."""
        return sum(wave.epsilon for wave in self._waves if self._files(wave.id))

    def answer(self, answers: Mapping[str, Any], *, same_person: bool | None = None) -> Receipt:
        """Flip the coins, unless this person already has, and send the randomized response.

        Parameters
        ----------
        answers : mapping
            The true answers, by question id.
        same_person : bool, optional
            After an `other_draw`, whose it is. False draws again. True does not, and sends a
            waiting response with this link's invitation.

        Returns
        -------
        Receipt
            The server's acknowledgement.
        """
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(self._folder / f"{self._prefix(min(self._lengths))}.lock"):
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
                arm, waiting = self._draws()[0]
                _write(self._own_file(arm), waiting.read_bytes())
            elif not self.has_drawn:
                drawn = new_response(self.survey, self.survey.draw(answers), self.groups)
                _write(self._own_file(self._id), msgspec.json.encode(drawn))
            return self._send(self._own_arm() or self._id)

    def _send(self, arm: str) -> Receipt:
        kept = self._own_file(arm).read_bytes()
        if kept == _DONE:
            return Receipt("already stored")
        try:
            response = msgspec.json.decode(kept, type=Response)
            response.groups, response.invitation = self.groups, self._invitation
            reply = self._request(
                f"{self._api}/{arm}/reports", encode(response, self._lengths[arm])
            )
            receipt = msgspec.json.decode(reply, type=Receipt)
        except msgspec.DecodeError:
            raise Refusal("The kept response or the server's reply is unreadable.") from None
        for path in self._files(arm):
            if path.read_bytes() == kept:
                _write(path, _DONE)
        return receipt

    def _prefix(self, id: str) -> str:
        return _digest(f"{self._server} {id}")

    def _files(self, id: str) -> list[Path]:
        """A survey's draws on this device, one for each link."""
        return [path for path in self._folder.glob(f"{self._prefix(id)}*") if not path.suffix]

    def _own_file(self, arm: str) -> Path:
        own = f"-{_digest(self._invitation)}" if self._invitation else ""
        return self._folder / f"{self._prefix(arm)}{own}"

    def _own_arm(self) -> str | None:
        return next((arm for arm in self._lengths if self._own_file(arm).exists()), None)

    def _draws(self) -> list[tuple[str, Path]]:
        """Those of every arm: waiting ones first, and the latest of those."""
        found = [(arm, path) for arm in self._lengths for path in self._files(arm)]
        return sorted(found, key=lambda d: (d[1].read_bytes() == _DONE, -d[1].stat().st_mtime))

    def _request(self, url: str, body: bytes | None = None) -> bytes:
        """The reply's body. A response is sent again, unchanged, while that may help."""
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
                kept = " The response is kept: try again to send the same one." if body else ""
                raise Refusal(problem + kept)
            time.sleep(pause * random.uniform(1, 1.5))
            pause *= 2


def _write(path: Path, content: bytes) -> None:
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    os.replace(file.name, path)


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
