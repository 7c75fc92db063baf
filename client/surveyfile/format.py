"""The keys of a survey file, as written. `reading` turns them into a survey."""

import re
from datetime import datetime
from functools import cache
from typing import Annotated, Any, ClassVar, Literal
from urllib.parse import urlsplit
from zoneinfo import available_timezones

import msgspec

from client import limits
from client.errors import Refusal, nearest
from client.question import Kind, Text
from client.surveyfile.sampling import SamplingPlan

_LANGUAGE = re.compile(r"[a-z]{2,3}(-[A-Za-z0-9]{2,8}){0,3}")
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")
_CONTROL = r"[\x00-\x1f\x7f\ud800-\udfff]"
_LINK_WORDS = ("lang", "preview", "shared")

Epsilon = Annotated[float, msgspec.Meta(ge=limits.LEAST_EPSILON, le=limits.EPSILON)]
Bound = Annotated[float, msgspec.Meta(ge=-1e15, le=1e15)]


def _field(key: str) -> tuple[str, ...]:
    """A message may describe its place in a phrase, which is no field."""
    return (key,) if key.isidentifier() else ()


def check_name(name: str, key: str, *field: str) -> None:
    """Names go into links, columns and commands, so they keep to what is safe in all three."""
    if not NAME.fullmatch(name):
        raise Refusal(
            f"{key} {name[:70]!r} must be up to 64 letters (a-z), digits, - or _, "
            "and start with a letter or digit",
            field=field or key,
        )


def check_label(label: str, key: str, *field: str) -> None:
    if not 0 < len(label) <= 200 or label != label.strip() or re.search(_CONTROL, label):
        raise Refusal(
            f"in {key}, {label[:70]!r} must be 1 to 200 characters on one line, "
            "with no space at either end",
            field=field or key,
        )


def check_text(text: Text, key: str, *, needed: bool = False) -> None:
    for tag in text if isinstance(text, dict) else ():
        if not _LANGUAGE.fullmatch(tag):
            raise Refusal(
                f"in {key}, {tag!r} is not a language tag such as en or pt-BR", field=_field(key)
            )
    wordings = list(text.values()) if isinstance(text, dict) else [text]
    if not wordings or (needed and not all(wording.strip() for wording in wordings)):
        raise Refusal(f"{key} is empty", field=_field(key))


@cache
def time_zones() -> list[str]:
    return ["UTC", *sorted(name for name in available_timezones() if "/" in name)]


class CoinsEntry(msgspec.Struct):
    truth: float | str = 0.6
    yes: float | str = 0.5


class OptionEntry(msgspec.Struct):
    id: str | int
    text: Text


Importance = Annotated[float, msgspec.Meta(ge=1e-6, le=1e6)]
Ids = Annotated[list[str], msgspec.Meta(max_length=limits.QUESTIONS)]
Tables = Annotated[list[Any], msgspec.Meta(max_length=limits.QUESTIONS)]
Items = Annotated[list[Any], msgspec.Meta(min_length=1, max_length=limits.QUESTIONS)]


class ItemEntry(msgspec.Struct):
    """A row of a grid. Whatever it leaves out is the grid's."""

    id: str
    text: Text
    hint: Text = ""
    epsilon: Epsilon | None = None
    coins: dict[str, Any] | None = None
    importance: Importance | None = None
    assume: float | list[float] | None = None


