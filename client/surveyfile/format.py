"""The keys of a survey file. Each is declared here once: see `schema.Key`."""

import re
from datetime import datetime
from functools import cache, partial
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit
from zoneinfo import available_timezones

from msgspec import Meta, Struct

from client import limits
from client.errors import Naming, Refusal, nearest, no_options, worded
from client.mistake import Mistake
from client.question import Kind, Text
from client.surveyfile.sampling import SamplingPlan
from client.surveyfile.schema import Key, check_text, keys

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")
_CONTROL = r"[\x00-\x1f\x7f\ud800-\udfff]"
_LINK_WORDS = ("lang", "preview", "shared")

Epsilon = Annotated[float, Meta(ge=limits.LEAST_EPSILON, le=limits.EPSILON)]
Bound = Annotated[float, Meta(ge=-1e15, le=1e15)]
Ids = Annotated[list[str], Meta(max_length=limits.QUESTIONS)]
Tables = Annotated[list[Any], Meta(max_length=limits.QUESTIONS)]
SomeTables = Annotated[list[Any], Meta(min_length=1, max_length=limits.QUESTIONS)]


def check_name(name: str, key: str) -> None:
    """Names go into links, columns and commands, so they keep to what is safe in all three."""
    if not NAME.fullmatch(name):
        raise Refusal(
            f"{key} {name[:70]!r} must be up to 64 letters (a-z), digits, - or _, "
            "and start with a letter or digit.",
            field=key,
        )


def check_label(label: str | int, key: str) -> None:
    label = str(label)
    if not 0 < len(label) <= 200 or label != label.strip() or re.search(_CONTROL, label):
        raise Refusal(
            f"in {key}, {label[:70]!r} must be 1 to 200 characters on one line, "
            "with no space at either end.",
            field=key,
        )


@cache
def time_zones() -> list[str]:
    return ["UTC", *sorted(name for name in available_timezones() if "/" in name)]


def _check_zone(zone: str, key: str) -> None:
    if zone not in time_zones():
        raise Refusal(f"{key} is not known. {nearest(zone, time_zones())}", field=key)


def _check_time(time: datetime, key: str) -> None:
    if time.tzinfo is None:
        raise Refusal(f"{key} needs a time zone, as in 2030-06-30T18:00:00+02:00.", field=key)


def _check_address(url: str, key: str) -> None:
    try:
        address = urlsplit(url)
    except ValueError:
        address = None
    if not (address and address.scheme in ("http", "https") and address.netloc):
        raise Refusal(f"{key} must start with https:// or http://.", field=key)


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


_NAMING = "Use up to 64 letters (a to z), digits, - or _, in a name that is not yet taken."
_EPSILON = f"Give an epsilon from {limits.LEAST_EPSILON:g} to {limits.EPSILON:g}"
_COINS = "Give each coin a chance between 0 and 1, such as 0.6, and leave the epsilon empty."
_ENDS = (
    "Give two numbers, the lowest below the highest. "
    f"A scale runs in whole numbers, with up to {limits.OPTIONS} points."
)

wording_key = partial(Key, kind="wording", advice="Type its wording.")
name_key = partial(Key, kind="name", check=check_name, advice=_NAMING)
design_key = partial(Key, frozen=True)
privacy_key = partial(Key, frozen=True, protected=True, panel="privacy")


class CoinsEntry(Struct):
    truth: Annotated[
        float | str,
        privacy_key(
            "First coin",
            "The chance of sending the true answer, such as 0.6 or 2/3.",
            kind="share",
        ),
    ] = 0.6
    yes: Annotated[
        float | str,
        privacy_key("Second coin", "Otherwise, the chance of sending yes.", kind="share"),
    ] = 0.5


class OptionEntry(Struct):
    id: Annotated[str | int, design_key("Name in the results", panel="", check=check_label)]
    text: Annotated[Text, wording_key("Wording", panel="")]
    missing: Annotated[
        bool | None,
        design_key(
            "Missing",
            "It has no points, and is not in a mean.",
            "See [Points](#points).",
            panel="switches",
        ),
    ] = None
    last: Annotated[
        bool, design_key("Stays last", "Shuffling does not move it.", panel="switches")
    ] = False
    exclusive: Annotated[
        bool,
        design_key(
            "Exclusive", "It cannot go with another box.", panel="switches", types=("checklist",)
        ),
    ] = False


class RangeEntry(Struct):
    """The answers that a condition takes, ends included."""

    min: Annotated[Bound | None, design_key("At least", kind="amount", panel="range")] = None
    max: Annotated[Bound | None, design_key("At most", kind="amount", panel="range")] = None

    def __post_init__(self) -> None:
        if self.min is None and self.max is None:
            raise Refusal("a range needs min or max, as in { min = 18 }")


