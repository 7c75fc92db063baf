"""A survey's privacy, set out on one self-contained page for an ethics board."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from client.errors import check_type
from client.question import in_language
from client.surveyfile.reading import SurveyFile
from estimator.output import explanation
from estimator.planning import singling_out
from estimator.planning.outlook import score_notes


def ethics_page(file: SurveyFile) -> str:
    """The page as HTML. It runs no script and loads nothing."""
    check_type(file, SurveyFile, "file", "what load_survey returns")
    survey = file.survey
    protected = [q.id for q in (*survey.asked, *survey.scores) if not q.direct]
    templates = Environment(
        loader=PackageLoader(__name__, "."), autoescape=True, undefined=StrictUndefined
    )
    templates.filters["worded"] = lambda text: in_language(text, survey.language)
    return templates.get_template("ethics.html").render(
        survey=survey,
        settings=file.settings,
        notes=file.notes,
        words=explanation,
        weakest=max(protected, key=survey.answer_odds),
        exposures=list(singling_out.exposures(file)),
        sample_size=singling_out.sample_size(file),
        later_items={id for grid in survey.grids for id in grid.questions[1:]},
        score_notes=list(score_notes(file)),
    )
