"""A result as HTML: a card for each question, whose tables are also interval plots.

In a template, `{{ panel }}` draws one of a card's panels, which plots.css styles.
"""

from base64 import b64encode
from dataclasses import dataclass

from client.question import Question, in_language
from collector.report.templating import TEMPLATES
from estimator.output.panels import Panel, panels
from estimator.output.result import Result, Row
from estimator.output.wording import Wording


class HtmlPanel(Panel):
    def __html__(self) -> str:
        name = "tests.html" if self.kind == "test" else "plot.html"
        return TEMPLATES.get_template(name).render(panel=self)

    def image(self) -> str:
        """A data URL of the panel as an SVG that stands alone."""
        drawn = TEMPLATES.get_template("figure.svg.jinja").render(panel=self)
        return f"data:image/svg+xml;base64,{b64encode(drawn.encode()).decode()}"


@dataclass(frozen=True, kw_only=True)
class QuestionCard:
    """One question's panels. `wordings` has each text that it was asked in, with who used it."""

    id: str
    question: Question | None
    wordings: dict[str, list[str]]
    hint: str
    panels: list[HtmlPanel]

    @property
    def title(self) -> str:
        return next(iter(self.wordings))


def sections(result: Result, wording: Wording | None = None) -> list[QuestionCard]:
    """By default in the result's own words. Rows of no question, such as terms, share one card."""
    wording, by_question = wording or result.wording, dict[str, list[Row]]()
    for row in result.rows:
        by_question.setdefault(row.get("question") or "", []).append(row)
    return [_card(id, result.with_rows(rows), wording) for id, rows in by_question.items()]


def _card(id: str, result: Result, wording: Wording) -> QuestionCard:
    asking, question, wordings = wording.asking(id), wording.question(id), dict[str, list[str]]()
    for survey in asking:
        wordings.setdefault(survey.wording(id), []).append(survey.id)
    return QuestionCard(
        id=id,
        question=question,
        wordings=wordings or {wording.title(id): []},
        hint=in_language(question.hint, asking[0].language) if question else "",
        panels=[HtmlPanel(**vars(panel)) for panel in panels(result, wording)],
    )
