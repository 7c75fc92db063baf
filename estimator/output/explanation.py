"""A design's privacy in plain words, all worked out from its real mechanisms."""

import math
from collections.abc import Iterable, Iterator
from decimal import ROUND_CEILING, Context
from fractions import Fraction
from typing import Any, NamedTuple

from client import limits
from client.chance import exact
from client.errors import names
from client.mechanisms import Coins
from client.mechanisms.protocol import FAINT_SIGNAL, NO_SIGNAL
from client.survey import Survey
from client.surveyfile.reading import SurveyFile


class Band(NamedTuple):
    """Epsilons up to `limit`. The names are rules of thumb, not a standard."""

    limit: float
    name: str
    span: str
    meaning: str


BANDS = (
    Band(0.1, "very strong", "up to 0.1", "a response says next to nothing about its sender"),
    Band(1, "strong", "under 1", "the range advised for medical or financial secrets"),
    Band(3, "moderate", "1 to 3", "a response is evidence, but can be denied"),
    Band(8, "weak", "3 to 8", "a response can be strong evidence"),
    Band(math.inf, "nominal", "8 to 10", "protection in name only"),
)

_SUPPOSED_WAVES = 4
_LASTING = 'anything that stays the same, such as the answer to "Have you ever"'

SCALE = (
    "For scale: a whole response's epsilon of 0.1 is very strong, under 1 is advised for medical "
    "or financial secrets, and 10 is protection in name only."
)


def strength(epsilon: float) -> Band:
    """Where an epsilon lies. Coins made for epsilon 1 fall a hair short of it, and count as 1.

    >>> [strength(epsilon).name for epsilon in (0.1, 0.9, 0.9999997, 3, 10)]
    ['very strong', 'strong', 'moderate', 'moderate', 'nominal']
    """
    rounded = round(epsilon, 4)
    return next(band for band in BANDS if rounded <= band.limit and not rounded == band.limit == 1)


def rounded_up(epsilon: float) -> str:
    """Three significant figures, never less than the real epsilon.

    >>> rounded_up(math.log(3)), rounded_up(1.5), rounded_up(1.0614), rounded_up(0.0123)
    ('1.1', '1.5', '1.07', '0.0123')
    """
    return f"{float(Context(3, ROUND_CEILING).create_decimal(f'{epsilon:.12g}')):g}"


def most_sure(odds: Fraction, prior: Fraction = Fraction(1, 2)) -> str:
    """How sure, out of 100, a response with these odds can make anyone. Rounded toward more sure.

    >>> most_sure(Fraction(4)), most_sure(Fraction(4), Fraction(1, 10)), most_sure(Fraction(999))
    ('80', '31', '99.9')
    """
    sure, places = 100 * _after(odds, prior), 0
    while math.ceil(sure * 10**places) >= 100 * 10**places:
        places += 1
    return f"{math.ceil(sure * 10**places) / 10**places:.{places}f}"


def out_of_100(chance: Fraction) -> str:
    """Never rounded to 0 or 100, which would claim a certainty."""
    places = 0
    while not 0 < round(100 * chance, places) < 100:
        places += 1
    return f"{float(round(100 * chance, places)):.{places}f}"


def privacy_rows(survey: Survey) -> list[dict[str, Any]]:
    """`epsilon` limits one answer (of a checklist, one box); `total_epsilon` the whole response.

    `strength` is the whole response's, as that is all that protects a trait behind several answers.
    """
    total = survey.epsilon
    return [
        {
            "question": question.id,
            "epsilon": survey.answer_epsilon(question.id),
            "total_epsilon": total,
            "type": question.type,
            "odds": float(survey.answer_odds(question.id)),
            "strength": strength(total).name,
        }
        for question in survey.questions
    ]


def odds_in_words(survey: Survey, id: str) -> str:
    """What the coins do to one question's answer, and what its response can reveal."""
    question = survey.question(id)
    if question.direct:
        return "This is a direct question: the answer is recorded as given, with no coins."
    odds = survey.answer_odds(id)
    unit = "one box" if question.type == "checklist" else "this answer"
    reach = "alone" if survey.reach(id) == (id,) else "and all that follows from it"
    return (
        f"{_what_is_sent(survey, id)} From {unit} {reach}, someone who thought it a toss-up "
        f"between two answers can become at most {most_sure(odds)}% sure; a suspicion of 10% can "
        f"rise to at most {most_sure(odds, Fraction(1, 10))}%."
    )


def coins_in_words(coins: Coins, prior: float) -> str:
    """What each response of one pair of coins does to a suspicion of `prior`."""
    (a, b), before = coins.rates, exact(prior, "prior")
    yes, no = (rounded_up(math.log(odds)) for odds in (a / b, (1 - b) / (1 - a)))
    return (
        f'A "yes" response (epsilon {yes}) raises a suspicion of {prior:.1%} to '
        f'{float(_after(a / b, before)):.1%}. A "no" (epsilon {no}) '
        f"lowers it to {float(_after((1 - a) / (1 - b), before)):.1%}."
    )


def _after(odds: Fraction, prior: Fraction) -> Fraction:
    return odds * prior / (odds * prior + 1 - prior)


