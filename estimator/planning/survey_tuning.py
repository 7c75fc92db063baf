"""Tuning a whole survey file to a total budget."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from client import limits
from client.errors import Refusal, Remark, check_type
from client.surveyfile.allowance import Allowance, default_budget
from client.surveyfile.reading import SurveyFile, parse_survey, read_allowances
from estimator.collected import rates
from estimator.output.explanation import crossing_notes, rounded_up, total_in_words
from estimator.output.result import Result, Row, Rows
from estimator.planning.budget import even_split, tuned, within
from estimator.planning.fieldwork import SIMPLE, Fieldwork
from estimator.planning.population import aim_of, assume
from estimator.planning.precision import needs_for
from estimator.planning.rewriting import with_allowances
from estimator.planning.sample_size import Comparison, Margin
from estimator.planning.tuning import SIZE_PLOT


@dataclass(kw_only=True, repr=False)
class Tuned(Result):
    """A row a question, with what was gained in the notes, and the tuned file's text."""

    source: str


class _Candidate(NamedTuple):
    """A tuned file, and what each of its questions needs."""

    file: SurveyFile
    rows: list[Row]

    def cost(self) -> float:
        entries = self.file.entries
        return float(max(row["n"] * entries[row["question"]].weight for row in self.rows))

    def inflation(self, prevalence: float) -> dict[str, float]:
        """Each follow-up's variance over what it would be if everyone were asked it.

        That depends on its gate's coins, so only a first tuning can tell it to the search.
        """
        survey, truths, found = self.file.survey, assume(self.file, prevalence), {}
        for question, row in zip(survey.questions, self.rows, strict=True):
            if question.show_if:
                channel = survey.channel(question.id)
                alone = truths[question.id].aim.variance(*rates(channel), channel.size)
                found[question.id] = round(row["variance"] / alone, 2)
        return found


def tune_survey(
    source: str | SurveyFile,
    *,
    budget: float | None = None,
    prevalence: float | None = None,
    margin: float | None = None,
    level: float = 0.95,
    fieldwork: Fieldwork = SIMPLE,
    link: bool = True,
    versus: float | None = None,
    power: float = 0.8,
    direct_control: bool = False,
) -> Tuned:
    """Fit a survey's coins to its budget, for the fewest respondents.

    Every limit in the file is kept or tightened.

    Parameters
    ----------
    source : SurveyFile or str
        What `load_survey` returns, or the text of a survey file.
    budget : float, optional
        The total epsilon. By default, the file's.
    prevalence : float, optional
        The true share of yes where a question assumes none. By default the file's, or 0.2.
    margin : float, optional
        The margin of error to reach on every question. By default the file's, or 0.05.
    level : float
        The confidence level.
    fieldwork : Fieldwork
        The response rate, subgroups and clusters. By default, a simple sample.
    link : bool
        Whether questions may be newly linked.
    versus : float, optional
        Aim to tell apart two equal groups, whose shares are `prevalence` and this.
    power : float
        The power of that comparison.
    direct_control : bool
        The group whose share is `versus` is a control arm that is asked directly.

    Returns
    -------
    Result
        A row for each protected question: its `epsilon`, its `variance`, the `n` that it needs,
        and those with no coins (`direct_n`) and with an even split of the budget (`even_n`).
        The attribute `source` is the text of the tuned file.
    """
    check_type(source, str | SurveyFile, "source", "what load_survey returns, or a file's text")
    source = source if isinstance(source, str) else source.source
    top, asked = read_allowances(source)
    if not asked:
        raise Refusal("This survey has no protected question, so it has no coins to tune.")
    prevalence, margin = aim_of(top, prevalence, margin)
    target: Margin | Comparison = Margin(prevalence=prevalence, margin=margin, level=level)
    if versus is not None:
        target = Comparison(
            prevalence=prevalence,
            versus=versus,
            power=power,
            level=level,
            direct_control=direct_control,
        )
    elif direct_control:
        raise Refusal("A control arm needs the share who say yes in it.", remedy="Give {versus}.")
    budget = top.budget if budget is None else float(budget)
    if budget is not None and not limits.LEAST_EPSILON <= budget <= limits.EPSILON:
        span = f"from {limits.LEAST_EPSILON} to {limits.EPSILON:g}"
        raise Refusal(f"The budget is a total epsilon {span}, not {budget:g}.")

    def candidate(inflation: Mapping[str, float]) -> _Candidate:
        divide = partial(tuned, prevalence=prevalence, inflation=inflation, link=link)
        file = parse_survey(with_allowances(source, within(asked, budget, divide), budget))
        return _Candidate(file, needs_for(file, prevalence, target, fieldwork))

    best = candidate({})
    if inflation := best.inflation(prevalence):
        best = min(best, candidate(inflation), key=_Candidate.cost)
    file, rows = best
    even = _with_coins(file, within(asked, budget, even_split))
    even_rows = needs_for(even, prevalence, target, fieldwork)
    rows = [row | {"even_n": even_row["n"]} for row, even_row in zip(rows, even_rows, strict=True)]
    notes = [total_in_words(file.survey), _savings(rows, target, fieldwork)]
    notes += _spending(file, budget or default_budget(asked))
    notes += crossing_notes(file.survey)
    if top.sampling and top.sampling.cluster and not fieldwork.cluster_size:
        simple = "The file declares clusters, but these sizes are those of a simple sample."
        notes.append(Remark(simple, "To allow for clusters, give {icc} and {cluster_size}."))
    return Tuned(
        source=file.source, rows=Rows(rows), notes=notes, level=level, plotting=dict(SIZE_PLOT)
    )


