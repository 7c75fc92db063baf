"""The mathematics of publishing from records that a researcher already holds.

Nothing here makes a release: `collector.releases.publish` does, and charges it to a budget.
"""

from typing import TYPE_CHECKING

from client.lazy import exports

if TYPE_CHECKING:
    from estimator.publishing.allocation import allocations
    from estimator.publishing.composition import cadence
    from estimator.publishing.disclosure import anonymity
    from estimator.publishing.forecast import Forecast
    from estimator.publishing.membership import membership_test
    from estimator.publishing.plan import Plan, load_plan, parse_plan
    from estimator.publishing.records import check_records

__all__ = [
    "Forecast",
    "Plan",
    "allocations",
    "anonymity",
    "cadence",
    "check_records",
    "load_plan",
    "membership_test",
    "parse_plan",
]

__getattr__ = exports(
    __name__,
    {
        "Forecast": "forecast",
        "Plan": "plan",
        "allocations": "allocation",
        "anonymity": "disclosure",
        "cadence": "composition",
        "check_records": "records",
        "load_plan": "plan",
        "membership_test": "membership",
        "parse_plan": "plan",
    },
)
