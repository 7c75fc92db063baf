"""Reading a Qualtrics survey file (.qsf): its flow, blocks and logic."""

import html
import json
import operator
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from client.errors import Refusal
from client.options import as_number
from collector.importing import form
from collector.importing.form import (
    Answered,
    Condition,
    Entry,
    Form,
    Unknown,
    all_of,
    any_of,
    negation,
)
from collector.importing.qualtrics_questions import (
    LOCATOR,
    Data,
    Questions,
    as_table,
    language_tag,
    references,
)

_COMPARISONS = {
    "EqualTo": operator.eq,
    "NotEqualTo": operator.ne,
    "GreaterThan": operator.gt,
    "GreaterThanOrEqual": operator.ge,
    "LessThan": operator.lt,
    "LessThanOrEqual": operator.le,
}
_RANDOM = Unknown(frozenset(["a random draw"]))
_FIXED_ORDER = "Blocks and questions that were in random order are now in a fixed one."


def read_qualtrics(path: Path) -> Form:
    try:
        data = json.loads(path.read_bytes())
        about, reader = data["SurveyEntry"], _Reader(data)
        title = form.plain_text(html.escape(about["SurveyName"]))
        return Form(title, title, reader.language, *reader.read())
    except Refusal:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        problem = f"This is not a Qualtrics survey file that can be read ({error!r:.100})."
        raise Refusal(f"{problem} Export it again with Tools, Import/Export.") from None


def _elements(block: Data) -> list[Data]:
    return list(as_table(block.get("BlockElements")).values())