def _with_coins(file: SurveyFile, allowances: list[Allowance]) -> SurveyFile:
    """The same survey on other coins. A number's grid goes with its coins."""
    parts = tuple(each.build() for each in allowances)
    own = {question.id: question for part in parts for question in part.questions}
    asked, scores = (
        tuple(own.get(question.id, question) for question in questions)
        for questions in (file.survey.asked, file.survey.scores)
    )
    return replace(file, survey=replace(file.survey, parts=parts, asked=asked, scores=scores))


def _savings(rows: list[dict[str, Any]], target: Margin | Comparison, fieldwork: Fieldwork) -> str:
    n, even, direct = (max(row[key] for row in rows) for key in ("n", "even_n", "direct_n"))
    if isinstance(target, Margin):
        aim = f"A margin of {target.margin:g}"
    else:
        aim = f"A power of {target.power:g} to tell {target.prevalence:g} from {target.versus:g}"
        aim += " in a direct control arm" if target.direct_control else ""
    note = f"{aim} on every question needs {n:,} respondents"
    if fieldwork.cluster_size:
        note += f" in {n // fieldwork.cluster_size:,} clusters"
    if isinstance(target, Comparison):
        note += ", half in each group"
    if fieldwork.response_rate < 1:
        note += f", so invite {fieldwork.invitations(n):,}"
    note += f". Separate coins on an even split of the same budget need {even:,}"
    if n < even:
        note += f": tuning saves {even - n:,} ({1 - n / even:.0%})"
    return f"{note}. Direct questions would need {direct:,}."


def _spending(file: SurveyFile, budget: float) -> list[str]:
    notes = [
        f"Linked, with a total epsilon of {rounded_up(part.mechanism.total_epsilon)}: "
        f"{', '.join(question.id for question in part.questions)}."
        for part in file.survey.parts
        if len(part.questions) > 1
    ]
    if len({entry.weight for entry in file.entries.values()}) > 1:
        notes.append("The more important questions get a narrower margin, at the others' expense.")
    if file.survey.epsilon < budget - 0.01:
        notes.append(
            f"The survey spends {rounded_up(file.survey.epsilon)} of the budget of {budget:.4g}, "
            "as tuning never loosens a limit that the file gives, or the default of ln 4 an answer."
        )
    return notes