_Answers = dict[str, str | int | float | list[str | int | float] | dict[str, Any]]
_Condition = _Answers | list[_Answers] | None

Id = Annotated[str, name_key("Name in the results", frozen=True)]
Wording = Annotated[Text, wording_key("Wording", panel="main")]
Hint = Annotated[Text, wording_key("Hint under the question")]
AnswerEpsilon = Annotated[
    Epsilon | None,
    privacy_key(
        "Epsilon, by hand",
        "The limit for this answer, or for one box of a checklist. Lower is more private.",
        "It is ln 4 unless `answer_epsilon` or the budget says otherwise.",
        placeholder="from the level",
        advice=f"{_EPSILON} that covers any follow-ups too, or leave it empty.",
    ),
]
QuestionCoins = Annotated[
    dict[str, Any] | None,
    privacy_key(
        "Coins",
        "The two coins, in place of an epsilon.",
        example='coins = { truth = "2/3", yes = 0.5 }',
        advice=_COINS,
        types=("yes_no",),
        table=CoinsEntry,
    ),
]
Importance = Annotated[
    Annotated[float, Meta(ge=1e-6, le=1e6)] | None,
    privacy_key(
        "Importance",
        "A higher one gets more of the precision.",
        "At 4 it gets a quarter of the others' variance.",
        placeholder="1",
        advice="Give a number above 0, or leave it empty.",
    ),
]
Reverse = Annotated[
    bool | None,
    design_key(
        "Reverse the points",
        "The lowest answer gets the highest points, in scores and means.",
        types=("scale", "yes_no"),
    ),
]
Assumed = Annotated[
    float | list[float] | None,
    Key(
        "Expected answer",
        "For planning: the share of yes, the mean, or each option's share.",
        kind="shares",
        panel="privacy",
        advice="Expect an answer that it could have, such as 10% for a share, or leave that empty.",
    ),
]


class ItemEntry(Struct):
    """A row of a grid. Whatever it leaves out is the grid's."""

    id: Id
    text: Wording
    hint: Hint = ""
    reverse: Reverse = None
    epsilon: AnswerEpsilon = None
    coins: QuestionCoins = None
    importance: Importance = None
    assume: Assumed = None


class QuestionEntry(Struct, kw_only=True):
    id: Id
    text: Wording
    hint: Hint = ""
    type: Annotated[
        Kind,
        design_key(
            "Type",
            panel="",
            choices={
                "yes_no": "Yes or no",
                "choice": "One option",
                "checklist": "Checklist",
                "scale": "Scale",
                "number": "Number",
            },
        ),
    ] = "yes_no"
    options: Annotated[
        list[str | int | dict[str, Any]] | None,
        design_key(
            "Options",
            more="Texts, or [tables](#an-option).",
            example='options = ["never", "often"]',
            advice=f"Give 2 to {limits.OPTIONS} options, each once and of up to 200 characters.",
            types=("choice", "scale", "checklist"),
            table=OptionEntry,
        ),
    ] = None
    min: Annotated[
        Bound | None,
        design_key(
            "Lowest",
            more="A scale takes whole numbers for `min` and `max`, in place of `options`.",
            kind="amount",
            panel="range",
            advice=_ENDS,
            types=("number", "scale"),
        ),
    ] = None
    max: Annotated[
        Bound | None,
        design_key(
            "Highest", kind="amount", panel="range", advice=_ENDS, types=("number", "scale")
        ),
    ] = None
    step: Annotated[
        Annotated[float, Meta(gt=0, le=1e15)] | None,
        design_key(
            "In steps of",
            more="The distance between the values of a direct number.",
            placeholder="1",
            kind="amount",
            panel="range",
            advice=f"Give a step from lowest to highest in up to {limits.OPTIONS} values.",
            types=("number",),
        ),
    ] = None
    labels: Annotated[
        dict[str, Text] | None,
        Key(
            "Labels",
            "Words for some of the points from the lowest to the highest.",
            example='labels = { 1 = "Never", 5 = "Always" }',
            advice="Label only points from the lowest to the highest.",
            types=("scale",),
        ),
    ] = None
    items: Annotated[
        SomeTables | None,
        design_key(
            "Items",
            "They make the question a grid.",
            "Each [item](#an-item-of-a-grid) is a question of its own.",
            example='items = [{ id = "safe", text = "I feel safe here." }]',
            advice=f"Give the grid 1 to {limits.QUESTIONS} items, each with its wording.",
            types=("yes_no", "choice", "scale"),
            table=ItemEntry,
        ),
    ] = None
    shuffle: Annotated[
        bool | None,
        design_key(
            "Show the options in random order", panel="switches", types=("choice", "checklist")
        ),
    ] = None
    reverse: Reverse = None
    optional: Annotated[bool, design_key("Offer “prefer not to say”", panel="switches")] = False
    direct: Annotated[
        bool,
        design_key(
            "Ask directly, with no protection",
            "Only for what is no secret, such as a faculty or an attitude.",
            "The answer is recorded as given.",
            panel="switches",
        ),
    ] = False
    show_if: Annotated[
        _Condition,
        design_key(
            "Who is asked",
            more="Makes it a follow-up by a [condition](../how-to/questionnaires.md#conditions).",
            placeholder="everyone",
            example='show_if = { smokes = "yes" }',
            advice="Choose an earlier question, and tick the answers for which this one is shown.",
        ),
    ] = None
    assume: Assumed = None
    importance: Importance = None
    epsilon: AnswerEpsilon = None
    total_epsilon: Annotated[
        Epsilon | None,
        privacy_key(
            "Epsilon of the whole list",
            more="Without it, the lesser of 3 and the number of boxes times `epsilon`.",
            placeholder="from the level",
            types=("checklist",),
        ),
    ] = None
    coins: QuestionCoins = None
    target: Annotated[
        Literal["shares", "mean"] | None,
        privacy_key(
            "What is to be precise",
            placeholder="shares",
            panel="",
            choices={"shares": "Each option's share", "mean": "The mean"},
            types=("scale",),
        ),
    ] = None

    @property
    def weight(self) -> float:
        return self.importance or 1.0

    def __post_init__(self) -> None:
        for name, key in keys(QuestionEntry).items():
            if key.types and self.type not in key.types and getattr(self, name) is not None:
                wanted = " or ".join(f'"{kind}"' for kind in key.types)
                raise Mistake(
                    f"key {name!r} needs type = {wanted}, but the type is {self.type}",
                    f"A question of this type has no “{key.label}”.",
                    field=name,
                )
        if self.coins is not None and self.epsilon is not None:
            raise Refusal("give coins or epsilon, not both", field="coins")
        if self.direct and (self.coins, self.epsilon, self.total_epsilon) != (None, None, None):
            raise Refusal("a direct question is recorded as given, so it takes no coins or epsilon")
        if self.step is not None and not self.direct:
            raise Mistake(
                "key 'step' needs direct = true: a protected number is rounded at random",
                "Leave the step empty: a protected number is rounded at random.",
                field="step",
            )


