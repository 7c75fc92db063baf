"""Reading a questionnaire in any format, and checking its questions against twocoin's limits."""

from pathlib import Path

from client import limits
from client.errors import Refusal
from collector.importing.form import Entry, Form
from collector.importing.naming import Names, slug

ENDINGS = (".qsf", ".xlsx", ".xlsm", ".xls", ".ods")
MOST_BYTES = 20_000_000


def read_form(path: str | Path) -> Form:
    """Read a Qualtrics survey file or an XLSForm, for `import_form` to write.

    Parameters
    ----------
    path
        A `.qsf` file, or an XLSForm's workbook.

    Returns
    -------
    Form
        Its `title`, its default `language` and its `questions`. Each of those has an `id`, and
        the form's `wording(question)` gives its text.
    """
    from collector.importing.qualtrics import read_qualtrics
    from collector.importing.xlsform import read_xlsform
    from estimator.files.table import reading

    with reading(path := Path(path)):
        if path.suffix.lower() not in ENDINGS:
            raise Refusal(
                "A questionnaire is a Qualtrics .qsf file, or an XLSForm in .xlsx or .xls."
            )
        if path.stat().st_size > MOST_BYTES:
            raise Refusal(f"The file is over the limit of {MOST_BYTES // 10**6} MB.")
        form = read_qualtrics(path) if path.suffix.lower() == ".qsf" else read_xlsform(path)
        for entry in form.questions:
            if entry.kind in ("choice", "scale") and len(entry.options) == 1:
                entry.kind = "checklist"
                entry.changes.append("is a box to tick, as it has only one option")
            entry.left_out = _over_limits(entry)
        if not form.questions:
            raise Refusal("It has no question with a fixed set of answers.")
    _give_ids(form)
    return form


def _over_limits(entry: Entry) -> str:
    least, most = (1, limits.BOXES) if entry.kind == "checklist" else (2, limits.OPTIONS)
    if entry.kind == "number":
        low, high = entry.ends
        usable = -1e15 <= low < high <= 1e15 and entry.step <= high - low + 1e-9
        return "" if usable else "is a number with no range that twocoin can ask"
    if len(entry.options) > most:
        return f"has more than {most} options"
    return "has too few options" if len(entry.options) < least else ""


def _give_ids(form: Form) -> None:
    """The first question with an allowed name keeps it."""
    ids = Names()
    for entry in sorted(form.questions, key=lambda each: slug(each.name) != each.name):
        entry.id = ids.new(slug(entry.name) or "question")
    own = (each for each in form.questions if not each.copy_of)
    if renamed := [f"{q.name!r:.70} is {q.id}" for q in own if q.id != q.name]:
        form.notes.append(
            f"Renamed, as twocoin needs plain and distinct names: {', '.join(renamed)}."
        )