class QuestionEntry(msgspec.Struct, kw_only=True):
    id: str
    text: Text
    type: Kind = "yes_no"
    hint: Text = ""
    optional: bool = False
    options: list[str | int | dict[str, Any]] | None = None
    min: Bound | None = None
    max: Bound | None = None
    coins: dict[str, Any] | None = None
    epsilon: Epsilon | None = None
    total_epsilon: Epsilon | None = None
    importance: Importance = 1.0
    target: Literal["shares", "mean"] | None = None
    assume: float | list[float] | None = None
    direct: bool = False
    step: Annotated[float, msgspec.Meta(gt=0, le=1e15)] | None = None
    labels: dict[str, Text] | None = None
    shuffle: bool | None = None
    show_if: dict[str, str | int | list[str | int]] | None = None
    items: Items | None = None

    examples: ClassVar = {
        "options": 'options = ["never", "often"]',
        "coins": "coins = { truth = 0.6, yes = 0.5 }",
        "labels": 'labels = { 1 = "Never", 5 = "Always" }',
        "show_if": 'show_if = { smokes = "yes" }',
    }

    def __post_init__(self) -> None:
        check_name(self.id, "id")
        check_text(self.text, "text", needed=True)
        check_text(self.hint, "hint")
        for key, kinds in ONLY_FOR.items():
            if getattr(self, key) is not None and self.type not in kinds:
                wanted = " or ".join(f'"{kind}"' for kind in kinds)
                raise Refusal(f"key {key!r} needs type = {wanted}, but the type is {self.type}")
        if self.coins is not None and self.epsilon is not None:
            raise Refusal("give coins or epsilon, not both", field="coins")
        if self.direct and (self.coins, self.epsilon, self.total_epsilon) != (None, None, None):
            raise Refusal("a direct question is recorded as given, so it takes no coins or epsilon")
        if self.step is not None and not self.direct:
            raise Refusal("key 'step' needs direct = true: a protected number is rounded at random")
        if self.show_if is not None and len(self.show_if) != 1:
            raise Refusal('show_if names one question, as in { smokes = "yes" }')


ONLY_FOR = {
    "options": ("choice", "scale", "checklist"),
    "min": ("number", "scale"),
    "max": ("number", "scale"),
    "coins": ("yes_no",),
    "total_epsilon": ("checklist",),
    "target": ("scale",),
    "step": ("number",),
    "labels": ("scale",),
    "shuffle": ("choice", "checklist"),
    "items": ("yes_no", "choice", "scale"),
}


class ScoreEntry(msgspec.Struct, kw_only=True):
    id: str
    text: Text = ""
    sum_of: Ids = []
    any_of: Ids = []
    at_least: Bound | None = None
    coins: dict[str, Any] | None = None
    epsilon: Epsilon | None = None
    importance: Importance = 1.0
    assume: float | None = None

    def __post_init__(self) -> None:
        if bool(self.sum_of) == bool(self.any_of):
            raise Refusal("give its items as sum_of or as any_of", field="sum_of")
        if self.any_of and self.at_least is not None:
            raise Refusal("at_least goes with sum_of, which can count yes/no answers too")
        if self.coins is not None and self.sum_of and self.at_least is None:
            raise Refusal("a sum takes an epsilon: coins need at_least or any_of")


class SectionEntry(msgspec.Struct):
    title: Text = ""
    text: Text = ""
    questions: Ids = []

    def __post_init__(self) -> None:
        check_text(self.title, "title")
        check_text(self.text, "text")
        if not (self.text or self.questions):
            raise Refusal("it needs questions or a text")


class LinkedEntry(msgspec.Struct, kw_only=True):
    questions: Annotated[list[str], msgspec.Meta(min_length=2, max_length=limits.QUESTIONS)]
    total_epsilon: Epsilon
    epsilon: Epsilon | None = None
    steps: dict[str, Annotated[int, msgspec.Meta(ge=1, le=limits.DISTANCE)]] = {}
    sizes: dict[str, Annotated[int, msgspec.Meta(ge=1, le=limits.OPTIONS)]] = {}

    def __post_init__(self) -> None:
        if (self.steps or self.sizes) and self.steps.keys() != set(self.questions):
            raise Refusal("steps must name each of the linked questions, and no other")
        if not self.sizes.keys() <= self.steps.keys():
            raise Refusal("sizes names a question that is not linked here")


class FixedEntry(msgspec.Struct):
    """A stored survey's exact coins, and a fingerprint of the `request` that they meet."""

    request: str
    mechanisms: Annotated[list[dict[str, Any]], msgspec.Meta(max_length=limits.QUESTIONS)]
    points: list[list[str]] = []


