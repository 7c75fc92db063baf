"""The mathematics of publishing from records that a researcher already holds.

Nothing here makes a release: `collector.releases.publish` does, and charges it to a budget.
"""

from typing import TYPE_CHECKING

from client.lazy import exports

if TYPE_CHECKING:
    from estimator.publishing.allocation import allocations as allocations
    from estimator.publishing.composition import cadence as cadence
    from estimator.publishing.disclosure import anonymity as anonymity
    from estimator.publishing.forecast import Forecast as Forecast
    from estimator.publishing.membership import membership_test as membership_test
    from estimator.publishing.plan import Plan as Plan
    from estimator.publishing.plan import load_plan as load_plan
    from estimator.publishing.plan import parse_plan as parse_plan
    from estimator.publishing.records import check_records as check_records

_HOMES = {
    "Forecast": "forecast",
    "Plan": "plan",
    "allocations": "allocation",
    "anonymity": "disclosure",
    "cadence": "composition",
    "check_records": "records",
    "load_plan": "plan",
    "membership_test": "membership",
    "parse_plan": "plan",
}

__all__ = list(_HOMES)
__getattr__ = exports(__name__, _HOMES)