class _Reader:
    def __init__(self, data: Data) -> None:
        self.language = language_tag(data["SurveyEntry"].get("SurveyLanguage") or "EN")
        payloads: dict[str, list[Any]] = {"SQ": [], "BL": [], "FL": []}
        for element in as_table(data["SurveyElements"]).values():
            payloads.get(element.get("Element"), []).append(element.get("Payload"))
        self._questions = {each["QuestionID"]: each for each in payloads["SQ"] if each}
        self._reader = Questions(self._questions, self.language, self._logic)
        blocks = [block for each in payloads["BL"] for block in as_table(each).values()]
        self._blocks = {block["ID"]: block for block in blocks if block.get("Type") != "Trash"}
        self._flow = next(iter(payloads["FL"]), {"Flow": [{"ID": id} for id in self._blocks]})
        self._entries: list[Entry] = []
        self._notes: dict[str, None] = {}
        self._shown: dict[str, Condition] = {}
        self._going_on: list[Condition] = []  # That no end of the survey has been reached.

    def read(self) -> tuple[list[Entry], list[str]]:
        self._follow(self._flow, True)
        for block in self._blocks.values():
            if not any(each.get("QuestionID") in self._shown for each in _elements(block)):
                self._block(block, False)
        return self._entries, list(self._notes)

    def _follow(self, step: Data, shown: Condition) -> None:
        kind, inner = step.get("Type"), list(as_table(step.get("Flow")).values())
        if kind == "Branch":
            shown = all_of([shown, self._logic(step.get("BranchLogic"))])
        elif kind == "BlockRandomizer" and as_number(step.get("SubSet")) < len(inner):
            shown = all_of([shown, _RANDOM])
            self._notes["Every random arm was imported. Make each its own survey instead."] = None
        elif kind == "BlockRandomizer":
            self._notes[_FIXED_ORDER] = None
        elif kind == "EndSurvey":
            self._going_on.append(negation(shown))
        elif kind == "EmbeddedData":
            for each in as_table(step.get("EmbeddedData")).values():
                name, uses = str(each.get("Field")), references(each)
                self._entries.append(Entry([f"e://{name}"], name, "hidden", shown=shown, uses=uses))
        elif step.get("ID") in self._blocks:
            self._block(self._blocks[step["ID"]], shown)
        elif not inner and kind not in ("Root", "Group", None):
            self._notes[f"The flow's element {kind!r:.40} was left out."] = None
        for each in inner:
            self._follow(each, shown)

    def _block(self, block: Data, reached: Condition) -> None:
        """A skip hides the questions up to its destination."""
        options, skips = as_table(block.get("Options")), list[tuple[str, Condition]]()
        if str(options.get("RandomizeQuestions")).lower() not in ("false", "none", ""):
            self._notes[_FIXED_ORDER] = None
        if str(options.get("RandomizeQuestions")) == "RandomWithOnlyX":
            reached = all_of([reached, _RANDOM])
        looped = options.get("Looping") not in (None, "None", "", False)
        self._entries.append(Entry([], "", "page"))
        for element in _elements(block):
            form.check_size(len(self._entries))
            if element.get("Type") == "Page Break":
                self._entries.append(Entry([], "", "page"))
            if not (question := self._questions.get(element.get("QuestionID"))):
                continue
            id, skips = question["QuestionID"], [s for s in skips if s[0] != question["QuestionID"]]
            own = (self._logic(question.get(key)) for key in ("DisplayLogic", "InPageDisplayLogic"))
            shown = all_of([reached, *self._going_on, *(passed for _, passed in skips), *own])
            again = (
                {e.keys[0]: e for e in self._entries if id in e.keys} if id in self._shown else {}
            )
            self._entries = (
                [e for e in self._entries if id not in e.keys] if again else self._entries
            )
            for entry in self._reader.entries(question, shown):
                if earlier := again.get(entry.keys[0]):
                    entry.shown = any_of([earlier.shown, entry.shown])
                    entry.changes.append("is asked once, at the last of its places in the flow")
                entry.left_out = form.REPEATED if looped else entry.left_out
                self._entries.append(entry)
            self._shown[id] = any_of([self._shown.get(id, False), shown])
            for to, taken in self._skips(element, shown):
                if to == "ENDOFSURVEY":
                    self._going_on.append(negation(taken))
                else:
                    skips.append((to, negation(taken)))

    def _skips(self, element: Data, shown: Condition) -> Iterator[tuple[str, Condition]]:
        """Each destination, and who goes there. The first skip that applies is taken."""
        passed: list[Condition] = []
        for skip in as_table(element.get("SkipLogic")).values():
            how, locator = skip.get("Condition"), skip.get("Locator") or skip.get("ChoiceLocator")
            test = {"LeftOperand": locator, "Operator": how, "RightOperand": skip.get("Value")}
            applies = all_of([how == "Selected" or shown, self._test(test)])
            yield skip.get("SkipToDestination"), all_of([*passed, applies])
            passed.append(negation(applies))

    def _logic(self, logic: Any) -> Condition:
        """Numbered sets of numbered tests. In both, "and" binds more tightly than "or"."""
        if not (parts := [each for key, each in as_table(logic).items() if key.isdecimal()]):
            return self._test(logic) if "LogicType" in as_table(logic) else True
        alternatives: list[list[Condition]] = []
        for part in parts:
            if not alternatives or part.get("Conjuction") == "Or" or part.get("Type") == "ElseIf":
                alternatives.append([])
            alternatives[-1].append(self._logic(part))
        return any_of(map(all_of, alternatives))

    def _test(self, test: Data) -> Condition:
        operand, how = unquote(str(test.get("LeftOperand"))), str(test.get("Operator"))
        if test.get("LogicType") == "BooleanValue":
            return str(test.get("Value")).lower() == "true"
        unknown = Unknown(
            references(test) | ({f"e://{operand}"} if "q://" not in operand else set())
        )
        if not (found := LOCATOR.fullmatch(operand)) or references(test.get("RightOperand")):
            return unknown
        id, what, *path = filter(None, found.groups())
        holds: Condition = unknown
        if how in ("Selected", "NotSelected") and what == "SelectableChoice" and path:
            holds = Answered("/".join([id, *path[:-1]]), lambda text: path[-1] in text.split())
        elif how in ("Displayed", "NotDisplayed") and what == "QuestionDisplayed":
            holds = self._shown.get(id, unknown)
        elif what in ("ChoiceTextEntryValue", "ChoiceNumericEntryValue", "SelectedChoicesCount"):
            asked = self._questions.get(id, {}).get("QuestionType")
            counted, value = what == "SelectedChoicesCount", as_number(test.get("RightOperand"))
            read = (lambda text: len(text.split())) if counted else as_number
            if asked not in (("MC",) if counted else ("TE", "Slider")):
                return unknown
            if compare := _COMPARISONS.get(how):
                return Answered(
                    "/".join([id, *path]), lambda text: compare(read(text), value), value
                )
            if how in ("Empty", "NotEmpty"):
                holds = Answered("/".join([id, *path]), "".__eq__)
        return negation(holds) if how.startswith("Not") else holds
