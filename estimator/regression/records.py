"""The records that a model is fitted to. Identical reports stay one record wherever they can."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from estimator.data.answers import Answers, read_yes_no
from estimator.data.responses import Responses, check_ordinary
from estimator.data.sample import Sample, Sampling


def as_responses(
    source: Any, data: Any, noisy: Sequence[str], ordinary: Sequence[str], sampling: Sampling
) -> Responses:
    """From `Responses`, from a survey and its export, or from a design and columns of `data`."""
    if isinstance(source, Responses):
        responses = source.with_plan(**sampling)
    elif hasattr(source, "survey"):
        questions = list(dict.fromkeys(name.partition(".")[0] for name in noisy))
        responses = Responses.from_export(data, source, questions, **sampling)
    else:
        sample = Sample(noisy[0], data, **sampling)
        found = [replace(read_yes_no(sample, name, source), name=name) for name in noisy]
        responses = Responses(found, sample)
    check_ordinary(responses.survey, *ordinary)
    return responses


def whole_records(responses: Responses, singly: bool) -> Responses:
    """With a record for each distinct report, or `singly` for each report."""
    whole = responses.whole()
    if not singly or whole.sample.frequency is None:
        return whole
    rows = np.repeat(np.arange(whole.sample.size), whole.sample.frequency.astype(np.intp))
    answers = [each.repeated(rows) for each in whole.answers]
    return replace(whole, answers=answers, sample=whole.sample.repeated(rows))


def yes_no_records(
    responses: Responses, name: str, ordinary: Sequence[str], singly: bool
) -> tuple[Answers, Sample]:
    """One yes/no answer, and a sample of its own to work on.

    Where the covariates are groups, each tally is two records: its reports of yes, and of no.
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
