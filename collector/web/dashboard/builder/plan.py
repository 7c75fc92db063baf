"""The builder's running figures: what a draft protects, and how many people it needs."""

from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import tomlkit

from client.errors import Refusal
from client.surveyfile.editing import Data
from client.surveyfile.reading import SurveyFile, parse_survey
from client.surveyfile.toml import parse
from collector.web.dashboard.builder.draft import Draft
from collector.web.dashboard.builder.field_errors import FieldError, field_error
from collector.web.researcher import overview
from collector.web.researcher.inputs import PlanQuery
from estimator.planning.alternatives import Alternative, alternatives
from estimator.planning.feasibility import Feasibility, feasibility
from estimator.planning.levels import PRIVACY_LEVELS, level_of

Reviser = Callable[[SurveyFile], SurveyFile]
"""A file as it would be saved: with the stored coins, where it keeps them."""


@dataclass
class StudyPlan:
    """`rows` are by question. The `coins` follow the level of that name, or are "kept" or "own"."""

    file: SurveyFile | None = None
    rows: dict[str, dict[str, Any]] = field(default_factory=dict)
    coins: str = "own"
    needed_at: dict[str, int] = field(default_factory=dict)
    error: FieldError | None = None
    outlook: Feasibility | None = None
    alternatives: list[Alternative] = field(default_factory=list)

    def hardest(self, ids: list[str] | None = None) -> dict[str, Any] | None:
        """The row that needs the most respondents, of these questions or of all."""
        rows = [row for id, row in self.rows.items() if ids is None or id in ids]
        return max(rows, key=lambda row: row["n"], default=None)


def plan_of_file(source: str, revised: Reviser) -> StudyPlan:
    plan = StudyPlan()
    try:
        _measure(plan, source, revised)
    except Refusal as refusal:
        plan.error = FieldError("source", str(refusal))
    return plan


def plan_of(draft: Draft, revised: Reviser, *, choosing: bool) -> StudyPlan:
    """While a level can be chosen, each has its figure, even if the present coins do not fit."""
    draft = draft.finished()
    source, level = _without_wording(draft), level_of({"questions": []} | draft.data)
    plan = StudyPlan(coins=level.name if level else "own")
    try:
        _measure(plan, source, revised)
        if choosing and plan.outlook and not plan.outlook.workable:
            plan.alternatives = _alternatives(source)
    except Refusal as refusal:
        plan.error = field_error(draft, refusal)
    for name in PRIVACY_LEVELS if choosing else ():
        with suppress(Refusal):
            plan.needed_at[name] = _needed(source, name)
    return plan


def _measure(plan: StudyPlan, source: str, revised: Reviser) -> None:
    fitted = parse_survey(source)
    file = revised(fitted)
    plan.rows = {row["question"]: row for row in overview.plan_rows(file, PlanQuery())}
    plan.file, plan.outlook = file, feasibility(file)
    if file.survey.design != fitted.survey.design or "fixed" in parse(source):
        plan.coins = "kept"


@lru_cache(maxsize=12)
def _needed(source: str, level: str) -> int:
    return PRIVACY_LEVELS[level].respondents(source)


@lru_cache(maxsize=4)
def _alternatives(source: str) -> list[Alternative]:
    file = parse_survey(source)
    return alternatives(file, feasibility(file))


def _without_wording(draft: Draft) -> str:
    """Wording is no part of the design, so the figures neither wait for it nor change with it."""
    data: Data = {"questions": []} | deepcopy(draft.data) | {"title": "?"}
    data["id"] = data.get("id") or "survey"
    for table in (*data["questions"], *data.get("sections", ())):
        table["text"] = "?"
    return tomlkit.dumps(data)
