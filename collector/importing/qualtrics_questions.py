"""A Qualtrics question as entries: its wording, its answers and what twocoin cannot keep."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import unquote

from client.options import as_number
from collector.importing import form
from collector.importing.form import (
    Choice,
    Condition,
    Entry,
    Grid,
    Words,
    all_of,
)

Data = dict[str, Any]
_REFERENCE = re.compile(r"q://(QID\w+)|e://Field/([^}\"/]+)")
LOCATOR = re.compile(r"q://([^/]+)/(\w+)(?:/([^/]+))?(?:/([^/]+))?")
_SEVERAL = ("MAVR", "MAHR", "MACOL", "MSB", "MultipleAnswer")
_TYPES = {"RO": "a ranking", "CS": "a constant sum", "FileUpload": "an upload"}


def as_table(value: Any) -> Data:
    """Qualtrics writes a table as a list if it is empty or numbered from 0, or else as false."""
    if isinstance(value, list):
        return {str(at): each for at, each in enumerate(value)}
    return value if isinstance(value, dict) else {}


def _ordered(question: Data, part: str) -> Data:
    """Its "Choice"s or "Answer"s, in the order in which they are shown."""
    table = as_table(question.get(f"{part}s"))
    order = [str(key) for key in as_table(question.get(f"{part}Order")).values()]
    return {key: as_table(table[key]) for key in order or table if key in table}


def language_tag(code: str) -> str:
    first, _, region = code.partition("-")
    script = {"ZH-S": "Hans", "ZH-T": "Hant"}.get(code, region if len(region) == 2 else "")
    return "-".join(filter(None, [first.lower()[:3], script]))


def references(data: Any) -> frozenset[str]:
    found = _REFERENCE.findall(json.dumps(data, ensure_ascii=False))
    return frozenset(question or f"e://{name}" for question, name in found)


@dataclass(frozen=True)
class Questions:
    """A file's questions `by_id`. `logic` reads the display logic of a matrix's row."""

    by_id: Data
    language: str
    logic: Callable[[Any], Condition]

    def _words(self, question: Data, *path: str) -> Words:
        """The wording at this place in the question, and in each of its translations."""
        versions = {
            language_tag(code): each for code, each in as_table(question.get("Language")).items()
        }
        texts = {}
        for tag, value in (versions | {self.language: question}).items():
            for key in path:
                value = as_table(value).get(key, "")
            texts[tag] = form.plain_text("" if value is None else str(value))
        return {tag: texts[tag] for tag in (self.language, *texts) if texts[tag]}

    def entries(self, question: Data, shown: Condition) -> Iterator[Entry]:
        """One entry, or one for each row of a matrix or each slider."""
        id, kind = question["QuestionID"], question.get("QuestionType")
        name, text = str(question.get("DataExportTag") or id), self._words(question, "QuestionText")
        rules = as_table(as_table(question.get("Validation")).get("Settings"))
        wording = {key: value for key, value in question.items() if "Logic" not in key}
        if kind in ("Matrix", "Slider"):  # Each row has only its own display logic.
            wording["Choices"] = [
                row.get("Display") for row in _ordered(question, "Choice").values()
            ]
        entry = Entry([id], name, "other", text, shown=shown, uses=references(wording) - {id})
        entry.required, entry.changes = rules.get("ForceResponse") == "ON", _losses(question, rules)
        question = self._with_carried_choices(question)
        selector = {question.get("Selector"), question.get("SubSelector")}
        if kind == "MC":
            entry.kind = "checklist" if selector & {*_SEVERAL} else "choice"
            entry.kind = "scale" if "NPS" in selector else entry.kind
            entry.options = self._options(question, "Choice")
            _give_order(entry, as_table(question.get("Randomization")))
            yield entry
        elif kind == "Matrix" and selector & {"Likert", "Bipolar"}:
            entry.kind = "checklist" if selector & {*_SEVERAL} else "scale"
            entry.options = self._options(question, "Answer")
            yield from self._rows(question, entry)
        elif kind == "Slider":
            _give_slider(entry, as_table(question.get("Configuration")))
            labels = [
                self._words(question, "Labels", k, "Display")
                for k in as_table(question.get("Labels"))
            ]
            entry.hint = {
                tag: " – ".join(each.get(tag, "") for each in labels)
                for tag in next(iter(labels), {})
            }
            yield from self._rows(question, entry)
        elif kind == "SBS":
            for key, column in as_table(question.get("AdditionalQuestions")).items():
                own = {"QuestionID": f"{id}#{key}", "DataExportTag": f"{name}#{key}"}
                title = f"{question.get('QuestionText')}<br>{column.get('QuestionText')}"
                shared = {"ChoiceOrder": question.get("ChoiceOrder"), "QuestionText": title}
                for each in self.entries(column | own | shared, shown):
                    yield replace(each, keys=[*each.keys, id], uses=each.uses | entry.uses)
        elif kind == "TE" and rules.get("ContentType") == "ValidNumber" and "FORM" not in selector:
            limits = as_table(rules.get("ValidNumber"))
            _give_number(entry, limits.get("Min"), limits.get("Max"), limits.get("NumDecimals"))
            yield entry
        else:
            unseen = kind in ("Timing", "Meta", "Captcha")
            entry.kind = "note" if kind == "DB" else "hidden" if unseen else "other"
            free = kind == "TE" or "TE" in selector
            reason = (
                form.FREE_TEXT
                if free
                else f"is {_TYPES.get(str(kind), 'of a type that twocoin lacks')}"
            )
            yield replace(entry, left_out=reason if entry.kind == "other" else "")

    def _with_carried_choices(self, question: Data, depth: int = 0) -> Data:
        """Choices that are carried forward come first, each with the logic that shows it."""
        found = LOCATOR.match(unquote(str(as_table(question.get("DynamicChoices")).get("Locator"))))
        if not found or found[1] not in self.by_id or depth > 10:
            return question
        source = self._with_carried_choices(self.by_id[found[1]], depth + 1)
        part = "Answer" if found[2] == "AnswerGroup" else "Choice"
        exact = source.get("QuestionType") == "MC" and str(found[3]).startswith("SelectedChoices")
        carried = {}
        for key, choice in _ordered(source, part).items():
            test = {
                "LogicType": "Question",
                "LeftOperand": f"q://{found[1]}/SelectableChoice/{key}",
            }
            logic = test | {"Operator": "Selected" if exact else "Carried"}
            carried[f"x{key}"] = {"Display": choice.get("Display"), "DisplayLogic": logic}
        return question | {"Choices": carried | _ordered(question, "Choice"), "ChoiceOrder": None}

    def _options(self, question: Data, part: str) -> list[Choice]:
        """Each is named by its recoded value, as in Qualtrics' own export, if those all differ."""
        listed, recoded = _ordered(question, part), as_table(question.get("RecodeValues"))
        codes = {key: str(recoded.get(key, key)).strip() for key in listed}
        codes = codes if len(set(codes.values())) == len(codes) else {key: key for key in listed}
        analysed = as_table(question.get("AnalyzeChoices"))
        return [
            Choice(
                key,
                codes[key],
                self._words(question, f"{part}s", key, "Display"),
                exclusive=str(choice.get("ExclusiveAnswer")).lower() == "true",
                missing=analysed.get(key) == "No",
            )
            for key, choice in listed.items()
        ]

    def _rows(self, question: Data, whole: Entry) -> Iterator[Entry]:
        grid, tags = Grid(whole.name, whole.text, whole.hint), question.get("ChoiceDataExportTags")
        for key, row in (_ordered(question, "Choice") or {"1": {}}).items():
            text = self._words(question, "Choices", key, "Display")
            if question.get("Selector") == "Bipolar":
                text = {tag: " – ".join(map(str.strip, s.split(":", 1))) for tag, s in text.items()}
            yield replace(
                whole,
                keys=[f"{whole.keys[0]}/{key}", *whole.keys],
                name=str(as_table(tags).get(key) or f"{whole.name}_{key}"),
                text=text,
                hint={},
                shown=all_of([whole.shown, self.logic(row.get("DisplayLogic"))]),
                grid=grid,
                changes=whole.changes.copy(),
            )


