"""Surveys for questions that people are afraid to answer, by randomized response.

This is the one import for the whole library: every public name of `client`, `estimator` and
`collector`. Each loads when it is first used.
"""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any


def _check_not_hidden(package: str) -> None:
    """Our packages have common names, and Python looks in a script's own folder first."""
    spec = find_spec(package)
    ours = Path(__file__).parent.parent / package / "__init__.py"
    if spec and spec.origin and Path(spec.origin).resolve() != ours.resolve():
        raise ImportError(
            f"{spec.origin} hides twocoin's own package {package!r}. "
            "Rename it, or run Python from another folder."
        )


for _package in ("client", "estimator", "collector"):
    _check_not_hidden(_package)

# In their own packages, these two names belong to modules.
_HOMES = {"audit": "estimator.audit", "findings": "collector.findings"}
for _package in ("client", "estimator", "estimator.publishing", "collector"):
    _HOMES |= dict.fromkeys(import_module(_package).__all__, _package)

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'twocoin' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return list(__all__)
