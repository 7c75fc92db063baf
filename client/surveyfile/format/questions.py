"""The keys of a question, an option, a grid's item, a score and a page."""

from functools import partial
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from client import limits
from client.errors import Refusal
from client.mistake import Mistake
from client.question import Kind, Text
from client.surveyfile.format.common import (
    EPSILON_ADVICE,
    Bound,
    Epsilon,
    Ids,
    SomeTables,
    check_label,
    design_key,
    name_key,
    wording_key,
)
from client.surveyfile.schema import Key, keys

_COINS = "Give each coin a chance between 0 and 1, such as 0.6, and leave the epsilon empty."
_ENDS = (
    "Give two numbers, the lowest below the highest. "
    f"A scale runs in whole numbers, with up to {limits.OPTIONS} points."
)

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
        advice=f"{EPSILON_ADVICE} that covers any follow-ups too, or leave it empty.",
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
