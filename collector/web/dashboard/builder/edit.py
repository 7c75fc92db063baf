"""The state of the builder's page, and saving it.

The page carries the file's text. Each button sends it back with what was typed, and gets the page
for the changed text, so the server remembers nothing between requests.
"""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate

from werkzeug.datastructures import MultiDict

from client import limits
from client.surveyfile.editing import Data, rewritten
from client.surveyfile.reading import SurveyFile, parse_survey
from client.surveyfile.toml import parse
from collector.store import Conflict, NotFound, StoredSurvey
from collector.web.dashboard.builder import form_language, form_reader
from collector.web.dashboard.builder.conflicts import overwritten
from collector.web.dashboard.builder.draft import Draft
from collector.web.dashboard.builder.presets import BLANK
from collector.web.dashboard.confirming import save_confirmed
from collector.web.dashboard.typed import lines
from collector.web.http import current_store

_UNDO_STEPS = 30


@dataclass
class Edit:
    """`base` is the text that the edit began from. `undo` and `redo` are stacks of texts."""

    stored: StoredSurvey | None
    source: str
    base: str = BLANK
    as_file: bool = False
    language: str = ""
    undo: list[str] = field(default_factory=list)
    redo: list[str] = field(default_factory=list)
    focus: str = ""
    warnings: list[str] = field(default_factory=list)

    @cached_property
    def frozen(self) -> bool:
        return bool(self.stored and current_store().counts.total(self.stored))

    def draft(self) -> Draft:
        return Draft.read(self.source, self.language)

    def filled(self, form: MultiDict[str, str]) -> Draft:
        draft, asked = self.draft(), self.stored and self.stored.state != "draft"
        form_reader.fill(draft, form, "answered" if self.frozen else "asked" if asked else "draft")
        return draft

    def take(self, data: Data) -> None:
        """Rewrite the text to hold `data`, as one step that can be undone."""
        Draft(data).check_size()
        if (source := rewritten(self.source, data)) != self.source:
            steps = [self.source, *self.undo][:_UNDO_STEPS]
            room = sum(size <= limits.SURVEY_BYTES for size in accumulate(map(len, steps)))
            self.source, self.undo, self.redo = source, steps[:room], []

    def travel(self, origin: list[str], destination: list[str]) -> None:
        """Undo or redo: take the next text from one stack, and put the present one on the other."""
        if origin:
            destination.insert(0, self.source)
            self.source = origin.pop(0)

    def revised(self, file: SurveyFile) -> SurveyFile:
        """The file as it would be saved, with the stored coins where it keeps them."""
        return self.stored.revised_to(file) if self.stored else file

    def finished(self) -> str:
        """The text to save, with a free id from the title where the form was given none."""
        if self.as_file:
            return self.source
        draft = self.draft().finished()
        if draft.data.get("id"):
            return rewritten(self.source, draft.data)
        surveys = current_store().surveys
        taken = {stored.survey.id for stored in surveys.all()} | surveys.deleted()
        named = ((id, rewritten(self.source, draft.data | {"id": id})) for id in draft.survey_ids())
        # This very draft does not take up its id, or a double click would save it twice.
        return next(source for id, source in named if id not in taken or _is_saved(id, source))

    def conflicts(self) -> list[str]:
        """Warnings of what was saved elsewhere since the edit began."""
        if not self.stored or (stored := lines(self.stored.source)) == self.base:
            return []
        return overwritten(self.base, stored, self.finished())

    def save(self) -> tuple[str, str]:
        """Returns the survey's id, and a key of `DONE`."""
        file, stored = parse_survey(self.finished()), self.stored
        if stored is None:
            try:
                current_store().surveys.save(file, draft=True, update=False)
            except Conflict as conflict:
                if not _is_saved(file.survey.id, file.source):
                    conflict.field = conflict.field or ("id",)
                    raise
            return file.survey.id, "saved"
        lagging = form_language.translations_lag(parse(stored.source), parse(file.source))
        done = "reworded" if lagging else "saved"
        return file.survey.id, save_confirmed(stored, file, done, self.conflicts())


def _is_saved(id: str, source: str) -> bool:
    """Whether exactly this is stored as a draft already."""
    with suppress(NotFound):
        stored = current_store().surveys.get(id)
        return (stored.state, stored.source) == ("draft", source)
    return False
