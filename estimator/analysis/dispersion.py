"""Groups that differ so much that, if they were sampled, a simple interval is far too narrow."""

import numpy as np
from scipy import special

from estimator.analysis.pooling import Pooled
from estimator.data.factor import Factor
from estimator.data.responses import Responses

_MANY = 10
_FEWEST_REPORTS = 5  # In one group, for the chi-squared approximation.
_FALSE_ALARM = 0.001
_FAR = 1.5


def overdispersion(responses: Responses, groups: Factor) -> float | None:
    """How many times the variance of chance lies between many groups, if that is far above 1.

    It is Pearson's chi-squared over its degrees of freedom, for the share where that is largest.
    """
    if len(groups.labels) < _MANY:
        return None
    found = []
    for answers in responses.answers:
        pooled = Pooled(answers, responses.having(answers), groups)
        large = pooled.n >= _FEWEST_REPORTS
        if answers.varies or (count := np.count_nonzero(large)) < _MANY:
            continue
        n, counts = pooled.n[large, None], pooled.counts[large]
        rate = counts.sum(axis=0) / n.sum()
        squares = np.sum((counts - n * rate) ** 2 / n, axis=0)
        # The reports of a very rare cell are too lumpy for the approximation.
        statistics = squares / np.maximum(rate * (1 - rate), 1 / n.mean())
        found += [(each / (count - 1), special.chdtrc(count - 1, each)) for each in statistics]
    far = [ratio for ratio, p in found if ratio >= _FAR and p * len(found) < _FALSE_ALARM]
    return float(max(far)) if far else None
