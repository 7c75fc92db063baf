from client import *  # noqa: F403
from collector import *  # noqa: F403
from collector.findings import findings as findings
from estimator import *  # noqa: F403
from estimator.audit import audit as audit
from estimator.publishing import *  # noqa: F403