def _losses(question: Data, rules: Data) -> list[str]:
    parts = {part: _ordered(question, part).values() for part in ("Choice", "Answer")}
    rows = question.get("QuestionType") in ("Matrix", "Slider")
    every = [*parts["Choice"], *parts["Answer"]]
    wording = " ".join(map(str, [question.get("QuestionText"), *(c.get("Display") for c in every)]))
    options = parts["Answer" if rows else "Choice"]
    carried = question.get("DynamicAnswers" if rows else "DynamicChoices")
    shuffled = as_table(question.get("Randomization")).get("Type", "None") != "None"
    found = {
        form.PIPED: "${" in wording,
        form.MEDIA: re.search(r"(?i)<(img|iframe|video|audio|embed|object)\b", wording)
        or question.get("Graphics")
        or any("Image" in each for each in every),
        form.ALL_OPTIONS: carried or any(each.get("DisplayLogic") for each in options),
        form.TEXT_BOX: any(str(each.get("TextEntry")).lower() in ("true", "on") for each in every),
        form.RULE: rules.get("Type") not in (None, "None", "", "ContentType"),
        "lost its JavaScript": question.get("QuestionJS"),
        "lost its default answer": question.get("DefaultChoices"),
        "lost the headings among its options": question.get("ChoiceGroups"),
        "has its rows in a fixed order": rows and shuffled,
    }
    return [loss for loss, applies in found.items() if applies]


