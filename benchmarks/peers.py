"""Speed and error beside multi-freq-ldpy and pure-ldp: `python -m benchmarks.peers`.

Each library gets its input in the form that suits it, and is warmed up first. In the timings ours
draws from the system's cryptographic generator; neither peer does. The errors are seeded, and all
estimators of subset reports are scored on the same reports.
"""

import math
import timeit
from collections.abc import Callable

import numpy as np
from multi_freq_ldpy.pure_frequency_oracles import GRR, SS
from pure_ldp.frequency_oracles import DEClient, DEServer

from client import Coins, Die
from collector.cli.common import emit
from estimator import estimate
from estimator.collected import cell_shares
from estimator.inference.share import Floats
from estimator.output.rows import Row

OPTIONS, PEOPLE, RUNS = 32, 2000, 200
RANKS = np.arange(1, OPTIONS + 1)
TRUTHS = {
    "Zipf(1)": 1 / RANKS,
    "flat": np.ones(OPTIONS),
    "one option has 90%": np.where(RANKS == 1, 9.0 * (OPTIONS - 1), 1),
    "only three options": np.where(RANKS <= 3, 1 / RANKS, 0),
}


def seconds(job: Callable[[], object], repeat: int) -> float:
    """The best of several runs, the first of which also warms up."""
    return min(timeit.repeat(job, number=1, repeat=repeat))


def speed_row(job: str, ours: float, peers: dict[str, float], target: int) -> Row:
    peer = min(peers, key=peers.__getitem__)
    times = peers[peer] / ours
    row = {"job": job, "ours_s": ours, "fastest_peer": peer, "peer_s": peers[peer]}
    return row | {"times": f"{times:.1f}", "target": target, "met": times >= target}


def yes_no_speed(random: np.random.Generator) -> Row:
    truths, coins, epsilon = random.random(10**6) < 0.2, Coins(), math.log(4)
    numbers = truths.astype(int).tolist()

    def multi_freq() -> object:
        return GRR.GRR_Aggregator_MI([GRR.GRR_Client(x, 2, epsilon) for x in numbers], 2, epsilon)

    def pure() -> object:
        client, server = DEClient(epsilon, 2, int), DEServer(epsilon, 2, int)
        for x in numbers:
            server.aggregate(client.privatise(x))
        return server.estimate(1, suppress_warnings=True)

    ours = seconds(lambda: estimate(coins.randomize(truths), coins), 15)
    peers = {"multi-freq-ldpy": seconds(multi_freq, 4), "pure-ldp": seconds(pure, 4)}
    return speed_row("1,000,000 yes/no answers", ours, peers, 20)


def options_speed(random: np.random.Generator) -> Row:
    truths = random.choice(OPTIONS, 10**5, p=1 / RANKS / (1 / RANKS).sum())
    die, numbers = Die.within(1.0, options=OPTIONS), truths.tolist()

    def multi_freq() -> object:
        return SS.SS_Aggregator_MI([SS.SS_Client(x, OPTIONS, 1.0) for x in numbers], OPTIONS, 1.0)

    ours = seconds(lambda: cell_shares(die, die.randomize(truths).sum(axis=0), truths.size), 15)
    peers = {"multi-freq-ldpy": seconds(multi_freq, 4)}
    return speed_row("100,000 answers of 32 options", ours, peers, 10)


def error_row(name: str, epsilon: float, random: np.random.Generator) -> Row:
    """Mean squared error per option, beside both of multi-freq-ldpy's estimators."""
    true, die = TRUTHS[name] / TRUTHS[name].sum(), Die.within(epsilon, options=OPTIONS)
    assert die.size == round(OPTIONS / (math.exp(epsilon) + 1)), "The peer uses another subset."
    estimates: list[list[Floats]] = []
    for _ in range(RUNS):
        marks = die.randomize(random.choice(OPTIONS, PEOPLE, p=true), random.bytes)
        subsets = np.nonzero(marks)[1].reshape(PEOPLE, -1).tolist()
        ours = cell_shares(die, marks.sum(axis=0), PEOPLE).estimate
        peers = (SS.SS_Aggregator_MI, SS.SS_Aggregator_IBU)
        estimates.append([ours, *(peer(subsets, OPTIONS, epsilon) for peer in peers)])
    errors = ((np.array(estimates) - true) ** 2).mean(axis=(0, 2))
    row = {"truth": name, "epsilon": f"{epsilon:g}"}
    row |= {k: f"{e:.2e}" for k, e in zip(("ours", "peer_MI", "peer_IBU"), errors, strict=True)}
    ratio = errors[0] / errors[1:].min()
    return row | {"ours/best": f"{ratio:.2f}", "target": "<= 1", "met": bool(ratio <= 1)}


def main() -> None:
    random = np.random.default_rng(1)
    emit([yes_no_speed(random), options_speed(random)], "table")
    print(f"\nMean squared error per option: {OPTIONS} options, n = {PEOPLE:,}, {RUNS} surveys")
    emit([error_row(name, epsilon, random) for name in TRUTHS for epsilon in (1.0, 2.0)], "table")


if __name__ == "__main__":
    main()
