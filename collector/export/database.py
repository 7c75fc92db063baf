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
from collector.export.responses import HOW_TO_ESTIMATE, Export
from estimator.output.explanation import total_in_words
from estimator.output.result import Row

_MOST_COLUMNS = 2000  # SQLite's own limit.

_ABOUT = {
    "reports": "A row for each response, sorted, so that neither its place nor its rowid tells "
    "when it came.",
    "codebook": f"What each column of the table `reports` holds. {HOW_TO_ESTIMATE}",
    "labels": "The words that respondents saw for each value of each column.",
    "surveys": "Each survey, arm or wave, with its sampling plan and its public definition, which "
    "holds its exact coins and every translation.",
}


def write_database(export: Export, path: Path) -> None:
    import sqlite_utils

    _check_columns(list(export.values))
    with closing(sqlite_utils.Database(path, execute_plugins=False)) as db:
        texts = _ABOUT | {"reports": f"{_ABOUT['reports']} {export.warning}"}
        about = [{"name": name, "holds": text} for name, text in texts.items()]
        db.table("about").insert_all(about, pk="name")
        db.table("surveys").insert_all(_surveys(export), pk="id")
        of_survey: Any = {"foreign_keys": [("survey", "surveys", "id")]}
        db.table("codebook").insert_all(entries(export.selection), **of_survey)
        db.table("labels").insert_all(export.labels(), **of_survey)
        db.table("reports").create(dict.fromkeys(export.values, str))
        slots = ", ".join("?" * len(export.values))
        cells = [[value or None for value in values] for values in export.values.values()]
        with db.conn:  # In one transaction, which is many times faster than insert_all.
            db.conn.executemany(f"INSERT INTO reports VALUES ({slots})", export.rows(cells))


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
            "epsilon": survey.stated_epsilon,
            "privacy": total_in_words(survey),
            "design": survey.design,
            "sampling": settings.sampling and msgspec.json.encode(settings.sampling).decode(),
            "definition": msgspec.json.encode(to_definition(survey)).decode(),
        }
