"""The keys at the top of a survey file, and a form's advice on any key."""

# ruff: noqa: RUF012 (SurveyEntry is a Struct, which copies an empty default.)

from typing import Annotated, Any

from msgspec import Meta, Struct

from client import limits
from client.errors import Naming, Refusal, no_options, worded
from client.mistake import Mistake
from client.question import Text
from client.surveyfile.format.common import (
    EPSILON_ADVICE,
    NAME,
    Epsilon,
    Ids,
    SomeTables,
    Tables,
    check_label,
    design_key,
    name_key,
    wording_key,
)
from client.surveyfile.format.questions import QuestionEntry, ScoreEntry, SectionEntry
from client.surveyfile.format.settings import Settings, fieldwork_key
from client.surveyfile.schema import Key, check_text, keys

_LINK_WORDS = ("lang", "preview", "shared")


def _check_groups(groups: dict[str, list[str | int]], key: str) -> None:
    combinations = 1
    for name, labels in groups.items():
        if name in _LINK_WORDS or not NAME.fullmatch(name):
            rule = "up to 64 letters (a to z), digits, - or _, but not lang, preview or shared"
            why = "links use that word" if name in _LINK_WORDS else f"use {rule}"
            problem = f"a group cannot be called {name[:70]!r}: {why}."
            raise Mistake(problem, f"Use {rule}.", field=(key, name))
        try:
            if not labels or len(set(map(str, labels))) < len(labels):
                raise Refusal(f"group {name!r} needs a list of labels, each one once.")
            for label in labels:
                check_label(label, f"group {name!r}")
            if (combinations := combinations * len(labels)) > limits.GROUP_COMBINATIONS:
                most = f"{limits.GROUP_COMBINATIONS:,} combinations"
                raise Mistake(f"groups are over the limit of {most}.", f"Keep groups to {most}.")
        except Refusal as refusal:
            refusal.field = (key, name, "labels")
            raise


class LinkedEntry(Struct, kw_only=True):
    questions: Annotated[
        list[str],
        Meta(min_length=2, max_length=limits.QUESTIONS),
        design_key(
            "Questions",
            more="Two or more. Each keeps its own `epsilon`, and a checklist its `total_epsilon`. "
            "None may have `coins`. A protected gate is in the same set as its follow-ups.",
        ),
    ]
    total_epsilon: Annotated[Epsilon, design_key("The limit for all of them together")]
    epsilon: Annotated[
        Epsilon | None,
        design_key(
            "A limit for any one answer",
            "Where a question has its own too, the lower holds.",
            placeholder="ln 4",
        ),
    ] = None
    steps: Annotated[
        dict[str, Annotated[int, Meta(ge=1, le=limits.DISTANCE)]],
        design_key(
            "A whole number for each question",
            "Only their proportions matter: a longer step buys more precision.",
            placeholder="chosen",
        ),
    ] = {}
    sizes: Annotated[
        dict[str, Annotated[int, Meta(ge=1, le=limits.OPTIONS)]],
        design_key(
            "How many options of a choice or scale are sent",
            more="Only with `steps`.",
            placeholder="1",
        ),
    ] = {}

    def __post_init__(self) -> None:
        if (self.steps or self.sizes) and self.steps.keys() != set(self.questions):
            raise Refusal("steps must name each of the linked questions, and no other")
        if not self.sizes.keys() <= self.steps.keys():
            raise Refusal("sizes names a question that is not linked here")


class GroupTextEntry(Struct):
    name: Annotated[Text, wording_key("The group is shown as", panel="")] = ""
    labels: Annotated[dict[str, Text], Key("Its labels are shown as")] = {}


class FixedEntry(Struct):
    """A stored survey's exact coins, and a fingerprint of the `request` that they meet."""

    request: str
    mechanisms: Annotated[list[dict[str, Any]], Meta(max_length=limits.QUESTIONS)]
    points: list[list[str]] = []


_UNFIT = "What was set by hand does not fit these questions. Choose a level."