def _give_order(entry: Entry, order: Data) -> None:
    """twocoin shuffles all the options but some last ones."""
    kind, advanced = order.get("Type", "None"), as_table(order.get("Advanced"))
    fixed = [str(key) for key in as_table(advanced.get("FixedOrder")).values()]
    stay = [key for key in fixed if not key.startswith("{")]
    partly = any(advanced.get(key) for key in ("RandomSubSet", "Undisplayed", "ScaleReversal"))
    at_end = len(stay) < len(fixed) and fixed[len(fixed) - len(stay) :] == stay and not partly
    if kind == "All" or (kind == "Advanced" and at_end):
        entry.shuffle = True
        for option in entry.options:
            option.last = kind == "Advanced" and option.key in stay
    elif kind != "None":
        entry.changes.append("shows all its options, in a fixed order")


def _give_number(entry: Entry, low: Any, high: Any, decimals: Any) -> None:
    entry.ends = as_number(low), as_number(high)
    if not entry.ends[0] < entry.ends[1]:
        entry.left_out = form.UNBOUNDED
        return
    finest = 10 ** -min(as_number(decimals), 9) if as_number(decimals) >= 0 else 1
    entry.kind, entry.step = "number", form.finest_step(*entry.ends, finest)
    if entry.step != finest or not as_number(decimals) >= 0:
        entry.changes.append(form.in_steps(entry.step))


def _give_slider(entry: Entry, setup: Data) -> None:
    low = setup.get("CSSliderMin", 0)
    high = setup.get("StarCount") or setup.get("CSSliderMax", 100)
    _give_number(entry, low, high, setup.get("NumDecimals", 0))
    if setup.get("SnapToGrid") and as_number(setup.get("GridLines")) > 0 and not entry.left_out:
        entry.step = (entry.ends[1] - entry.ends[0]) / as_number(setup["GridLines"])
    while not (entry.left_out or entry.values):
        entry.step *= 10
        entry.changes += [form.in_steps(entry.step)] if entry.values else []
    entry.required = entry.required and not setup.get("NotApplicable")
