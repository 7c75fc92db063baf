"""The records that a model is fitted to. Identical responses stay one record wherever they can."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from client.errors import Refusal
from client.mechanisms import Mechanism
from client.question import NOT_ASKED, SKIP
from client.survey import survey_of
from estimator.data.answers import Answers, read_yes_no
from estimator.data.keys import AnswerRef
from estimator.data.responses import Responses, check_ordinary
from estimator.data.sample import Sample, Sampling
from estimator.inference.share import Floats
from estimator.regression.formula import Formula


def protected_among(covariates: Sequence[str], source: Any, stated: Sequence[str]) -> list[str]:
    """The covariates that are `stated` to be noisy, or that a survey or `Responses` shows to be."""
    found = [stated] if isinstance(stated, str) else list(stated)
    if found and isinstance(source, Mechanism) and len(source.channels) > 1:
        raise Refusal("To relate answers whose coins were linked, give their survey as the design.")
    if isinstance(source, Responses):
        return found + [name for name in covariates if source.find(name)]
    ids = {q.id for q in survey_of(source).questions} if hasattr(source, "survey") else set()
    return found + [name for name in covariates if AnswerRef.parse(name).question in ids]


def as_responses(
    source: Any, data: Any, noisy: Sequence[str], ordinary: Sequence[str], sampling: Sampling
) -> Responses:
    """From `Responses`, from a survey and its export, or from a design and columns of `data`."""
    if isinstance(source, Responses):
        responses = source.with_plan(**sampling)
    elif hasattr(source, "survey"):
        questions = list(dict.fromkeys(AnswerRef.parse(name).question for name in noisy))
        responses = Responses.from_export(data, source, questions, **sampling)
    else:
        sample = Sample(noisy[0], data, **sampling)
        found = [replace(read_yes_no(sample, name, source), name=name) for name in noisy]
        responses = Responses(found, sample)
    check_ordinary(responses.survey, *ordinary)
    return responses


def whole_records(responses: Responses, singly: bool) -> Responses:
    """With a record for each distinct response, or `singly` for each response."""
    whole = responses.whole()
    if not singly or whole.sample.frequency is None:
        return whole
    rows = np.repeat(np.arange(whole.sample.size), whole.sample.frequency.astype(np.intp))
    answers = [each.repeated(rows) for each in whole.answers]
    return replace(whole, answers=answers, sample=whole.sample.repeated(rows))


def direct_outcome(
    formula: Formula, responses: Responses
) -> tuple[Answers | Floats, Responses, Sample] | None:
    """If the outcome is a direct question: its yeses or numbers, among those who answered it."""
    name, (id, option) = formula.outcome, AnswerRef.parse(formula.outcome)
    direct = responses.survey.direct if responses.survey else ()
    if not (question := next((each for each in direct if each.id == id), None)):
        return None
    if id in formula.ordinary:
        raise Refusal(f"{id!r} is on both sides of the formula.")
    numbers = question.scored and option is None
    if not (numbers or option in question.choices or (name, question.type) == (id, "yes_no")):
        example = AnswerRef(id, question.choices[0])
        raise Refusal(f"Question {id!r} is not yes/no. Name one option, as in '{example}'.")
    whole = whole_records(responses, formula.computes)
    sample = whole.sample.copy()
    labels, codes = sample.factor(id if question.exclusive else name)

    def having(*wanted: str | None) -> Any:
        return np.append([label in wanted for label in labels], None in wanted)[codes]

    sample.restrict(~having(NOT_ASKED))
    sample.drop(having(SKIP, None), "response has no answer", "responses have no answer")
    if numbers:
        return sample.numbers(id, id), whole, sample
    marks = having(option if option and question.exclusive else "yes")[:, None]
    return Answers(name=name, marks=marks, a=np.ones((1, 1)), b=np.zeros((1, 1))), whole, sample


def yes_no_records(
    responses: Responses, name: str, ordinary: Sequence[str], singly: bool
) -> tuple[Answers, Sample]:
    """One yes/no answer, and a sample of its own to work on.

    Where the covariates are groups, each tally is two records: its responses of yes, and of no.
    """
    answers, sample = responses.yes_no(name), responses.sample
    if singly or answers.gate or not responses.tallied or not set(ordinary) <= set(sample.factors):
        whole = whole_records(responses, singly)
        answers = whole.yes_no(name)
        return answers, whole.relating(answers).copy()
    n, rows = sample.times(np.arange(sample.size)), np.tile(np.arange(sample.size), 2)
    yes = np.rint(answers.marks[:, 0] * n)
    split = sample.repeated(rows)
    split.frequency = np.concatenate([yes, n - yes])
    split.usable = sample.usable[rows] & (split.frequency > 0)
    a, b = (rate[rows] if answers.varies else rate for rate in (answers.a, answers.b))
    return replace(answers, marks=np.repeat([[True], [False]], sample.size, 0), a=a, b=b), split
