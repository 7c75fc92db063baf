"""What a researcher is told of surveys and plans."""

from typing import Any

from client.surveyfile.reading import SurveyFile
from collector.store import StoredSurvey
from collector.web.http import current_store
from collector.web.researcher.access import current_token
from collector.web.researcher.inputs import PlanQuery
from estimator.output.explanation import odds_in_words, privacy_rows
from estimator.planning.precision import needs


def visible_surveys() -> list[StoredSurvey]:
    surveys, only = current_store().surveys, current_token().survey
    return [surveys.get(only)] if only else surveys.all()


def status(stored: StoredSurvey) -> dict[str, Any]:
    store, settings = current_store(), stored.settings
    invited, answered = store.invitations.progress(stored)
    return store.summary(stored) | {
        "planned": settings.planned,
        "opens": settings.opens,
        "closes": settings.closes,
        "experiment": settings.experiment,
        "series": settings.series,
        "wave": settings.series and stored.wave,
        "invite_only": stored.invite_only,
        "invited": invited,
        "answered": answered,
    }


def plan_rows(file: SurveyFile, aim: PlanQuery) -> list[dict[str, Any]]:
    """For each question: its privacy, and how many respondents the aim takes."""
    needed = {
        row["question"]: row for row in needs(file, prevalence=aim.prevalence, margin=aim.margin)
    }
    return [
        needed[row["question"]] | row | {"in_words": odds_in_words(file.survey, row["question"])}
        for row in privacy_rows(file.survey)
    ]
