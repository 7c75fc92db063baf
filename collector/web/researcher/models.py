"""A model that a request chooses from lists, for the API, the dashboard and the report."""

from client.errors import Refusal
from collector.findings import StoredRequest
from collector.models import ModelRequest, regress_stored
from collector.web.http import current_store
from collector.web.researcher.inputs import query
from estimator.output.result import Result


def fitted(id: str, *, in_report: bool = False) -> tuple[str, Result]:
    """The model in the query, written as a formula for people to read, and its table.

    In a report, `anytime` is for the shares beside the model.
    """
    store, chosen, asked = current_store(), query(ModelRequest), query(StoredRequest)
    for name in (
        "arms",
        "waves",
        "population",
        "rake",
        "trim",
        *(() if in_report else ["anytime"]),
    ):
        if getattr(asked, name):
            problem = f"A model is of one survey under its declared plan, and takes no {name}."
            raise Refusal(problem, field=name)
    formula = chosen.formula(store.surveys.get(id).survey)
    return str(formula), regress_stored(
        store,
        id,
        formula,
        show=chosen.show,
        penalty=chosen.penalty,
        level=asked.level,
        busy=asked.busy,
    )