class ScoreEntry(Struct, kw_only=True):
    id: Id
    text: Annotated[Text, wording_key("What it measures", panel="main", placeholder="its id")] = ""
    sum_of: Annotated[
        Ids,
        design_key(
            "Add up these answers",
            more="Its items: scales, numbers, or yes/no questions, where yes is 1.",
            advice="Tick the questions that it adds up.",
        ),
    ] = []
    at_least: Annotated[
        Bound | None,
        design_key(
            "Threshold",
            "The score is then only whether the sum reaches it.",
            kind="amount",
            advice="Give a number that some sums reach and others do not, or leave it empty.",
        ),
    ] = None
    any_of: Annotated[
        Ids,
        design_key(
            "Any of these answers",
            more="In place of `sum_of`: whether any of these yes/no questions is yes.",
            advice="Tick only yes/no questions.",
        ),
    ] = []
    assume: Assumed = None
    importance: Importance = None
    epsilon: AnswerEpsilon = None
    coins: QuestionCoins = None

    def __post_init__(self) -> None:
        if bool(self.sum_of) == bool(self.any_of):
            raise Refusal("give its items as sum_of or as any_of", field="sum_of")
        if self.any_of and self.at_least is not None:
            problem = "at_least goes with sum_of, which can count yes/no answers too"
            raise Refusal(problem, field="at_least")
        if self.coins is not None and self.sum_of and self.at_least is None:
            raise Refusal("a sum takes an epsilon: coins need at_least or any_of", field="at_least")


class SectionEntry(Struct):
    title: Annotated[Text, wording_key("Heading", panel="main")] = ""
    text: Annotated[
        Text,
        wording_key(
            "Introduction to the page",
            panel="main",
            advice="This page is empty. Give it a question or an introduction, or remove it.",
        ),
    ] = ""
    questions: Annotated[
        Ids,
        design_key(
            "Questions",
            "They are asked in this order. Every question is in one section.",
            advice="Put each question on one page.",
        ),
    ] = []
    end_if: Annotated[
        _Condition,
        design_key(
            "Not eligible if",
            "The survey ends after this page for them, and nothing is sent.",
            "See [Eligibility](../how-to/questionnaires.md#eligibility).",
            example='end_if = { adult = "no" }',
            advice="Choose a direct question, and tick the answers that end the survey.",
        ),
    ] = None

    def __post_init__(self) -> None:
        if not (self.text or self.questions):
            raise Refusal("it needs questions or a text", field="text")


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
fieldwork_key = partial(Key, panel="fieldwork")
time_key = partial(Key, panel="", check=_check_time)


