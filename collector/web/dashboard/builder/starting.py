"""What a new survey starts from: nothing, or an example."""

from functools import cache
from pathlib import Path

import collector
from client.surveyfile.editing import rewritten
from client.surveyfile.toml import parse, read_text
from collector.store import NotFound

BLANK = 'id = ""\ntitle = ""\nbudget = 3\n\n[[questions]]\nid = "q1"\ntext = ""\n'

EXAMPLES = {
    "exams": "Three short questions",
    "integrity": "A long study with two secrets",
    "screening": "A screening scale, sent as one score",
    "every-type": "Every type of question, in two languages",
}


@cache
def example(name: str) -> str:
    """A wheel has the repository's examples inside the package, and a checkout beside it."""
    if name not in EXAMPLES:
        raise NotFound("There is no such example.")
    package = Path(collector.__path__[0])
    folder = package if (package / "examples").is_dir() else package.parent
    source = read_text(folder / "examples" / f"{name}.toml")
    return rewritten(source, parse(source) | {"id": ""})