def _what_is_sent(survey: Survey, id: str) -> str:
    """With the worst case: linked answers' average rates would claim more privacy than there is."""
    if id in survey.items:
        return f"This answer is never sent. It counts towards {names(survey.reach(id))}."
    question, channel = survey.question(id), survey.channel(id)
    mechanism = survey.part(id).mechanism
    a, b = map(out_of_100, channel.worst_rates)
    if question.type == "number":
        sent = (
            f"The number is rounded at random to one of {len(question.options)} values. The "
            f"response names that value about {a} times in 100, and any given other one about {b}."
        )
    elif question.exclusive:
        sent = (
            f"The response names {channel.size} of the {channel.cells} options. It names the "
            f"true one about {a} times in 100, and any given other one about {b}."
        )
    elif question.type == "checklist":
        sent = f"A ticked box is recorded as ticked about {a} times in 100, an empty one about {b}."
    else:
        sent = (
            f'A true "yes" is recorded as "yes" about {a} times in 100, and a true "no" about {b}.'
        )
    if len(mechanism.channels) == 1:
        return sent
    verb = "change" if channel.size == 1 else "leave out"
    return (
        f"{sent} That is the worst case, for someone who knows all the other answers. These "
        f"{len(mechanism.channels)} answers share linked coins, which {verb} about "
        f"{out_of_100(1 - channel.rates[0])} in 100 true answers like this one, and limit them "
        f"together to epsilon {rounded_up(mechanism.total_epsilon)}."
    )


def alike(survey: Survey) -> dict[str, list[str]]:
    """Each different `odds_in_words`, with the ids of the questions that it describes."""
    described: dict[str, list[str]] = {}
    for question in survey.questions:
        described.setdefault(odds_in_words(survey, question.id), []).append(question.id)
    return described


def how_sure(survey: Survey) -> str:
    """What the whole response can reveal, which is the first thing to say of a survey's privacy."""
    if not survey.questions:
        return "Every answer is recorded as given. There are no coins, so nothing hides it."
    who = "Direct answers have no coins. Apart from those, whoever" if survey.direct else "Whoever"
    return (
        f"{who} saw one person's whole response could go from a toss-up to at most "
        f"{most_sure(survey.odds)}% sure of anything about them, however many answers bear on it. "
        f"A suspicion of 10% could rise to at most {most_sure(survey.odds, Fraction(1, 10))}%."
    )


def total_in_words(survey: Survey) -> str:
    if not survey.questions:
        return how_sure(survey)
    band = strength(survey.epsilon)
    return (
        f"{how_sure(survey)} That protection is {band.name}: {band.meaning}. Epsilon measures it: "
        "a response multiplies anyone's odds by at most e to that power, so lower is safer. A "
        f"whole response has epsilon {rounded_up(survey.epsilon)}, which a survey's budget limits."
    )


def linked_in_words(epsilon: float) -> str:
    """What several responses of one person reveal together, where their epsilons add up to this."""
    if round(epsilon, 4) > limits.EPSILON:
        return (
            f"Together they have epsilon {rounded_up(epsilon)}. Whoever linked them could become "
            f"all but certain of {_LASTING}."
        )
    sure = most_sure(Fraction(math.exp(epsilon) * (1 - 1e-12)))
    return (
        f"Together they have epsilon {rounded_up(epsilon)}, which is {strength(epsilon).name} "
        f"protection. Whoever linked them could go from a toss-up to at most {sure}% sure of "
        f"{_LASTING}."
    )


def series_in_words(file: SurveyFile, waves: Iterable[SurveyFile] = ()) -> list[str]:
    """What someone who answers every wave spends. Nothing for no series, or for a control arm."""
    if (series := file.settings.series) is None or not file.survey.questions:
        return []
    spent: dict[tuple[str, str], float] = {}
    for each in {wave.survey.id: wave for wave in (*waves, file)}.values():
        experiment = each.settings.experiment  # One person answers one of its arms.
        key = ("experiment", experiment) if experiment else ("survey", each.survey.id)
        spent[key] = max(spent.get(key, 0), each.survey.epsilon)
    if len(spent) > 1:
        opening = f"The series {series!r} has {len(spent)} waves, and a person may answer them all."
        total = sum(spent.values())
    else:
        opening = (
            f"No other wave of the series {series!r} is known here, and each will add its epsilon. "
            f"Suppose that a person answers {_SUPPOSED_WAVES} like this one."
        )
        total = _SUPPOSED_WAVES * file.survey.epsilon
    linking = (
        "Direct answers can link a person's responses, so the page's promise follows the total of "
        "the waves that a device has answered."
        if file.survey.direct
        else "This wave has no direct answers to link its responses by."
    )
    return [f"{opening} {linked_in_words(total)} {linking}"]


def crossing_notes(survey: Survey) -> Iterator[str]:
    """Where linking spoils cross-tables, which cannot be fixed once people have answered."""
    for part in survey.parts:
        kept, answers = part.mechanism.least_signal, len(part.mechanism.channels)
        if kept < FAINT_SIGNAL:
            pair = f"two of the {answers} linked answers that start with {part.questions[0].id!r}"
            cure = "If you need one, use another total_epsilon, or separate coins."
            if kept < NO_SIGNAL:
                yield f"No cross-table of {pair} can be made, at any sample size. {cure}"
            else:
                yield (
                    f"A cross-table of {pair} has intervals about {1 / kept:,.0f} times as wide "
                    f"as with separate coins of the same accuracy. {cure}"
                )


def summary(file: SurveyFile) -> list[str]:
    """The rest of the design after `total_in_words`, in paragraphs."""
    paragraphs = list(file.notes)
    if not file.survey.questions:
        return paragraphs
    for words, ids in alike(file.survey).items():
        epsilon = rounded_up(file.survey.answer_epsilon(ids[0]))
        paragraphs.append(f"{', '.join(ids)} (epsilon {epsilon}): {words}")
    return [*paragraphs, *crossing_notes(file.survey), SCALE]
