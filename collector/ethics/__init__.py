"""A survey's privacy, set out on one self-contained page for an ethics board."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from client.question import in_language
from client.surveyfile.reading import SurveyFile
from estimator.output import explanation


def ethics_page(file: SurveyFile) -> str:
    """The page as HTML. It runs no script and loads nothing."""
    survey = file.survey
    templates = Environment(
        loader=PackageLoader(__name__, "."), autoescape=True, undefined=StrictUndefined
    )
    templates.filters["worded"] = lambda text: in_language(text, survey.language)
    return templates.get_template("ethics.html").render(
        survey=survey,
        settings=file.settings,
        notes=file.notes,
        words=explanation,
        weakest=max((question.id for question in survey.questions), key=survey.answer_odds),
    )
