"""Keeping a stored survey's coins, whatever its file would be fitted with today."""

from dataclasses import replace

import msgspec
import tomlkit

from client import limits
from client.survey import Survey
from client.surveyfile.allowance import default_budget
from client.surveyfile.editing import put, rewritten
from client.surveyfile.fixed import fixed_of, request_of, with_fixed
from client.surveyfile.reading import SurveyFile, parse_survey, read_allowances
from client.surveyfile.toml import parse

_KEPT = (
    "Survey {id} keeps the coins that it was stored with, which are not those that its file would "
    "get today."
)
_FIXED = "# The exact coins of the stored survey. They hold until a question or a limit changes.\n"


def with_stored_coins(stored: Survey, stored_source: str, file: SurveyFile) -> SurveyFile:
    """The file on the stored coins, if it asks for what the stored file did. Otherwise as it is."""
    if file.survey.design == stored.design or "fixed" in parse(file.source):
        return file
    top, asked = read_allowances(stored_source)
    budget, wanted = top.budget, file.settings.budget
    if budget is None and wanted == limits.EPSILON and _over(stored, default_budget(asked)):
        budget = wanted
    request = request_of(stored, asked, budget)
    if request != request_of(file.survey, file.allowances, wanted):
        return file
    survey = with_fixed(file.survey, fixed_of(stored, request))
    if survey.design == file.survey.design:
        return file
    return replace(file, survey=survey, notes=(_KEPT.format(id=survey.id),))


def exact_source(file: SurveyFile) -> str:
    """The file's text, with what it needs to give this very survey wherever it is read."""
    read, data = parse_survey(file.source), parse(file.source)
    if read.survey.design == file.survey.design:
        return file.source
    put(data, "fixed", None)
    if read.settings.budget is None and _over(file.survey, default_budget(read.allowances)):
        data["budget"] = round(limits.EPSILON)
    read = parse_survey(rewritten(file.source, data))
    if read.survey.design == file.survey.design:
        return read.source
    fixed = fixed_of(file.survey, request_of(read.survey, read.allowances, read.settings.budget))
    return f"{read.source}\n{_FIXED}{tomlkit.dumps({'fixed': msgspec.to_builtins(fixed)})}"


def _over(survey: Survey, budget: float) -> bool:
    """A file with no budget spends more than its default only if version 0.1.0 stored it."""
    return survey.epsilon > budget + 1e-6
