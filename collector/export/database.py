"""A whole study as one SQLite file that explains itself."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec

from client.definition import to_definition
from client.errors import Refusal
from client.question import in_language
from collector.export.columns import entries
from collector.export.reports import Export
from collector.store import Store
from estimator.output.explanation import total_in_words
from estimator.output.result import Row

_MOST_COLUMNS = 2000  # SQLite's own limit.

_ABOUT = {
    "reports": "A row for each report, sorted, so that neither its place nor its rowid tells when "
    "it came. Protected answers went through the coins: their plain counts, percentages and facets "
    "are wrong.",
    "codebook": "What each column of reports holds. A true share is (the share of rows that name "
    "an answer - chance_if_false) / (chance_if_true - chance_if_false). Weight the rows first if "
    "the survey has a sampling plan.",
    "labels": "The words that respondents saw for each value of each column.",
    "surveys": "Each survey, arm or wave, with its sampling plan and its public definition, which "
    "holds its exact coins and every translation.",
}


def export_database(store: Store, id: str, path: str | Path, **options: Any) -> None:
    """Write the reports and their codebook to a new file, with the keywords of `export_lines`."""
    import sqlite_utils

    export = Export(store, id, **options)
    _check_columns(list(export.values))
    try:
        Path(path).touch(exist_ok=False)
    except FileExistsError:
        raise Refusal(f"{path} exists, and no database is replaced. Choose another name.") from None
    try:
        with closing(sqlite_utils.Database(path, execute_plugins=False)) as db:
            about = [{"name": name, "holds": text} for name, text in _ABOUT.items()]
            db.table("about").insert_all(about, pk="name")
            db.table("surveys").insert_all(_surveys(export), pk="id")
            of_survey: Any = {"foreign_keys": [("survey", "surveys", "id")]}
            db.table("codebook").insert_all(entries(export.selection), **of_survey)
            db.table("labels").insert_all(_labels(export), **of_survey)
            db.table("reports").create(dict.fromkeys(export.values, str))
            slots = ", ".join("?" * len(export.values))
            with db.conn:  # In one transaction, which is many times faster than insert_all.
                db.conn.executemany(f"INSERT INTO reports VALUES ({slots})", _reports(export))
    except BaseException:
        Path(path).unlink()
        raise


def _check_columns(names: list[str]) -> None:
    if len(names) > _MOST_COLUMNS:
        raise Refusal(f"SQLite holds {_MOST_COLUMNS:,} columns, not {len(names):,}. Export CSV.")
    seen: dict[bytes, str] = {}
    for name in names:
        if (other := seen.setdefault(name.encode().lower(), name)) != name:
            raise Refusal(f"SQLite cannot tell the column {name!r} from {other!r}. Export CSV.")


def _surveys(export: Export) -> Iterator[Row]:
    for stored in export.selection.surveys:
        survey, settings = stored.survey, stored.settings
        yield {
            "id": survey.id,
            "title": in_language(survey.title, survey.language),
            "series": settings.series,
            "wave": settings.series and stored.wave,
            "experiment": settings.experiment,
            "epsilon": survey.epsilon,
            "privacy": total_in_words(survey),
            "design": survey.design,
            "sampling": settings.sampling and msgspec.json.encode(settings.sampling).decode(),
            "definition": msgspec.json.encode(to_definition(survey)).decode(),
        }


def _labels(export: Export) -> Iterator[Row]:
    for stored, columns in zip(export.selection.surveys, export.columns, strict=True):
        for column in columns:
            for value, label in column.labels.items():
                yield {
                    "survey": stored.survey.id,
                    "name": column.name,
                    "value": value,
                    "label": label,
                }


def _reports(export: Export) -> Iterator[list[str | None]]:
    cells = [[value or None for value in values] for values in export.values.values()]
    for rows, counts in export.distinct(cells, 1000):
        for row, count in zip(rows, counts.tolist(), strict=True):
            for _ in range(count):
                yield row
