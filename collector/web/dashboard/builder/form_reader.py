"""Taking all that was typed into a draft."""

from copy import deepcopy

from msgspec import Struct
from werkzeug.datastructures import MultiDict

from client.surveyfile.editing import Data, put
from client.surveyfile.format import (
    CoinsEntry,
    QuestionEntry,
    ScoreEntry,
    SectionEntry,
    SurveyEntry,
)
from client.surveyfile.wording import english
from collector.web.dashboard import typed
from collector.web.dashboard.builder import conditions, form_language, group_fields, option_fields
from collector.web.dashboard.builder.draft import Card, Draft
from collector.web.dashboard.builder.fields import Fields, keep
from collector.web.dashboard.builder.layout import retype
from collector.web.dashboard.builder.option_fields import Stage


def fill(draft: Draft, form: MultiDict[str, str], stage: Stage = "draft") -> None:
    """The form names things by the ids that it showed, so references come before renaming."""
    fields, cards = Fields(form, draft.shown), draft.cards()
    main, gates = draft.main.main, draft.gates(cards, direct=False)
    fields.write(draft.data, SurveyEntry, "charge_to")
    _fill_strings(draft, fields.under("strings"))
    for number, section in enumerate(draft.tables("sections")):
        fields.under(f"page{number}").write(section, SectionEntry)
        conditions.fill(section, "end_if", fields.under(f"page{number}"), gates)
    group_fields.fill_sampling(draft, fields.under("sampling"))
    for card in cards:
        before = {term.gate for term in conditions.terms(card.question)}
        conditions.fill(card.question, "show_if", fields.under(card.name), gates)
        if (after := {term.gate for term in conditions.terms(card.question)}) != before:
            draft.relink(dict.fromkeys([*card.ids, *after]))
    for number, score in enumerate(draft.tables("scores")):
        _fill_score(draft, score, fields.under(f"score{number}"), cards)
    group_fields.fill_groups(draft, fields)
    for card in cards:
        _fill_question(draft, card, fields.under(card.name), stage)
    # Last, because the wording was shown in the main language as it was.
    if (language := fields.changed("language", main)) is not None:
        put(draft.data, "language", typed.language(language) or None)
    form_language.change_main_language(draft.data, main, draft.main.main)


def _fill_strings(draft: Draft, fields: Fields) -> None:
    strings, tag = dict(draft.data.get("strings", {})), draft.shown.shown
    own = dict(strings.get(tag, {}))
    for key in english():
        if (given := fields.changed(key, own.get(key, ""))) is not None:
            put(own, key, given or None)
    keep(strings, tag, own)
    keep(draft.data, "strings", strings)


def _fill_score(draft: Draft, score: Data, fields: Fields, cards: list[Card]) -> None:
    key = "any_of" if "any_of" in score else "sum_of"
    if rows := fields.rows(key):
        in_whole_grids = {id for card in cards if card.ids[0] in rows for id in card.ids[1:]}
        ticked = [id for id in rows if id and id not in in_whole_grids]
        aside = [item.get("id") for card in cards for item in card.question.get("_items", ())]
        ticked += [id for id in score.get(key, ()) if id in aside]
        if set(ticked) != set(score.get(key, ())):
            score[key] = ticked
    _rename(draft, score, _fill_keys(score, ScoreEntry, fields))


def _fill_question(draft: Draft, card: Card, fields: Fields, stage: Stage) -> None:
    question, before = card.question, card._replace(question=deepcopy(card.question))
    new_id = _fill_keys(question, QuestionEntry, fields)
    coins = dict(question.get("coins", {}))
    fields.write(coins, CoinsEntry)
    keep(question, "coins", coins)
    if card.kind.startswith("scale") and "options" not in question:
        option_fields.fill_labels(question, fields, stage)
    if fields.rows("options"):
        draft.follow_options(card.ids, option_fields.fill_options(question, fields, stage))
    if fields.rows("items") and "items" in question:
        option_fields.fill_items(question, fields, stage, set(draft.wordings()))
    if kind := fields.changed("type", card.kind):
        retype(question, kind)
    if any(question.get(key) != before.question.get(key) for key in ("epsilon", "coins")):
        draft.relink(dict.fromkeys(before.ids))
    if before.ids != card.ids:
        _change_items(draft, before, card)
    _rename(draft, question, new_id)


def _change_items(draft: Draft, before: Card, card: Card) -> None:
    """A section may list a grid item by item. Its own id holds any that are new."""
    for section in draft.tables("sections"):
        listed = [card.id if id in before.ids else id for id in section.get("questions", ())]
        keep(section, "questions", list(dict.fromkeys(listed)))
    kept = [*card.ids, *(item.get("id") for item in card.question.get("_items", ()))]
    draft.follow({id: None for id in before.ids if id not in kept})


def _fill_keys(table: Data, shape: type[Struct], fields: Fields) -> str:
    """Write all but the id. Returns the id that was typed, or the old one if that is empty."""
    old = table.get("id", "")
    fields.write(table, shape)
    new, table["id"] = table.get("id", old), old
    return str(new)


def _rename(draft: Draft, table: Data, new: str) -> None:
    """A grid's items are renamed with it, where their names begin with its own."""
    old = table["id"]
    if new == old:
        return
    # A name that is taken is marked, for the check to object to, and no reference is confused.
    taken = {*draft.wordings(), *draft.data.get("groups", ())}
    while new in taken:
        new += "?"
    renamed = {}
    for each in (table, *table.get("items", ())):
        if (id := each.get("id", "")) == old or id.startswith(f"{old}_"):
            each["id"] = renamed[id] = new + id.removeprefix(old)
    draft.follow(renamed)
