"""How a whole survey would perform, scored with the estimator that reads real results."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping

import numpy as np

from client.errors import check_type
from client.mechanisms import Channel
from client.question import SKIP
from client.survey import Survey
from client.surveyfile.reading import SurveyFile
from estimator.collected import cell_shares, mean_score, rates
from estimator.inference.share import Floats, Shares
from estimator.output.result import Result, Rows
from estimator.planning import binomial, follow_ups
from estimator.planning.checks import check_count
from estimator.planning.population import Assumption, Truth, assume
from estimator.planning.simulation import (
    CANDID,
    ERROR_PLOT,
    OnProgress,
    Reluctance,
    SamplingDistribution,
    Seed,
    check_run,
    score,
    score_terms,
)

Score = tuple[str, float, dict[str, float]]
"""An option, its truth, and how well it was estimated."""

_BLOCK = 2**16  # Counts drawn at once, which keeps memory flat however many runs there are.
_PEOPLE, _WHOLE_CELLS, _FEWEST_RUNS = 100_000, 5 * 10**7, 20  # For whole responses.


def default_runs(survey: Survey) -> int:
    """2,000, or fewer for long lists, whose cost is their options times the size of their sets."""
    channels = (survey.channel(question.id) for question in survey.questions if question.exclusive)
    return min(2_000, max(50, 20_000_000 // (1 + sum(each.cells * each.size for each in channels))))


def simulate_survey(
    file: SurveyFile,
    *,
    n: int,
    prevalence: float | None = None,
    assumed: Mapping[str, Assumption] | None = None,
    runs: int | None = None,
    level: float = 0.95,
    reluctance: Reluctance = CANDID,
    seed: Seed = None,
    progress: OnProgress | None = None,
) -> Result:
    """Simulate a whole survey many times, and score its estimates.

    A question's estimates read only its own counts, so these are drawn directly, linked or not.

    Parameters
    ----------
    file : SurveyFile
        What `load_survey` or `parse_survey` returns.
    n : int
        The respondents in each survey.
    prevalence : float, optional
        The true share of yes where a question assumes none. By default the file's, or 0.2.
    assumed : dict, optional
        By question, a true share, shares or mean in place of its key `assume`.
    runs : int, optional
        The number of surveys. By default 2,000, or fewer for long lists of options.
    level : float
        The confidence level of the intervals.
    reluctance : Reluctance
        The shares who say "no" whatever is true, on yes/no questions and checklists.
    seed : int or numpy.random.Generator, optional
        Gives the same figures every time.
    progress : callable, optional
        Called with the share of the work that is done.

    Returns
    -------
    Result
        A row for each row of the survey's results: the `assumed` truth, the estimate's `mean`,
        `bias` and `rmse`, and the interval's `coverage` and `width`.
    """
    check_type(file, SurveyFile, "file", "what load_survey or parse_survey returns")
    check_type(assumed, Mapping | None, "assumed", "a dict by question")
    runs = default_runs(file.survey) if runs is None else runs
    check_run(n, runs, level, reluctance)
    rng, rows, survey = np.random.default_rng(seed), Rows(), file.survey
    work, done = survey.cells * runs, 0

    def advance(counts: int) -> None:
        nonlocal done
        done += counts
        if progress:
            progress(done / work)

    for id in assumed or ():
        survey.channel(id)  # Refuses a score's item, which has no figures of its own.
    truths, notes = assume(file, prevalence, assumed), list(file.notes)
    if (plan := file.settings.sampling) and (plan.names or plan.fpc):
        notes.append("These are simple samples: the file's sampling plan is not simulated.")
    behind_gates: dict[str, list[Score]] = {}
    if any(question.show_if for question in survey.reported):
        fewer = min(runs, max(_FEWEST_RUNS, _WHOLE_CELLS // (n * (survey.cells + 25))))
        behind_gates = _follow_ups(survey, truths, n, fewer, level, rng)
        notes.append(
            f"Follow-ups are scored on {fewer:,} surveys of candid people, among those who are "
            "asked. Their errors leave out any survey that gave no estimate."
        )
    for question in survey.reported:
        truth, channel = truths[question.id], survey.channel(question.id)
        scores: Iterable[Score]
        if question.show_if:
            scores = behind_gates[question.id]
            advance(len(question.cells) * runs)
        elif channel.exclusive:
            scores = _options(truth, channel, n, runs, level, rng, advance)
        else:
            scores = _boxes(truth, channel, n, runs, level, rng, reluctance)
            advance(len(truth.shares) * runs)
        epsilon = None if question.direct else survey.answer_epsilon(question.id)
        for option, true, figures in scores:
            row = {"question": question.id, "option": option, "epsilon": epsilon, "n": int(n)}
            rows.append(row | {"assumed": true} | figures)
    return Result(rows=rows, level=level, notes=notes, plotting=dict(ERROR_PLOT))


def _follow_ups(
    survey: Survey,
    truths: Mapping[str, Truth],
    n: int,
    runs: int,
    level: float,
    rng: np.random.Generator,
) -> dict[str, list[Score]]:
    """Their figures read several answers of each response, so whole responses are drawn."""
    check_count(n, "n, in a survey with follow-ups,", _WHOLE_CELLS // survey.cells)
    step, found = max(1, _PEOPLE // n), defaultdict(list)
    for start in range(0, runs, step):
        responses = follow_ups.simulated(survey, truths, n * min(step, runs - start), rng)
        for id, option, figures in follow_ups.surveys(responses, n, level):
            true = follow_ups.true_figure(truths[id], option)
            found[id, option, true].append(
                score_terms(figures.estimate, figures.low, figures.high, true)
            )
    scores = defaultdict(list)
    for (id, option, true), terms in found.items():
        averages = np.ma.masked_invalid(np.hstack(terms)).mean(axis=1).filled(np.nan)
        scores[id].append((option, true, score(averages, true)))
    return scores


def _boxes(
    truth: Truth,
    channel: Channel,
    n: int,
    runs: int,
    level: float,
    rng: np.random.Generator,
    reluctance: Reluctance,
) -> Iterator[Score]:
    for cell, share in zip(truth.question.cells, truth.shares.tolist(), strict=True):
        rate = float(reluctance.rate(share, *rates(channel)))
        counts, times = binomial.draw(n, rate, runs, rng)
        found = Shares(*map(np.ravel, cell_shares(channel, counts[:, None], n, level)))
        yield cell, share, SamplingDistribution(share, found, times).score()


def _options(
    truth: Truth,
    die: Channel,
    n: int,
    runs: int,
    level: float,
    rng: np.random.Generator,
    advance: Callable[[int], None],
) -> Iterator[Score]:
    question, mean, step = truth.question, truth.mean, _BLOCK // die.cells
    cells, means = np.zeros((4, die.cells)), np.zeros(4)
    for start in range(0, runs, step):
        counts = die_counts(die, truth.shares, n, min(step, runs - start), rng)
        found = cell_shares(die, counts, n, level)
        cells += score_terms(found.estimate, found.low, found.high, truth.shares).sum(axis=1)
        if mean is not None:
            found = mean_score(question, die, counts, n, level)
            means += score_terms(found.estimate, found.low, found.high, mean).sum(axis=1)
        advance(counts.size)
    for cell, share, terms in zip(question.cells, truth.shares.tolist(), cells.T, strict=True):
        if question.type != "number" or cell == SKIP:
            yield cell, share, score(terms / runs, share)
    if mean is not None:
        yield "mean", mean, score(means / runs, mean)


def die_counts(
    die: Channel, shares: Floats, n: int, runs: int, rng: np.random.Generator
) -> binomial.Integers:
    """How many of `n` responses mark each option, a row a survey, with their exact joint chances.

    One answer alone behaves as a die: a coin keeps it or not, and the rest of the set is random.
    The set can be drawn by walking down the options, and marking each with the chance
    (picks left) / (options left). So people differ only in how many picks they have left, and in
    whether the coin kept a true option that is yet to come: it is enough to count each kind.
    """
    a, b = rates(die)
    if die.size == 1:
        return rng.multinomial(n, b + (a - b) * shares, runs)
    picks, ahead = np.arange(die.size + 1), np.cumsum(shares[::-1])[::-1]
    waiting, free = np.zeros((2, runs, die.size + 1), np.int64)
    waiting[:, -2] = rng.binomial(n, (a * die.cells - die.size) / (die.cells - die.size), runs)
    free[:, -1] = n - waiting[:, -2]
    counts = np.empty((runs, die.cells), np.int64)
    for option, left in enumerate(range(die.cells, 0, -1)):
        arrived = rng.binomial(waiting, shares[option] / ahead[option] if ahead[option] else 0)
        waiting -= arrived
        counts[:, option] = arrived.sum(axis=1)
        for kind, candidates in ((free, left), (waiting, max(left - 1, 1))):
            marking = rng.binomial(kind, np.minimum(picks / candidates, 1))
            kind += np.roll(marking, -1, axis=1) - marking
            counts[:, option] += marking.sum(axis=1)
        free += arrived
    return counts
