"""How often the 95% intervals of a series hold the truth: `python -m benchmarks.trend_coverage`."""

import sys
from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.model_studies import COINS, Outcomes, covers, summary
from client import parse_survey
from estimator import Responses, Result, Waves, analyse, trend
from estimator.data.tally import Tally

SCALE = parse_survey(
    'id = "s"\ntitle = "S"\n[[questions]]\nid = "q"\ntext = "?"\ntype = "scale"\nmin = 0\nmax = 4'
).survey
YEARS = np.array([2027, 2028, 2030])


def judged(result: Result, truths: Sequence[float]) -> Outcomes:
    yield "change", covers(result["2028 minus 2027"], truths[1] - truths[0])
    yield "trend", covers(result["per year"], np.polyfit(YEARS, truths, 1)[0])


def people(random: np.random.Generator, n: int, shares: Sequence[float], raked: bool) -> Outcomes:
    """Where the sample is raked, men differ by 20 points and ever fewer of them answer."""
    wave = np.repeat(np.arange(3), n)
    male = random.random(wave.size) < 0.4 - 0.1 * wave
    true = random.random(wave.size) < np.array(shares)[wave] + raked * 0.2 * (male - 0.5)
    data = pd.DataFrame({"y": COINS.randomize(true, random.bytes), "sex": np.where(male, "m", "f")})
    margins = {"sex": {"f": 1, "m": 1}} if raked else None
    return judged(trend("y", COINS, data=data, wave=YEARS[wave], rake=margins), shares)


def villages(random: np.random.Generator, count: int, kept: int) -> Outcomes:
    """25 people in each. A wave keeps some of the last one's villages, which drift a little."""
    shares, wave = np.array([0.4, 0.35, 0.33]), np.repeat(np.arange(3), count * 25)
    village = np.tile(np.repeat(np.arange(count), 25), 3) + wave * (count - kept)
    own, drift = (random.uniform(-most, most, (3, 3 * count)) for most in (0.25, 0.06))
    true = random.random(wave.size) < shares[wave] + own[0, village] + drift[wave, village]
    said = COINS.randomize(true, random.bytes)
    return judged(trend(said, COINS, wave=YEARS[wave], clusters=village), list(shares))


def means(random: np.random.Generator, n: int) -> Outcomes:
    truths, waves = [1.2, 1.6, 1.7], {}
    for year, mean in zip(YEARS, truths, strict=True):
        marks = SCALE.randomize({"q": random.binomial(4, mean / 4, n)}, random.bytes)
        waves[str(year)] = Responses.from_tallies(SCALE, [Tally({}, n, marks.sum(axis=0))])
    result = analyse(Waves(waves))
    return judged(result.with_rows(row for row in result if row.option == "mean"), truths)


CASES = {
    "100 people a wave": partial(people, n=100, shares=[0.3, 0.2, 0.25], raked=False),
    "1,000 people a wave": partial(people, n=1000, shares=[0.3, 0.2, 0.25], raked=False),
    "1,000, at shares of 1 to 3%": partial(people, n=1000, shares=[0.01, 0.03, 0.02], raked=False),
    "1,000, raked": partial(people, n=1000, shares=[0.3, 0.2, 0.25], raked=True),
    "40 villages, the same each time": partial(villages, count=40, kept=40),
    "40 villages, half of them new": partial(villages, count=40, kept=20),
    "40 villages, all new": partial(villages, count=40, kept=0),
    "10 villages, the same each time": partial(villages, count=10, kept=10),
    "the mean of a scale of 5, from 300": partial(means, n=300),
}

if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 1000
    for case, trial in CASES.items():  # With no name, every case has the same seeds.
        print(f"{case}: {'; '.join(summary('', trial, runs))}")
