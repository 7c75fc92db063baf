"""The sentences of a methods paragraph that describe a sampling plan."""

from collections.abc import Iterator, Mapping
from typing import Any

from client.errors import names
from estimator.data.sample import named_columns


def sampling_sentences(plan: Mapping[str, Any], who: str) -> Iterator[str]:
    """`plan` holds the keywords of `Sampling`, and `who` names the respondents."""
    if not plan:
        return
    ways = {"clusters": "in clusters", "strata": "within strata"}
    drawn = [f"{way}{_of(plan, key)}" for key, way in ways.items() if key in plan]
    if drawn:
        yield f"{who} were sampled {' '.join(drawn)}."
    if "weights" in plan:
        yield "Responses were given sampling weights."
    if isinstance(fpc := plan.get("fpc"), Mapping):
        yield "The strata were weighted to their known sizes."
        fpc = sum(fpc.values())
    if len(margins := plan.get("rake", ())) > 1:
        yield (
            f"The sample was raked to the known margins of {names(margins, most=len(margins))} "
            "(Deming and Stephan, 1940)."
        )
    elif margins or "post_strata" in plan:
        of = _of(plan, "rake", "post_strata")
        yield f"The sample was post-stratified to the known sizes{of}."
    if "trim" in plan:
        yield f"Weights were trimmed at {plan['trim']:g} times their mean."
    if fpc:
        yield (
            f"For shares and means, a finite-population correction for {fpc:,.0f} people was "
            "applied to the sampling variance, and not to that of the randomization."
        )
    yield (
        "Standard errors allow for this by linearisation (Binder, 1983). Intervals and tests take "
        "the jackknife, with adjusted degrees of freedom (Bell and McCaffrey, 2002), and those of "
        "shares come from the effective sample size (Korn and Graubard, 1998)."
    )


def _of(plan: Mapping[str, Any], *keys: str) -> str:
    columns = named_columns(plan, *keys)
    return f" of {names(columns)}" if columns else ""
