"""The state of the builder's page, and saving it.

The page carries the file's text. Each button sends it back with what was typed, and gets the page
for the changed text, so no edit needs the server to remember anything.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from werkzeug.datastructures import MultiDict

from client.surveyfile.editing import rewritten
from client.surveyfile.reading import SurveyFile, parse_survey
from client.surveyfile.toml import parse
from collector.store import Conflict, NotFound, StoredSurvey
from collector.store.counts import digest
from collector.web.dashboard.builder import filling, translating
from collector.web.dashboard.builder.draft import Draft
from collector.web.dashboard.builder.starting import BLANK
from collector.web.dashboard.confirming import Unconfirmed, save_confirmed
from collector.web.dashboard.typed import lines
from collector.web.http import current_store


def fingerprint(stored: StoredSurvey) -> str:
    return digest(stored.source).hex()


@dataclass
class Edit:
    """`seen` fingerprints the stored file that the edit began from, and `before` is the text that
    Undo brings back.
    """

    stored: StoredSurvey | None
    source: str
    seen: str = ""
    as_file: bool = False
    language: str = ""
    focus: str = ""
    before: str = ""
    asking: Unconfirmed | None = None

    @cached_property
    def frozen(self) -> bool:
        return bool(self.stored and current_store().counts.total(self.stored))

    @property
    def unsaved(self) -> bool:
        return self.source != (lines(self.stored.source) if self.stored else BLANK)

    def draft(self) -> Draft:
        return Draft.read(self.source, self.language)

    def filled(self, form: MultiDict[str, str]) -> Draft:
        draft, asked = self.draft(), self.stored and self.stored.state != "draft"
        filling.fill(draft, form, "answered" if self.frozen else "asked" if asked else "draft")
        return draft

    def take(self, draft: Draft) -> None:
        draft.check_size()
        self.source = rewritten(self.source, draft.data)

    def revised(self, file: SurveyFile) -> SurveyFile:
        """The file as it would be saved, with the stored coins where it keeps them."""
        return self.stored.revised_to(file) if self.stored else file

    def named(self) -> str:
        """The source, with a free id from the title where the form was given none."""
        if self.as_file or (draft := self.draft()).data.get("id"):
            return self.source
        surveys = current_store().surveys
        taken = {stored.survey.id for stored in surveys.all()} | surveys.deleted()
        named = ((id, rewritten(self.source, draft.data | {"id": id})) for id in draft.survey_ids())
        # This very draft does not take up its id, or a double click would save it twice.
        return next(source for id, source in named if id not in taken or _is_saved(id, source))

    def save(self) -> tuple[str, str]:
        """The survey's id, and the key of what to say."""
        file, stored = parse_survey(self.named()), self.stored
        if stored is None:
            try:
                current_store().surveys.save(file, draft=True, update=False)
            except Conflict as conflict:
                if not _is_saved(file.survey.id, file.source):
                    conflict.field = conflict.field or ("id",)
                    raise
            return file.survey.id, "saved"
        if self.seen != fingerprint(stored) and file.source != lines(stored.source):
            self.seen = fingerprint(stored)
            raise Conflict(
                "This survey was changed elsewhere after you began. Save again to replace that "
                "version with yours, or load the page afresh to see it."
            )
        lagging = translating.translations_lag(parse(stored.source), parse(file.source))
        return file.survey.id, save_confirmed(stored, file, "reworded" if lagging else "saved")


def _is_saved(id: str, source: str) -> bool:
    """Whether exactly this is stored as a draft already."""
    with suppress(NotFound):
        stored = current_store().surveys.get(id)
        return (stored.state, stored.source) == ("draft", source)
    return False
