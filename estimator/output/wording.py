"""What readers call the questions, answers and groups that results name by their ids."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from client.question import NOT_ASKED, SKIP, Question, in_language
from client.survey import Survey
from estimator.data.keys import AnswerRef, AnyOfName, Contrast, Crossed, Label, Subgroup, columns_in
from estimator.output.rows import Row

_NO_ANSWER = {SKIP: "preferred not to say", NOT_ASKED: "were not asked"}
_FACTOR = re.compile(r"([\w.-]+)(?:\[(?:T\.)?(.*?)\]|=([^=]*))?(?::|$)")
"""One factor of a model's term, as in site[T.south]:age, or a prediction's site=south."""


@dataclass(frozen=True)
class Column:
    """A group, or the `question` that splits a result. `labels` are the words for its subgroups.

    A question's labels complete "those who...". If it is `noisy`, nobody knows who has which.
    """

    wording: str
    labels: dict[str, str]
    question: str | None = None
    noisy: bool = False


@dataclass(frozen=True)
class Wording:
    """The words of `surveys`, for a result that is split `by` some columns.

    Where the surveys differ, the first one's are used. What none of them names keeps its id.
    """

    surveys: Sequence[Survey] = ()
    by: str | None = None

    def asking(self, id: str | None) -> list[Survey]:
        return [survey for survey in self.surveys if id in survey.columns]

    def question(self, id: str | None) -> Question | None:
        return next((survey.question(str(id)) for survey in self.asking(id)), None)

    def title(self, id: str) -> str:
        """A question's wording."""
        if isinstance(id, AnyOfName):
            return f"Any of: {' · '.join(map(self.answer, id.parts))}"
        return next((survey.wording(id) for survey in self.asking(id)), id)

    def answer(self, ref: AnswerRef) -> str:
        title = self.title(ref.question)
        return f"“{self.option(ref.question, ref.option)}”: {title:.200}" if ref.option else title

    def option(self, id: str | None, option: str) -> str:
        if isinstance(id, AnyOfName):
            return "At least one"
        return self._options.get(id or "", {}).get(option, option)

    def column(self, name: str) -> Column:
        for survey in self.surveys:
            if text := survey.group_text.get(name):
                labels = {
                    id: in_language(each, survey.language) for id, each in text.labels.items()
                }
                return Column(in_language(text.name, survey.language) or name, labels)
        ref = AnswerRef.parse(name)
        question = self.question(ref.question)
        return self._subgroups(question, ref.option) if question else Column(name, {})

    def label(self, name: str, label: str) -> str:
        """One label of a column, standing alone. A choice's is its option's own wording."""
        question = self.question(name)
        options = self._options[name] if question and question.type == "choice" else {}
        return options.get(label) or self.column(name).labels.get(label) or label

    def term(self, term: str) -> tuple[str, str]:
        """A model's term as its columns and their labels. One that is computed stays as written."""
        names, labels = [], []
        for name, level, value in _FACTOR.findall(term):
            ref = AnswerRef.parse(name)
            if self.asking(ref.question):
                names.append(self.answer(ref))
            elif any(name in survey.groups for survey in self.surveys):
                names.append(self.column(name).wording)
            else:
                return term, ""
            labels.append((level or value) and self.label(name, level or value))
        if _FACTOR.sub("", term):
            return term, ""
        return " × ".join(names), " × ".join(filter(None, labels))

    @cached_property
    def columns(self) -> list[Column]:
        return list(map(self.column, columns_in(self.by)))

    @property
    def breakdown(self) -> str:
        """What completes "by...", or nothing if the result is not split."""
        return " and ".join(
            f"{'true ' if each.noisy else ''}answer to “{each.wording}”"
            if each.question
            else each.wording
            for each in self.columns
        )

    @property
    def noisy(self) -> bool:
        """Whether the result is split by a protected answer."""
        return any(column.noisy for column in self.columns)

    def group(self, label: str, *, in_sentence: bool = False) -> str:
        """The words for a row's `group`."""
        if isinstance(label, Contrast):
            return " minus ".join(map(self.group, label.parts))
        parts = label.parts if isinstance(label, Crossed) else [label]
        if len(parts) != len(self.columns):
            return " · ".join(filter(None, self.term(label))) if "=" in label else label
        words = [
            ("those who " if in_sentence and column.question else "")
            + (column.labels.get(part) or part)
            for column, part in zip(self.columns, parts, strict=True)
        ]
        return str(Crossed(*words)) if len(words) > 1 else words[0]

    def name(self, subject: Any) -> str | None:
        """The `Naming` of a note's or a warning's subjects."""
        if isinstance(subject, AnswerRef):
            wording = self.column(subject.question).wording
            return self.answer(subject) if subject.option else f"“{wording}”"
        if isinstance(subject, Label):
            column, label = self.column(subject.column), subject.label
            words = column.labels.get(label) or label
            return f"those who {words}" if column.question else f"“{words}”"
        if isinstance(subject, Subgroup):
            return f"who {self.column(str(subject.by)).labels[subject.label]}"
        if isinstance(subject, AnyOfName):
            return f"“{self.title(subject)}”"
        said = self.group(subject, in_sentence=True) if isinstance(subject, str) else subject
        return None if said == subject else said

    def beside_ids(self, row: Row) -> Row:
        """The row with the wording of its question, option and group in three last columns."""
        id, option, group = map(row.get, ("question", "option", "group"))
        return row | {
            "question_text": id and self.title(id),
            "option_text": option and self.option(id, option),
            "group_text": group and self.group(group),
        }

    @cached_property
    def _options(self) -> dict[str, dict[str, str]]:
        found: dict[str, dict[str, str]] = {}
        for survey in self.surveys:
            for id in survey.columns:
                found[id] = survey.labels(id) | found.get(id, {})
        return found

    def _subgroups(self, question: Question, option: str | None) -> Column:
        kind, noisy = question.type, not question.direct
        verbs = {"checklist": "ticked", "number": "answered near" if noisy else "answered"}
        verb = verbs.get(kind, "answered")
        labels = {cell: f"{verb} “{text}”" for cell, text in self._options[question.id].items()}
        if kind == "yes_no":
            labels = {"yes": "answered yes", "no": "answered no"}
        elif option:
            rest = "did not tick it" if kind == "checklist" else "answered otherwise"
            labels = {"yes": labels.get(option, option), "no": rest}
        if noisy and question.show_if and (kind == "yes_no" or option):
            labels["no"] += " or were not asked"
        return Column(self.title(question.id), labels | _NO_ANSWER, question.id, noisy)
