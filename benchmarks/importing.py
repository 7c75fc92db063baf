"""How much of real questionnaires is imported: `python -m benchmarks.importing FOLDER`.

The folder holds .qsf files and XLSForms, none of which is in this repository. Simulated people
then answer each source and its survey file, and must be asked the same questions.
"""

import random
import sys
from collections import Counter
from pathlib import Path

from client import Refusal, parse_survey
from collector.importing import ENDINGS, import_form, read_form
from collector.importing.form import All, Answered, names_in, parts_of
from tests.source_forms import asked

PEOPLE = 200


def holds(condition, answers, known, draw):
    """As the source's own program decides. What cannot be evaluated is a toss-up."""
    if isinstance(condition, bool):
        return condition
    if condition not in known:
        if isinstance(condition, All):
            parts = (holds(part, answers, known, draw) for part in condition.parts)
            known[condition] = all(parts) != condition.negated
        elif isinstance(condition, Answered) and condition.name in answers:
            known[condition] = condition.test(answers[condition.name])
        else:
            known[condition] = draw.random() < 0.5
    return known[condition]


def within(band, draw):
    ends = [round(float(end)) for end in band.split(" to ")]
    return str(draw.randint(ends[0], ends[-1]))


def wrongly_asked(form, survey, wider, draw):
    """The questions that some person is wrongly asked or not asked, beyond what the notes say."""
    questions, wrong = {each.id: each for each in survey.asked}, set()
    for _ in range(PEOPLE):
        theirs, ours, known, shown = {}, {}, {}, set()
        for entry in (each for each in form.questions if each.id in questions):
            question, picked = questions[entry.id], []
            keys = [option.key for option in entry.options] or question.choices
            ids = question.choices
            if question.type == "yes_no":
                first = entry.options[0]
                yes = "yes" in {first.name.lower(), *map(str.lower, first.text.values())}
                ids = ids if yes else ids[::-1]
            if holds(entry.shown, theirs, known, draw):
                shown.add(entry.id)
                skipped = question.optional and not entry.required and draw.random() < 0.1
                free = [at for at, option in enumerate(entry.options) if not option.exclusive]
                picked = [] if skipped else [draw.randrange(len(ids))]
                if entry.kind == "checklist" and {*picked} & {*free}:
                    picked = sorted({*picked, *draw.choices(free, k=2)})
            if entry.kind == "number" and question.type == "choice":
                keys = [within(band, draw) for band in keys]
            theirs[entry.keys[0]] = " ".join(keys[at] for at in picked)
            ours[entry.id] = [ids[at] for at in picked]
        here = set(asked(survey, ours))
        wrong |= (shown - here) | (here - shown - wider)
    return wrong


def measure(path):
    form = read_form(path)
    used = set().union(*(entry.uses | names_in(entry.shown) for entry in form.entries))
    secret = next((q for q in form.questions if not used & {*q.keys}), form.questions[-1])
    imported = import_form(form, [secret.id])
    fates = {
        id: note.partition(". ")[2].partition(" ")[2]
        for note in imported.notes
        if note.startswith("Left out") or "cannot keep" in note
        for id in note.partition(": ")[2].partition(". ")[0].split(", ")
    }
    ids, counts = {*imported.protected, *imported.direct}, Counter(files=1)
    keys = {key for entry in form.questions if entry.id in ids for key in entry.keys}
    # A repeated question counts once. "Add another?" and conditions on it alone do not count.
    gates = (each for each in form.questions if each.copy_of and each.options)
    added = {each.name for each in gates if each.options[0].text == {"en": "yes"}}
    sources = {e.copy_of or e: e for e in reversed(form.entries) if e.name not in added}
    for entry in sources.values():
        fate = fates.get(entry.id or entry.copy_of or entry.name, "")
        if (entry.closed or "another file" in fate) and "nobody" not in fate:
            counts.update(["closed", "imported" if entry.id in ids else f"left out: {fate}"])
        own = [part for part in parts_of(entry.shown) if not set() < names_in(part) <= added]
        if entry.id in ids and own:
            kinds = ["conditions"] + ["on imported questions"] * (names_in(entry.shown) <= keys)
            counts.update(kinds + [f"{kind}, kept" for kind in kinds if not fate])
    survey = parse_survey(imported.source).survey
    wrong = wrongly_asked(form, survey, ids & {*fates}, random.Random(1))
    print(f"{path.name}: {counts['imported']} of {counts['closed']}", *sorted(wrong))
    counts["wrongly asked"] = len(wrong)
    return counts


def main(folder):
    totals = {"Qualtrics": Counter(), "XLSForm": Counter()}
    for path in sorted(each for each in Path(folder).rglob("*") if each.suffix in ENDINGS):
        try:
            totals["Qualtrics" if path.suffix == ".qsf" else "XLSForm"].update(measure(path))
        except Refusal as refusal:
            print(refusal)
    for kind, counts in totals.items():
        print(
            f"\n{kind}",
            *(f"{count:6,}  {name}" for name, count in sorted(counts.items())),
            sep="\n",
        )


if __name__ == "__main__":
    main(sys.argv[1]) if sys.argv[1:] else print("Name a folder of questionnaires to measure.")
