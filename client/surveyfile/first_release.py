"""Which coins of a survey file cannot be assumed for responses that carry no fingerprint.

Such responses are those of version 0.1.0. Written and default coins are the same as then. Fitted
coins change with the rest of the file, and the rules for fitting and linking have changed too.
"""

from collections.abc import Sequence

from client import limits
from client.mechanisms import LinkedCoins
from client.survey import Part
from client.surveyfile.allowance import Allowance

_NO_BUDGET = (
    "The file sets no budget, which was 10 in version 0.1.0, so its coins have changed. If that "
    "version collected them with this file, add `budget = 10` to it."
)
_FITTED = (
    "The file's coins are fitted, so they change with its questions and its budget. If it has not "
    "been changed, they are the ones that version 0.1.0 flipped."
)
_CHANGED = "Version 0.1.0 fitted and linked coins by other rules, even for this very file."


def uncertain_coins(
    built: Sequence[tuple[Allowance, Part]], budget: float | None, *, fitted: bool
) -> dict[str, str]:
    """For each question whose coins are uncertain, the reason."""
    shared = [allowance for allowance, _ in built if fitted and not allowance.written]
    found: dict[str, str] = {}
    for allowance, part in built:
        same = _as_first_linked(allowance, part)
        if not fitted or allowance.written:
            reason = None if same else _CHANGED
        elif budget is None:
            reason = _NO_BUDGET
        else:
            reason = _FITTED if same and len(shared) == 1 and _yes_no(allowance) else _CHANGED
        if reason:
            found |= dict.fromkeys(part.places, reason)
    return found


def _yes_no(allowance: Allowance) -> bool:
    return all(entry.type == "yes_no" for entry in allowance.entries)


def _as_first_linked(allowance: Allowance, part: Part) -> bool:
    """Version 0.1.0 linked only yes/no answers, with the coins that flip least."""
    if not allowance.linked:
        return True
    if allowance.answers > limits.BOXES or not (len(allowance.entries) == 1 or _yes_no(allowance)):
        return False
    each, total = min(allowance.epsilon, allowance.total), allowance.total
    return part.mechanism == LinkedCoins.within(each, total=total, answers=allowance.answers)
