"""False positives of the tests between labels, the gain from pooling, and intervals in clusters.

Run `python -m benchmarks.between_labels`.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from collector.cli.common import emit
from estimator import Responses, analyse
from estimator.data.factor import Factor
from estimator.output.rows import Row
from tests.fieldwork import patterns, survey_of

RUNS = 1000

Random = np.random.Generator
_SCALE = 'type = "scale"\nmin = 1\nmax = 3'
_SURVEY = survey_of(x="", y="", mood=_SCALE, open="direct = true")
_GATED = survey_of(x="", y="", then='show_if = { x = "yes" }')


def simulated(random: Random, shares: Any, labels: Any, survey: Any = _SURVEY) -> Responses:
    """Each person has each trait with their own share. The labels are the group `g`."""
    x, y, direct = random.random((3, labels.size)) < shares
    truths = {"x": x, "y": y, "mood": random.binomial(2, shares), "open": 1 - direct}
    truths["then"] = random.random(labels.size) < 0.4
    marks = survey.randomize(survey.resolve(truths), random.bytes)
    found = Responses.from_patterns(survey, [patterns(marks)])
    found.sample.factors = {"g": Factor([str(k) for k in range(labels.max() + 1)], labels)}
    return Responses(found.answers, found.sample)


def clustered(random: Random, count: int, share: float) -> tuple[Any, Any]:
    """Each person's cluster and share. The log of a cluster's size has an sd of 0.9."""
    sizes = np.ceil(random.lognormal(np.log(60), 0.9, count)).astype(int)
    clusters = np.repeat(np.arange(count), sizes)
    return clusters, random.beta(9 * share, 9 * (1 - share), count)[clusters]


def false_positives() -> Iterator[Row]:
    for name, labels, size, share in (
        ("40 labels of 8, a 3% trait", 40, 8, 0.03),
        ("40 labels of 75, a 20% trait", 40, 75, 0.2),
        ("3 labels of 7 unequal clusters", 3, 0, 0.2),
    ):
        random, found = np.random.default_rng(labels + size), defaultdict(list)
        for _ in range(RUNS):
            if size:
                responses = simulated(
                    random, np.full(labels * size, share), np.arange(labels * size) % labels
                )
            else:
                clusters, shares = clustered(random, 21, share)
                responses = simulated(random, shares, clusters % labels).with_plan(
                    clusters=clusters
                )
            least: dict[tuple[str, str], list[float]] = defaultdict(list)
            for row in analyse(responses, by="g", test=True, against_rest=True):
                if row.p is not None and (row.question, row.option) in _TESTED:
                    least[_TESTED[row.question, row.option], row.kind].append(row.p)
            for key, own in least.items():
                found[key].append(min(own) * len(own) < 0.05)
        for figure in _TESTED.values():
            rates = {k: f"{np.mean(found[figure, kind]):.1%}" for k, kind in _KINDS.items()}
            yield {"case": name, "figure": figure} | rates


_TESTED = {
    ("x", "yes"): "protected share",
    ("mood", "mean"): "mean",
    ("open", "yes"): "direct share",
}
_KINDS = {"omnibus": "test", "any label, corrected": "difference"}


def pooling() -> Iterator[Row]:
    for labels, size, spread in (40, 25, 0.05), (40, 75, 0.05), (40, 75, 0.1), (6, 75, 0.1):
        random, errors, held = np.random.default_rng(size), [], []
        codes = np.arange(labels * size) % labels
        for _ in range(RUNS):
            shares = np.clip(random.normal(0.2, spread, labels), 0, 1)
            responses = simulated(random, shares[codes], codes)
            rows = analyse(Responses(responses.answers[:1], responses.sample), by="g", pooled=True)
            for row, share in zip(rows, shares, strict=True):
                errors.append([row.pooled - share, row.estimate - share])
                held.append(row.pooled_low <= share <= row.pooled_high)
        pooled, plain = np.sqrt(np.mean(np.square(errors), axis=0))
        case = {"case": f"{labels} labels of {size}, sd {spread}"}
        yield case | {
            "error against plain": f"{pooled / plain:.2f}",
            "covers": f"{np.mean(held):.1%}",
        }


def in_clusters() -> Iterator[Row]:
    for share in 0.03, 0.2:
        random, held = np.random.default_rng(1), defaultdict(list)
        both = share * (9 * share + 1) / 10
        for _ in range(RUNS):
            clusters, shares = clustered(random, 20, share)
            responses = simulated(random, shares, clusters, _GATED).with_plan(clusters=clusters)
            for name, row, truth in (
                ("any of two", analyse(responses, any_of=["x", "y"])[0], 2 * share - both),
                ("a follow-up", analyse(responses)["then"], 0.4),
                ("a cross-table", analyse(responses, by="x")[0], both / share),
            ):
                held[name].append(row.low <= truth <= row.high)
        yield {"20 unequal clusters": f"{share:.0%} traits"} | {
            k: f"{np.mean(v):.1%}" for k, v in held.items()
        }


def main() -> None:
    print(f"In {RUNS:,} surveys each")
    for table in false_positives, pooling, in_clusters:
        emit(list(table()), "table")


if __name__ == "__main__":
    main()