class Settings(Struct, kw_only=True):
    """What the collector needs and the public definition leaves out."""

    budget: Annotated[
        Epsilon | None,
        design_key(
            "Epsilon budget",
            "The limit for all of a person’s answers together.",
            "See [The budget](#the-budget).",
            placeholder="3",
            panel="epsilon",
            advice=f"{_EPSILON}, or choose a level.",
        ),
    ] = None
    reason: Annotated[
        str, fieldwork_key("Why this level of privacy", "It is shown on the ethics page.")
    ] = ""
    prevalence: Annotated[
        Annotated[float, Meta(ge=0, le=1)] | None,
        Key(
            "Expected yes",
            more="The share that the builder and [`tune`](../how-to/tuning.md) plan with.",
            placeholder="0.2",
            kind="percent",
            panel="aim",
            advice="Expect from 0 to 100% yes.",
        ),
    ] = None
    margin: Annotated[
        Annotated[float, Meta(ge=0.001, le=0.5)] | None,
        Key(
            "Margin of error",
            more="The margin that they aim for.",
            placeholder="0.05",
            kind="percent",
            panel="aim",
            advice="Aim for a margin from 0.1 to 50 points.",
        ),
    ] = None
    planned: Annotated[
        Annotated[int, Meta(ge=1, le=10**9)] | None,
        Key("Planned sample", more="Progress is shown against this many people.", panel="aim"),
    ] = None
    min_group: Annotated[
        int,
        Meta(ge=1, le=10**6),
        fieldwork_key(
            "Smallest group shown", "No figure is shown for fewer responses or invitations."
        ),
    ] = 5
    opens: Annotated[
        datetime | None,
        time_key("Opening time", example="opens = 2030-06-01T09:00:00+02:00"),
    ] = None
    closes: Annotated[
        datetime | None,
        time_key(
            "Closing time",
            "The server's clock decides.",
            example="closes = 2030-06-30T18:00:00+02:00",
        ),
    ] = None
    time_zone: Annotated[
        str | None,
        Key(
            "Time zone",
            "The dashboard shows those times in it.",
            placeholder="their offset",
            example='time_zone = "America/New_York"',
            panel="",
            check=_check_zone,
        ),
    ] = None
    invite_only: Annotated[
        bool,
        fieldwork_key(
            "By invitation only",
            "Each person needs a single-use link.",
            "Making an [invitation](../how-to/running-a-survey.md#invitations) does the same.",
        ),
    ] = False
    completion_code: Annotated[
        str | None,
        fieldwork_key(
            "Completion code", "For panels such as Prolific. It is shown once a response is stored."
        ),
    ] = None
    completion_url: Annotated[
        str | None,
        fieldwork_key(
            "Completion address",
            "Where people go afterwards.",
            check=_check_address,
            advice="Start the address with https:// or http://.",
        ),
    ] = None
    experiment: Annotated[
        str | None,
        name_key(
            "Experiment",
            "Surveys that name the same experiment are its arms.",
            "They share the link `/x/NAME`.",
            panel="fieldwork",
        ),
    ] = None
    series: Annotated[
        str | None,
        name_key(
            "Series",
            more="Surveys with the same one are its [waves](../how-to/waves.md).",
            panel="",
        ),
    ] = None
    wave: Annotated[
        str | int | None,
        Key(
            "Wave",
            "Its date or number in the series.",
            placeholder="its id",
            panel="",
            check=check_label,
        ),
    ] = None
    charge_to: Annotated[
        str | None,
        Key(
            "Charge to the yearly budget",
            more="That [budget](../how-to/budgets.md) pays for the survey when it opens.",
            panel="",
            check=check_label,
        ),
    ] = None
    sampling: Annotated[
        SamplingPlan | None,
        Key(
            "Sampling plan",
            more="See [its keys](#the-sampling-plan).",
            example="[sampling]",
            advice="Choose from the groups and direct questions that the survey has.",
            table=SamplingPlan,
        ),
    ] = None

    def __post_init__(self) -> None:
        if self.opens and self.closes and self.closes <= self.opens:
            advice = "The closing time must come after the opening time."
            raise Mistake("closes must come after opens.", advice, field="closes")
        if self.wave is not None and self.series is None:
            problem = "wave needs a series, the name that all the waves share."
            raise Mistake(problem, "Give the series that this is a wave of.", field="series")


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
            advice=f"{_EPSILON}, or choose a level.",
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