class SurveyEntry(Settings, kw_only=True):
    id: Annotated[
        str,
        name_key(
            "Name in the link",
            "Letters, digits, - and _. It cannot change later.",
            "Devices remember it, so never reuse one.",
            panel="fieldwork",
        ),
    ]
    title: Annotated[Text, wording_key("Title", panel="intro", advice="Give the survey a title.")]
    description: Annotated[
        Text,
        wording_key(
            "Introduction",
            "It can hold *emphasis*, lists and [links](https://example.org).",
            panel="intro",
        ),
    ] = ""
    consent: Annotated[
        Text,
        wording_key(
            "Consent text",
            "If there is one, people must agree to it before they see the questions.",
            panel="consent",
        ),
    ] = ""
    language: Annotated[
        str,
        Key(
            "Main language",
            "The one that you write in.",
            kind="language",
            panel="",
            check=lambda tag, key: check_text({tag: ""}, key),
            advice="Give the language's name or its tag, such as Spanish or pt-BR.",
        ),
    ] = "en"
    answer_epsilon: Annotated[
        Epsilon | None,
        design_key(
            "Epsilon for one answer",
            more="The limit for each answer that sets no `epsilon` or `coins`.",
            placeholder="1.39",
            panel="epsilon",
            advice=f"{EPSILON_ADVICE}, or choose a level.",
        ),
    ] = None
    shared_device: Annotated[
        bool,
        fieldwork_key(
            "Shared tablet",
            "The next person starts afresh, and responses wait while there is no connection.",
            "The link then takes `?shared=1`.",
        ),
    ] = False
    groups: Annotated[
        dict[str, list[str | int]],
        Key(
            "Groups",
            "Labels that the link or the invitation carries, stored without noise.",
            example='groups.site = ["north", "south"]',
            check=_check_groups,
            advice="Give the group its labels, each once and of up to 200 characters.",
        ),
    ] = {}
    group_text: Annotated[
        dict[str, Any],
        Key(
            "How groups are shown",
            more="By group: its `name`, and a table of wordings for its `labels`.",
            placeholder="their ids",
            advice="Give wording only for a group's own labels.",
            table=GroupTextEntry,
        ),
    ] = {}
    strings: Annotated[
        dict[str, dict[str, str]],
        Key(
            "Buttons and messages",
            more="Your own wording of the [strings](../how-to/translations.md), by language tag.",
            example='strings.de.yes = "Ja"',
            advice="Keep the words in braces as the English has them.",
        ),
    ] = {}
    sections: Annotated[
        Tables,
        design_key(
            "Pages",
            more="See [their keys](#a-section).",
            example="[[sections]]",
            advice="Put each question on one page, and keep a grid's items together.",
            table=SectionEntry,
        ),
    ] = []
    questions: Annotated[
        SomeTables,
        design_key(
            "Questions",
            more="See [their keys](#a-question).",
            example="[[questions]]",
            advice=f"Add at least one question, and at most {limits.QUESTIONS}.",
            table=QuestionEntry,
        ),
    ]
    scores: Annotated[
        Tables,
        design_key(
            "Scores", more="See [their keys](#a-score).", example="[[scores]]", table=ScoreEntry
        ),
    ] = []
    linked: Annotated[
        list[Any],
        design_key(
            "Questions that share their coins",
            more="See [The budget](#the-budget).",
            example="[[linked]]",
            advice=_UNFIT,
            table=LinkedEntry,
        ),
    ] = []
    kept_points: Annotated[
        Ids,
        design_key(
            "Scales that keep their stored points",
            more="twocoin adds this to the file of an [older survey](#points).",
        ),
    ] = []
    fixed: Annotated[
        FixedEntry | None,
        design_key(
            "A stored survey's exact coins",
            "A download adds them where the file alone would give others. They hold until a "
            "question or a limit changes.",
            advice=_UNFIT,
        ),
    ] = None


def advice(refusal: Refusal, naming: Naming = no_options) -> str:
    """A refusal of a survey file as a form words it: with no TOML, and no key's name.

    `naming` says what to call a question or group, given its id.
    """
    if isinstance(refusal, Mistake):
        return worded(refusal.advice, no_options, naming)
    top, *path = refusal.field or [""]
    key = keys(SurveyEntry).get(top)
    if top in ("questions", "scores", "sections") and path:  # Next comes its id or its number.
        key, path = (key if len(path) > 1 else None), path[1:]
    if key and key.table and path:
        key = keys(key.table).get(path[0], key if top == "group_text" else None)
    said = key.advice if key else refusal.args[0]
    return f"{said[:1].upper()}{said[1:]}{'' if said.endswith(('.', '?')) else '.'}"
