"""The yearly privacy budgets: what each has paid for, and making, changing or removing one."""

from contextlib import suppress
from fractions import Fraction
from typing import Any

from flask import request
from werkzeug import Response

from client.errors import Refusal
from collector.store import Conflict, NotFound, Unavailable
from collector.store.ledger import today
from collector.web.dashboard import typed
from collector.web.dashboard.frame import blueprint, go, page, refused
from collector.web.http import current_store
from estimator.publishing.composition import amount, spelled


@blueprint.get("/budgets")
def budgets(status: int = 200, error: str | None = None) -> Response:
    found = current_store().ledger.all()
    return page("budgets", status, budgets=found, year=today().year, error=error, spelled=spelled)


@blueprint.post("/budgets")
def set_budget() -> Response:
    ledger, changing = current_store().ledger, request.form.get("changing")
    name = changing or request.form.get("name", "").strip()
    try:
        limits = _typed("epsilon"), _typed("delta")
        # The same limits again are the same form sent twice.
        taken = (each for each in ledger.all() if (each.epsilon, each.delta) != limits)
        if not changing and any(each.name == name for each in taken):
            raise Conflict(f"There already is a budget {name!r}. Change its limits instead.")
        ledger.set(name, *limits)
    except Refusal as refusal:
        return budgets(*refused(refusal))
    return go("budgets", done="saved")


@blueprint.post("/budgets/remove")
def remove_budget() -> Response:
    try:
        with suppress(NotFound):  # The form was sent twice.
            current_store().ledger.remove(request.form.get("name", ""))
    except Refusal as refusal:
        return budgets(*refused(refusal))
    return go("budgets", done="removed")


@blueprint.context_processor
def _offer_in_the_menu() -> dict[str, Any]:
    return {"has_budgets": _has_budgets}


def _has_budgets() -> bool:
    with suppress(Unavailable):  # The error page has the menu too.
        return bool(current_store().ledger.names())
    return False


def _typed(name: str) -> Fraction:
    text = request.form.get(name, "").strip() or "0"
    return amount(typed.number(text) if "," in text else text, name)
