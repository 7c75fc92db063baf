"""A survey's privacy, set out on one self-contained page for an ethics board."""

from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from client.errors import Refusal, check_type
from client.question import in_language
from client.surveyfile.reading import SurveyFile
from estimator.output import explanation
from estimator.planning import reidentification
from estimator.planning.feasibility import FOOTNOTE, feasibility
from estimator.planning.outlook import score_notes
from estimator.planning.power import Power


def ethics_page(
    file: SurveyFile, power: Power | None = None, waves: Sequence[SurveyFile] = ()
) -> str:
    """A page for an ethics board: the survey's privacy, and what the study can show.

    Parameters
    ----------
    file : SurveyFile
        What `load_survey` returns.
    power : Result, optional
        What `simulate_power` returns, to add the power of a planned test for a preregistration.
    waves : sequence of SurveyFile, optional
        The other waves of its series, whose total the page gives.

    Returns
    -------
    str
        The page as HTML. It runs no script and loads nothing.
    """
    check_type(file, SurveyFile, "file", "what load_survey returns")
    check_type(power, Power | None, "power", "what simulate_power returns")
    try:
        plan = feasibility(file) if file.survey.questions else None
    except Refusal:  # No number of respondents would do, which the page then says.
        plan = None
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
        weakest=max(protected, key=survey.answer_odds, default=None),
        exposures=list(reidentification.exposures(file)),
        sample_size=reidentification.sample_size(file),
        later_items={id for grid in survey.grids for id in grid.questions[1:]},
        series=explanation.series_in_words(file, waves),
        plan=plan,
        footnote=FOOTNOTE,
        power=power,
        score_notes=list(score_notes(file)),
    )