class Settings(msgspec.Struct, kw_only=True):
    """What the collector needs and the public definition leaves out."""

    budget: Epsilon | None = None
    reason: str = ""
    planned: Annotated[int, msgspec.Meta(gt=0, le=10**9)] | None = None
    prevalence: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None
    margin: Annotated[float, msgspec.Meta(ge=0.001, le=0.5)] | None = None
    min_group: Annotated[int, msgspec.Meta(ge=1, le=10**6)] = 5
    opens: datetime | None = None
    closes: datetime | None = None
    time_zone: str | None = None
    invite_only: bool = False
    experiment: str | None = None
    series: str | None = None
    wave: str | int | None = None
    charge_to: str | None = None
    completion_code: str | None = None
    completion_url: str | None = None
    sampling: SamplingPlan | None = None

    def __post_init__(self) -> None:
        for key, time in (("opens", self.opens), ("closes", self.closes)):
            if time and time.tzinfo is None:
                raise Refusal(f"{key} needs a time zone, as in 2030-06-30T18:00:00+02:00")
        if self.opens and self.closes and self.closes <= self.opens:
            raise Refusal("closes must come after opens")
        if self.experiment is not None:
            check_name(self.experiment, "experiment")
        if self.series is not None:
            check_name(self.series, "series")
        if self.wave is not None:
            check_label(str(self.wave), "wave")
            if self.series is None:
                raise Refusal("wave needs a series, the name that all the waves share")
        if self.charge_to is not None:
            check_label(self.charge_to, "charge_to")
        if self.completion_url is not None:
            address = urlsplit(self.completion_url)
            if address.scheme not in ("http", "https") or not address.netloc:
                raise Refusal(
                    "completion_url must start with https:// or http://", field="completion_url"
                )


class SurveyEntry(Settings, kw_only=True):
    id: str
    title: Text
    questions: list[Any]
    description: Text = ""
    consent: Text = ""
    language: str = "en"
    groups: dict[str, list[str | int]] = {}
    linked: list[Any] = []
    answer_epsilon: Epsilon | None = None
    fixed: FixedEntry | None = None
    shared_device: bool = False
    sections: Tables = []
    scores: Tables = []
    group_text: dict[str, Any] = {}
    strings: dict[str, dict[str, str]] = {}

    examples: ClassVar = {
        **{key: f"[[{key}]]" for key in ("questions", "sections", "scores", "linked")},
        **{key: f"{key} = 2030-06-30T18:00:00+02:00" for key in ("opens", "closes")},
        "groups": 'site = ["north", "south"], under [groups]',
        "strings": 'yes = "Ja", under [strings.de]',
        "sampling": "[sampling]",
        "sampling.population": "population.sex = { f = 5100, m = 4900 }",
    }

    def __post_init__(self) -> None:
        super().__post_init__()
        check_name(self.id, "id")
        check_text(self.title, "title", needed=True)
        check_text(self.description, "description")
        check_text(self.consent, "consent")
        check_text({self.language: ""}, "language")
        if self.time_zone is not None and self.time_zone not in time_zones():
            raise Refusal(f"time_zone is not known. {nearest(self.time_zone, time_zones())}")
        if not 1 <= len(self.questions) <= limits.QUESTIONS:
            raise Refusal(
                f"a survey has from 1 to {limits.QUESTIONS} questions, not {len(self.questions)}",
                field="questions" if not self.questions else (),
            )
        combinations = 1
        for name, labels in self.groups.items():
            check_name(name, "group", "groups", name)
            if name in _LINK_WORDS:
                raise Refusal(
                    f"a group cannot be called {name!r}: links use that word",
                    field=("groups", name),
                )
            if not labels or len(set(map(str, labels))) < len(labels):
                raise Refusal(
                    f"group {name!r} needs a list of labels, each one once",
                    field=("groups", name, "labels"),
                )
            for label in labels:
                check_label(str(label), f"group {name!r}", "groups", name, "labels")
            combinations *= len(labels)
            if combinations > limits.GROUP_COMBINATIONS:
                raise Refusal(
                    f"groups are over the limit of {limits.GROUP_COMBINATIONS:,} combinations"
                )
