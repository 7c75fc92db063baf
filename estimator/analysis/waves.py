"""A series: each wave, the change from one to the next, and the trend over all of them.

Rows gain a `wave`. The trend is the slope of the least-squares line through the waves' true
figures. Each wave counts the same, so it has that meaning whether or not they lie on a line.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np

from client.errors import Refusal, Remark
from client.question import in_language
from client.survey import Survey
from estimator.analysis.difference import Side, alike, compared, contrast, two_labels
from estimator.analysis.labels import between_labels
from estimator.analysis.remarks import side_by_side
from estimator.analysis.request import Request
from estimator.analysis.shares import Estimates, estimates, summary
from estimator.data.keys import AnswerRef, Contrast, PerUnit
from estimator.data.responses import Responses, check_ordinary
from estimator.data.sample import Column
from estimator.data.suppression import Breakdown
from estimator.data.timeline import Timeline, timeline
from estimator.inference.confidence import Confidence
from estimator.output.result import Result, Row

MOST_WAVES = 200


@dataclass(frozen=True)
class Waves:
    """Each wave's responses by its name, with its own coins and sampling plan.

    Parameters
    ----------
    responses : mapping of str to Responses
        The names give the waves' order and spacing, as "2027" or "2028-spring" do.
    """

    responses: Mapping[str, Responses]

    @classmethod
    def split(cls, responses: Responses, wave: Column) -> Self:
        """By the column that names each row's wave. The plan then applies to each one apart."""
        check_ordinary(responses.survey, wave)
        sample = responses.sample.copy()
        labels, codes = sample.groups(wave)
        if len(labels) > MOST_WAVES:
            problem = f"There are {len(labels):,} waves, over the limit of {MOST_WAVES}."
            raise Refusal(problem, field="wave")
        parts = {
            str(label): sample.part(np.asarray(codes) == place)
            for place, label in enumerate(labels)
        }
        used = {label: part for label, part in parts.items() if part.usable.any()}
        if not used:
            raise Refusal("No row that can be used names a wave.", field="wave")
        return cls({label: replace(responses, sample=part) for label, part in used.items()})


def series(waves: Mapping[str, Breakdown], request: Request) -> Result:
    """Every wave, or the two of a difference. Questions, options and groups match by id."""
    line, pair = timeline(list(waves)), request.difference
    confidence = Confidence(request.level, request.anytime)
    labels = two_labels(pair, list(line.times), "wave") if pair else list(line.times)
    found = {label: estimates(waves[label], confidence) for label in labels}
    own = {label: summary(found[label], confidence) for label in labels}
    tests = [
        _in_wave(row, wave)
        for wave in labels
        for row in between_labels(waves[wave], found[wave], own[wave], request)
    ]
    result = _together(own)
    asked = _by_question(found, result)
    result.warnings += _rewordings(waves, asked)
    contrasts = []
    for by_wave in asked.values():
        for option, sides in _tracks(by_wave):
            steps = pairwise(sides) if pair else (step[::-1] for step in pairwise(sides))
            contrasts += [_change(sides, option, step, confidence) for step in steps]
            if line.unit and len(sides) > 2:
                contrasts.append(_trend(sides, option, line, confidence))
    if len(labels) > 2:
        _explain_trend(result, line, contrasts)
    return replace(compared(result, contrasts + tests, confidence), plotting={"times": line.times})


def _in_wave(row: Row, wave: str) -> Row:
    return {key: row[key] for key in ("question", "option", "group")} | {"wave": wave} | row


def _together(own: Mapping[str, Result]) -> Result:
    """Each group's waves in turn."""
    by_group: dict[str | None, list[Row]] = {}
    for wave, each in own.items():
        for row in each.rows:
            by_group.setdefault(row["group"], []).append(_in_wave(row, wave))
    return side_by_side(own, "wave").with_rows(row for rows in by_group.values() for row in rows)


