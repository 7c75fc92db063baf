"""A replication package: the data, our figures, and an R script that checks one by the other."""

from collections.abc import Iterator
from importlib import metadata, resources
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from client.errors import no_options, worded
from client.question import in_language
from client.surveyfile.editing import rewritten
from client.surveyfile.stored_coins import exact_source
from client.surveyfile.toml import parse
from collector.export.columns import ExportColumn, entries
from collector.export.lines import lines_of
from collector.export.responses import HOW_TO_ESTIMATE, Export
from collector.screening import Screening
from collector.store import StoredSurvey
from estimator.analysis.dispatch import answer
from estimator.analysis.request import Request
from estimator.output.rows import Row, to_csv

_README = """\
{title}
Replication package

{warning}

To check the figures, run this in the unpacked folder. It needs R, and no packages:

    Rscript check.R

responses.csv  A row for each response, sorted so that their order of arrival is lost.
codebook.csv   What each column holds, with the two chances of its coins.
sampling.csv   The clusters, strata and population sizes, if the survey declared any.
results.csv    twocoin's figures. `unbiased` may lie outside 0 to 1, and `estimate` never does.
check.R        Recomputes `unbiased` and `se` for each row of results.csv that names a `column`:
               the shares of the questions that everyone was asked.
CITATION.txt   How to cite the data and the software.
{files}  The questions and their exact coins, without any completion code.

{how}

Groups and direct answers have no noise. Whoever recognises a person by them sees that person's
whole row, in which only the protected answers went through the coins.

Notes on the figures
{notes}
"""
_CITATION = """\
The data (add your names, the year and where it is kept):

    AUTHORS (YEAR). {title} [Data set]. REPOSITORY.

The software:

    twocoin (version {version}) [Computer software].

The method:

    Warner, S. L. (1965). Randomized response: a survey technique for eliminating evasive answer
    bias. Journal of the American Statistical Association, 60, 63–69.
"""
_PRIVATE = ("completion_code", "completion_url")


def write_package(export: Export, path: Path) -> None:
    """The figures come from the same reading as the data, so they agree while a survey is open."""
    surveys, rows, notes = export.selection.surveys, list[Row](), list[str]()
    for screening, columns in zip(export.screenings, export.columns, strict=True):
        rows += _results(screening, columns, notes)
    title = in_language(surveys[0].survey.title, surveys[0].survey.language)
    named = {f"{each.survey.id}.toml" if surveys[1:] else "survey.toml": each for each in surveys}
    about = {"title": title, "warning": export.warning, "how": HOW_TO_ESTIMATE}
    plans = [row for stored in surveys for row in _sampling(stored)]
    texts = {
        "README.txt": _README.format(
            files=", ".join(named).ljust(13), notes="\n".join(notes), **about
        ),
        "CITATION.txt": _CITATION.format(title=title, version=metadata.version("twocoin")),
        "codebook.csv": to_csv(entries(export.selection)),
        "sampling.csv": to_csv(plans, ["survey", "role", "column", "label", "size"]),
        "results.csv": to_csv(rows),
        "check.R": resources.files(__package__).joinpath("check.R").read_text("utf-8"),
        **{name: _public_source(stored) for name, stored in named.items()},
    }
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for name, text in texts.items():
            archive.writestr(name, text)
        with archive.open("responses.csv", "w", force_zip64=True) as file:
            file.writelines(piece.encode() for piece in lines_of(export, "csv"))


def _results(screening: Screening, columns: list[ExportColumn], notes: list[str]) -> list[Row]:
    """Its figures. A plain share names the `column` and the `value` whose rows it counts."""
    survey = screening.stored.survey
    result = answer(screening.responses(), Request())
    screening.qualify(result)
    remarks = [*result.warnings, *result.remarks()]
    notes += (f"- {survey.id}: {worded(remark, no_options)}" for remark in remarks)
    counted = {
        (question.id, column.option or value): {"column": column.name, "value": value}
        for column in columns
        if (question := column.question) and not question.show_if
        for value in (["yes"] if column.option else column.labels)
    }
    none = {"column": None, "value": None}
    return [
        {"survey": survey.id, **row}
        | (none if row["unbiased"] is None else counted.get((row["question"], row["option"]), none))
        for row in result.rows
    ]


def _sampling(stored: StoredSurvey) -> Iterator[Row]:
    plan = stored.settings.sampling
    if plan is None:
        return
    fpc = plan.fpc if isinstance(plan.fpc, dict) else {None: plan.fpc}
    parts = [
        ("cluster", plan.cluster, None, None),
        ("strata", plan.strata, None, None),
        ("trim", None, None, plan.trim),
        *(("fpc", label and plan.strata, label, size) for label, size in fpc.items()),
        *(
            ("population", name, label, size)
            for name, sizes in plan.population.items()
            for label, size in sizes.items()
        ),
    ]
    for role, column, label, size in parts:
        if column or size:
            row = {"role": role, "column": column, "label": label, "size": size}
            yield {"survey": stored.survey.id, **row}


def _public_source(stored: StoredSurvey) -> str:
    source = exact_source(stored.file)
    return rewritten(source, {k: v for k, v in parse(source).items() if k not in _PRIVATE})
