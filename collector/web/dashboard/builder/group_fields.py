"""Groups, how they are shown, and the sampling plan that rests on them and on direct questions."""

from itertools import zip_longest
from typing import NamedTuple

from client.surveyfile.editing import Data, put
from client.surveyfile.sampling import SamplingPlan
from collector.web.dashboard import typed
from collector.web.dashboard.builder.draft import Draft
from collector.web.dashboard.builder.fields import Fields, keep
from collector.web.dashboard.wording import as_labels


class Variable(NamedTuple):
    """A group or a direct question, with the wording of each of its labels."""

    id: str
    text: str
    labels: dict[str, str]


def variables(draft: Draft) -> list[Variable]:
    """All that a sampling plan may name."""
    found, wordings = [], draft.wordings()
    for name, labels in draft.data.get("groups", {}).items():
        found.append(Variable(name, draft.group_name(name), as_labels(map(str, labels))))
    for card in draft.cards():
        if card.question.get("direct") and card.kind in ("yes_no", "choice", "scale"):
            # A size that was given for an earlier type's answer stays in view, to be emptied.
            sized = draft.data.get("sampling", {}).get("population", {}).get(card.id, {})
            labels = draft.answers(card.question)
            labels |= {label: label for label in sized if label not in labels}
            found.append(Variable(card.id, wordings[card.id], labels))
    return found


def fill_sampling(draft: Draft, fields: Fields) -> None:
    plan = dict(draft.data.get("sampling", {}))
    fields.write(plan, SamplingPlan, "cluster", "strata")
    margins = dict(plan.get("population", {}))
    for number, variable in enumerate(variables(draft)):
        sizes = dict(margins.get(variable.id, {}))
        for place, label in enumerate(variable.labels):
            given = fields.changed(f"size{number}.{place}", str(sizes.get(label, "")))
            if given is not None:
                put(sizes, label, typed.amount(given.removesuffix("%")) if given else None)
        keep(margins, variable.id, sizes)
    keep(plan, "population", margins)
    keep(draft.data, "sampling", plan)


def fill_groups(draft: Draft, fields: Fields) -> None:
    """A row for each group that there was, in order, then one for a new group."""
    old, groups = draft.data.get("groups", {}), dict[str, list[str]]()
    texts, renamed = dict(draft.data.get("group_text", {})), dict[str, str | None]()
    for number, was in enumerate([*old, ""]):
        row, text = fields.under(f"group{number}"), dict(texts.get(was, {}))
        labels = old.get(was, [])
        _fill_text(text, was, list(map(str, labels)), row)
        if (given := row.changed("labels", "\n".join(map(str, labels)))) is not None:
            labels = _relabelled(draft, was, text, typed.listed(given))
        name = was
        if (called := row.changed("id", was)) is not None:
            name = typed.name(called)
            if name != called and "name" not in text:
                text["name"] = called
        if name or labels:
            # A name that is taken is marked, for the check to object to, and keeps its labels.
            while name in groups or (name != was and name in draft.wordings()):
                name += "?"
            groups[name] = labels
            keep(texts, was, text)
        renamed[was] = name if name in groups else None
    keep(draft.data, "groups", groups)
    keep(draft.data, "group_text", texts)
    draft.follow({was: now for was, now in renamed.items() if was != now and (was or now)})


def _fill_text(text: Data, name: str, labels: list[str], row: Fields) -> None:
    row.write_text(text, "name", "name", default=name)
    wordings = dict(text.get("labels", {}))
    for place, label in enumerate(labels):
        row.write_text(wordings, label, f"label{place}", default=label)
    keep(text, "labels", wordings)


def _relabelled(draft: Draft, name: str, text: Data, labels: list[str]) -> list[str]:
    """A label that is gone takes its wording along. One that is corrected keeps its population."""
    before = list(map(str, draft.data.get("groups", {}).get(name, [])))
    renamed: dict[str, str | None] = {}
    for was, now in zip_longest(before, labels):
        if was is not None and was not in labels:
            renamed[was] = now if len(before) == len(labels) and now not in before else None
    draft.follow_options([name], renamed)
    wordings = {key: each for key, each in text.get("labels", {}).items() if key in labels}
    keep(text, "labels", wordings)
    return labels