def _by_question(
    found: Mapping[str, list[Estimates]], result: Result
) -> dict[str | None, dict[str, Estimates]]:
    """Each question in the waves that ask it as the last of them does. Notes name the others."""
    asked: dict[str | None, dict[str, Estimates]] = {}
    for wave, questions in found.items():
        for each in questions:
            asked.setdefault(each.grouped.answers.name, {})[wave] = each
    for id, by_wave in asked.items():
        *_, latest = by_wave.values()
        asked[id] = {wave: each for wave, each in by_wave.items() if alike(each, latest)}
        if others := [wave for wave in found if wave not in asked[id]]:
            note = (
                f"The changes in {{id}} leave out {'waves' if others[1:] else 'wave'} {{waves}}, "
                "where it is not asked, or is of another type or over another range."
            )
            result.notes.append(Remark(note, id=AnswerRef(str(id)), waves=others))
    return asked


def _tracks(by_wave: Mapping[str, Estimates]) -> Iterator[tuple[str, dict[str, Side]]]:
    """For each option and group, the waves that have it."""
    tracks: dict[tuple[str, str | None], dict[str, Side]] = {}
    for wave, each in by_wave.items():
        for option in each.options:
            for place, group in enumerate(each.grouped.groups.labels):
                tracks.setdefault((option, group), {})[wave] = Side(each, place)
    return ((option, sides) for (option, _), sides in tracks.items())


def _change(
    sides: Mapping[str, Side], option: str, step: Sequence[str], confidence: Confidence
) -> Row:
    pair = [sides[wave] for wave in step]
    row = contrast(pair, option, confidence, repeated=True)
    if suppressed := pair[0].suppressed or pair[1].suppressed:
        row["withheld"] = suppressed.reason
    return _in_wave(row, Contrast(*step))


def _trend(sides: Mapping[str, Side], option: str, line: Timeline, confidence: Confidence) -> Row:
    """Over the waves that have a figure."""
    known = [wave for wave, side in sides.items() if side.has_figure(option)]
    used = known if len(known) > 1 else list(sides)
    times = np.array([line.times[wave] for wave in used], np.float64)
    times -= times.mean()
    slope = times / (times @ times)
    row = contrast([sides[wave] for wave in used], option, confidence, slope=slope, repeated=True)
    return _in_wave(row, PerUnit(line.unit))


def _explain_trend(result: Result, line: Timeline, contrasts: Sequence[Row]) -> None:
    if line.unit is None:
        result.warnings.append(
            "The names of the waves do not tell their order, so they are in that of the alphabet "
            'and there is no trend. Give each a date or a number, as in "2027-03-15" or '
            '"1-baseline".'
        )
    elif any(row["kind"] == "trend" for row in contrasts):
        result.notes.append(
            f"A trend is the change per {line.unit} along the least-squares line through the waves "
            "that have a figure. It does not say that the change was steady, or that it will go on."
        )


def _rewordings(
    waves: Mapping[str, Breakdown], asked: Mapping[Any, Mapping[str, Estimates]]
) -> Iterator[str]:
    for id, by_wave in asked.items():
        surveys = {wave: survey for wave in by_wave if (survey := waves[wave].responses.survey)}
        for (earlier, old), (later, new) in pairwise(surveys.items()):
            if old is new:
                continue
            before, after = _as_asked(old, id), _as_asked(new, id)
            if changed := [what for what in before if before[what] != after[what]]:
                quoted = f": “{before['wording']}” and “{after['wording']}”"
                yield (
                    f"Question {id!r} differs in its {' and '.join(changed)} between the waves "
                    f"{earlier!r} and {later!r}{quoted if 'wording' in changed else ''}. "
                    "That alone may change the answers."
                )


def _as_asked(survey: Survey, id: str) -> dict[str, Any]:
    """In the survey's own language, so that a new translation is no change."""
    question, language = survey.question(id), survey.language
    options = () if question.type == "number" else question.options
    items = [each for each in survey.asked if each.id in question.items]
    return {
        "wording": survey.wording(id),
        "hint": in_language(question.hint, language),
        "options": ({o.id: in_language(o.text, language) for o in options}, question.optional),
        "condition": question.show_if,
        "scoring": ([(in_language(q.text, language), q.addends) for q in items], question.at_least),
        "protection": question.direct,
    }
