"""What a new survey starts from: nothing, an example, or a copy of another."""

from functools import cache
from pathlib import Path

import collector
from client.surveyfile.editing import rewritten
from client.surveyfile.keeping import exact_source
from client.surveyfile.toml import parse, read_text
from collector.store import NotFound, StoredSurvey

BLANK = 'id = ""\ntitle = ""\nbudget = 3\n\n[[questions]]\nid = "q1"\ntext = ""\n'

EXAMPLES = {
    "campus": "Three short questions",
    "integrity": "A long study with two secrets",
    "screening": "A screening scale, sent as one score",
    "every-type": "Every type of question, in two languages",
}

_NOT_COPIED = ("opens", "closes", "time_zone", "experiment")


@cache
def example(name: str) -> str:
    """A wheel has the repository's examples inside the package, and a checkout beside it."""
    if name not in EXAMPLES:
        raise NotFound("There is no such example.")
    package = Path(collector.__path__[0])
    folder = package if (package / "examples").is_dir() else package.parent
    return _unnamed(read_text(folder / "examples" / f"{name}.toml"))


def copy(stored: StoredSurvey) -> str:
    return _unnamed(exact_source(stored.file))


def _unnamed(source: str) -> str:
    data = {key: value for key, value in parse(source).items() if key not in _NOT_COPIED}
    return rewritten(source, data | {"id": ""})
