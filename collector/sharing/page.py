"""The plain page of shared results: one label, or all of them, beside the whole sample."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from jinja2 import ChoiceLoader, PackageLoader

from client.errors import names
from client.question import in_language
from collector.report.plots import QuestionCard, sections
from collector.report.templating import TEMPLATES
from collector.sharing.results import SharedResults, stored_results
from collector.store import Store, StoredSurvey
from collector.store.tokens import Label
from estimator.data.timeline import timeline
from estimator.output.result import Result
from estimator.output.wording import Wording

_TEMPLATES = TEMPLATES.overlay(
    loader=ChoiceLoader([PackageLoader(__package__, "."), PackageLoader("collector.report", ".")])
)


@dataclass(frozen=True)
class SharedPage:
    """It shows the breakdown `by`, all of it or one `label`, and with neither only everyone.

    `waves` holds the shared results of a series by wave, this survey's among them. In a template,
    `{{ page }}` gives the page's body.
    """

    shared: SharedResults
    by: str | None = None
    label: Label | None = None
    waves: Mapping[str, SharedResults] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return in_language(self.shared.survey.title, self.shared.survey.language)

    @cached_property
    def wording(self) -> Wording:
        return Wording([self.shared.survey], self.shared.by)

    @property
    def summary(self) -> str:
        """What viewers get, for whoever shares it."""
        shared = self.shared
        said = f"Viewers see figures from {shared.responses:,} responses, for everyone"
        said += f" and by {self.wording.breakdown}." if shared.by else "."
        if small := names(shared.suppressed, naming=shared.name):
            said += f" No figures are given for {small}, so that no small group can be read."
        return " ".join([said, *dict.fromkeys(shared.whole.warnings + shared.breakdown.warnings)])

    @cached_property
    def result(self) -> Result:
        return self.shared.result(self.by, self.label)

    @property
    def size(self) -> int | None:
        """The label's number of responses. A follow-up's rows count fewer."""
        return max((row["n"] for row in self.result.rows if row["n"] is not None), default=None)

    @cached_property
    def cards(self) -> list[QuestionCard]:
        rows, asked = [], [id for id in self.shared.survey.columns if id != self.by]
        for by in dict.fromkeys([self.by, None]):
            for wave, shared in (self.waves or {"": self.shared}).items():
                own = shared.result(by, self.label).rows if by in (None, shared.by) else []
                named = {"wave": wave} if self.waves else {}
                rows += [row | named for row in own if row["question"] in asked]
        places = {id: place for place, id in enumerate(asked)}
        rows.sort(key=lambda row: places[row["question"]])
        surveys = {each.survey.id: each.survey for each in (self.shared, *self.waves.values())}
        wording = Wording(list(surveys.values()), self.by)
        return sections(Result().with_rows(rows).by_question(), wording)

    def __html__(self) -> str:
        return _TEMPLATES.get_template("body.html").render(page=self, shared=self.shared)

    def document(self) -> str:
        """One HTML file that loads nothing and runs nothing."""
        return _TEMPLATES.get_template("shared.html").render(page=self)


def shared_waves(
    store: Store,
    stored: StoredSurvey,
    shared: SharedResults,
    covers: Callable[[str], bool] = lambda _: True,
) -> dict[str, SharedResults]:
    """These results and those of the other waves that are shared and covered, in order of time."""
    found = {stored.wave: shared}
    for other in store.surveys.waves(stored.settings.series):
        if covers(other.survey.id) and (own := stored_results(store, other, withdrawn=False)):
            found.setdefault(other.wave, own)
    return {wave: found[wave] for wave in timeline(found).times} if len(found) > 1 else {}
