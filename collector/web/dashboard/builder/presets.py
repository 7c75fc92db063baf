"""What a new survey or scale starts from: nothing, an example, or usual labels."""

from functools import cache
from pathlib import Path

import collector
from client.surveyfile.editing import Data, rewritten
from client.surveyfile.toml import parse, read_text
from collector.store import NotFound
from collector.web.dashboard.builder.option_fields import points

BLANK = 'id = ""\ntitle = ""\nbudget = 3\n\n[[questions]]\nid = "q1"\ntext = ""\n'

EXAMPLES = {
    "exams": "Three short questions",
    "integrity": "A long study with two secrets",
    "screening": "A screening scale, sent as one score",
    "every-type": "Every type of question, in two languages",
    "validation-protected": "A validation study: the protected arm",
    "validation-direct": "A validation study: the control arm",
}


def _bipolar(strong: str, low: str, high: str) -> list[str]:
    below = [f"{strong} {low}", low.capitalize(), f"Somewhat {low}"]
    above = [f"Somewhat {high}", high.capitalize(), f"{strong} {high}"]
    return [*below, f"Neither {high} nor {low}", *above]


LABEL_SETS = {
    "agreement": _bipolar("Strongly", "disagree", "agree"),
    "frequency": ["Never", "Rarely", "Occasionally", "Sometimes", "Often", "Usually", "Always"],
    "satisfaction": _bipolar("Very", "dissatisfied", "satisfied"),
    "likelihood": _bipolar("Very", "unlikely", "likely"),
}


def label_scale(scale: Data, name: str) -> None:
    """A scale of seven points gets all seven labels. Any other becomes one of five."""
    old, labels = points(scale), LABEL_SETS[name]
    if len(old) != len(labels):
        labels = [labels[place] for place in (0, 1, 3, 5, 6)]
    low = old[0] if old else 1
    named = {str(point): label for point, label in enumerate(labels, low)}
    scale |= {"min": low, "max": low + len(labels) - 1, "labels": named}


@cache
def example(name: str) -> str:
    """A wheel has the repository's examples inside the package, and a checkout beside it."""
    if name not in EXAMPLES:
        raise NotFound("There is no such example.")
    package = Path(collector.__path__[0])
    folder = package if (package / "examples").is_dir() else package.parent
    source = read_text(folder / "examples" / f"{name}.toml")
    return rewritten(source, parse(source) | {"id": ""})
