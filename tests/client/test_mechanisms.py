"""Each mechanism's real sampler is run on every possible draw, and must equal its channel."""

import math
from collections import Counter
from fractions import Fraction
from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from client import Coins, Die, LinkedCoins, Refusal, chance
from client.mechanisms import LinkedDice, die, linked
from client.mechanisms import rounding as grid
from client.mechanisms.members import Member
from estimator import estimate

LN4 = math.log(4)
epsilons = st.floats(0.001, 10)


def seeded(seed=1):
    return np.random.default_rng(seed).bytes


def every_outcome(monkeypatch, randomize, answer):
    """The exact distribution of responses: one simulated person for each combination of draws."""
    bounds = []

    def use(draw):
        for module in (chance, die, linked):
            monkeypatch.setattr(module, "below", draw)

    use(lambda bound, count, source: bounds.append(bound) or np.zeros(count, np.uint16))
    randomize(np.array([answer]))
    draws = iter(np.indices(bounds, np.uint16).reshape(len(bounds), -1))
    use(lambda bound, count, source: next(draws))
    people = math.prod(bounds)
    reports = randomize(np.array([answer] * people)).reshape(people, -1)
    counts = Counter(map(tuple, reports.tolist()))
    return {report: Fraction(count, people) for report, count in counts.items()}, bounds


def worst_odds(channel, pairs):
    return max(channel[x][report] / channel[y][report] for x, y in pairs for report in channel[x])


@pytest.mark.parametrize(("truth", "yes"), [(0.6, 0.5), (0.5, 0.5), ("2/3", 0.1), (0.05, "7/8")])
def test_coins_sample_their_channel_and_state_its_epsilon(monkeypatch, truth, yes):
    coins = Coins(truth=truth, yes=yes)
    runs = {x: every_outcome(monkeypatch, coins.randomize, x) for x in (True, False)}
    channel = {x: outcome for x, (outcome, _) in runs.items()}
    assert runs[True][1] == runs[False][1]
    for x, report in product((True, False), repeat=2):
        assert channel[x][report,] == coins.chance(report, x)
    assert math.log(worst_odds(channel, [(True, False), (False, True)])) == coins.epsilon


@pytest.mark.parametrize(("options", "size"), [(2, 1), (4, 1), (5, 2), (6, 3), (5, 4)])
def test_a_die_samples_its_channel_and_states_its_epsilon(monkeypatch, options, size):
    mechanism = Die(options=options, size=size, truth=Fraction(2, 7))
    runs = [every_outcome(monkeypatch, mechanism.randomize, x) for x in range(options)]
    channel = [outcome for outcome, _ in runs]
    assert len({tuple(bounds) for _, bounds in runs}) == 1
    for x in range(options):
        assert channel[x] == {
            tuple(i in report for i in range(options)): mechanism.chance(report, x)
            for report in combinations(range(options), size)
        }
    marked = [sum(p for report, p in channel[0].items() if report[i]) for i in (0, 1)]
    assert tuple(marked) == mechanism.rates
    assert worst_odds(channel, list(product(range(options), repeat=2))) == mechanism.odds


@pytest.mark.parametrize("weights", [(4, 1), (8, 4, 1), (9, 9, 3, 1), (8, 8, 4, 1, 1)])
def test_linked_coins_sample_their_channel_and_state_both_epsilons(monkeypatch, weights):
    coins = LinkedCoins(weights)
    profiles = list(product((False, True), repeat=coins.answers))
    channel = {x: every_outcome(monkeypatch, coins.randomize, x)[0] for x in profiles}
    for x, report in product(profiles, repeat=2):
        assert channel[x][report] == coins.chance(report, x)
    pairs = list(product(profiles, repeat=2))
    neighbours = [(x, y) for x, y in pairs if np.not_equal(x, y).sum() == 1]
    assert worst_odds(channel, neighbours) == coins.odds
    assert worst_odds(channel, pairs) == coins.total_odds
    assert coins.flip == sum(p for report, p in channel[profiles[0]].items() if report[-1])


@pytest.mark.parametrize(
    "dice",
    [
        LinkedDice((Member(1, 1, 1), Member(3, 1, 2), Member(1, 1, 1)), 1, (6, 3, 2)),
        LinkedDice((Member(4, 2, 3), Member(1, 1, 2)), 0, (7, 6, 5, 2, 1)),
        LinkedDice((Member(3, 2, 1), Member(2, 1, 4), Member(3, 2, 1)), 0, (5, 3, 2, 2, 2, 1)),
    ],
)
def test_linked_dice_sample_their_channel_and_state_every_limit(monkeypatch, dice):
    def randomize(rows):
        return dice.sample(list(rows.T), None)

    profiles = list(product(*(range(member.faces) for member in dice.members)))
    runs = {x: every_outcome(monkeypatch, randomize, x) for x in profiles}
    assert len({tuple(bounds) for _, bounds in runs.values()}) == 1
    channel, places = {x: outcome for x, (outcome, _) in runs.items()}, range(len(dice.members))
    for count in places:
        for changing in combinations(places, count + 1):
            pairs = [
                (x, y)
                for x, y in product(profiles, repeat=2)
                if all(x[i] == y[i] for i in places if i not in changing)
            ]
            assert worst_odds(channel, pairs) == dice.joint_odds(changing)
    assert [each.odds for each in dice.channels] == [dice.joint_odds([i]) for i in places]
    assert dice.total_odds == dice.joint_odds(places)

    cells = [(i, c + (m.cells == 1)) for i, m in enumerate(dice.members) for c in range(m.cells)]
    luck = np.array([Fraction(dice.members[i].size, dice.members[i].faces) for i, _ in cells])
    for x in profiles:
        reports, chances = np.array([*channel[x]]), np.array([*channel[x].values()])
        marked = chances @ reports
        assert list(marked) == [dice.channels[i].rates[x[i] != face] for i, face in cells]
        products = (reports - luck).T * chances @ (reports - luck)
        for (one, (i, _)), (other, (j, _)) in combinations(enumerate(cells), 2):
            apart = (marked - luck)[one] * (marked - luck)[other]
            assert i == j or products[one, other] == dice.pair_signal(i, j) * apart
        logs = dice.log_chances(reports, list(np.array([x] * len(reports)).T))
        assert np.ptp(logs - np.log(chances.astype(float))) < 1e-12
    least = min(abs(dice.pair_signal(*pair)) for pair in combinations(places, 2))
    assert dice.least_signal == pytest.approx(float(least), abs=1e-9)


def test_two_hundred_linked_dice_keep_their_rates():
    members = [Member(1, 1, 5), Member(5, 2, 8), Member(3, 1, 7), Member(9, 4, 8)] * 50
    dice = LinkedDice(tuple(members), 700, tuple(2**d for d in range(14, -1, -1)))
    reports = dice.sample([np.zeros(2000, int)] * 200, seeded()).reshape(-1, 18)
    expected = [dice.channels[0].rates[1]]
    for channel in dice.channels[1:4]:
        expected += [channel.rates[0], *[channel.rates[1]] * (channel.cells - 1)]
    assert reports.mean(axis=0) == pytest.approx(np.array(expected, float), abs=0.006)


def test_one_design_for_answers_with_different_coins_is_refused():
    dice = LinkedDice((Member(1, 1, 1), Member(1, 1, 2)), 0, (8, 4, 2, 1))
    with pytest.raises(Refusal, match=r"survey\.channel\(id\)"):
        estimate([True, False], dice)


@given(epsilons, epsilons, st.integers(2, 257), st.integers(1, 64))
def test_derived_mechanisms_round_toward_privacy(epsilon, total, options, answers):
    for mechanism in (Coins.within(epsilon), Die.within(epsilon, options=options)):
        assert epsilon - 2e-6 < mechanism.epsilon <= epsilon
    coins = LinkedCoins.within(epsilon, total=total, answers=answers)
    assert coins.epsilon <= epsilon
    assert coins.total_epsilon <= total


@given(st.floats(0.1, 3), st.floats(0.1, 8), st.integers(1, 12))
def test_linked_coins_solve_their_linear_program(epsilon, total, m):
    ways, unit = np.array([math.comb(m, d) for d in range(m + 1)]), np.eye(m + 1)
    limits = [
        unit[i] - math.exp(epsilon if abs(i - j) == 1 else total) * unit[j]
        for i, j in product(range(m + 1), repeat=2)
    ] + [unit[d] - math.exp(total) * unit[d + 1] for d in range(m)]
    best = optimize.linprog(ways * np.arange(m + 1) / m, limits, [0] * len(limits), [ways], [1])
    flip = LinkedCoins.within(epsilon, total=total, answers=m).flip
    assert float(flip) == pytest.approx(best.fun, abs=2e-5)


@pytest.mark.parametrize(
    ("m", "total", "flip"), [(5, 3, 0.2755), (10, 3, 0.3305), (10, 5, 0.2514), (20, 5, 0.3064)]
)
def test_linked_coins_flip_as_often_as_the_docs_say(m, total, flip):
    coins = LinkedCoins.within(LN4, total=total, answers=m)
    assert float(coins.flip) == pytest.approx(flip, abs=5e-5)


def test_sixty_four_linked_answers_need_and_use_big_integers():
    coins = LinkedCoins.within(LN4, total=10, answers=64)
    assert coins.chance([False] * 64, [True] * 64) < 2**-64
    reports = coins.randomize(np.zeros((20_000, 64), bool), seeded())
    assert reports.mean(axis=0) == pytest.approx(float(coins.flip), abs=0.015)


@pytest.mark.parametrize("bound", [1, 2, 3, 5, 31, 32, 33, 1000, 8192])
def test_uniform_integers_have_no_modulo_bias(bound):
    words = np.arange(256 if bound <= 32 else 65536, dtype="<u1" if bound <= 32 else "<u2")
    asked = []

    def every_word_then_zeros(size):
        asked.append(size)
        return words.tobytes() if len(asked) == 1 else bytes(size)

    counts = np.bincount(chance.below(bound, words.size, every_word_then_zeros))
    counts[0] -= asked[1] // words.itemsize
    assert counts.size == bound
    assert len(set(counts)) == 1


def test_the_default_source_is_the_systems_and_ignores_seeds():
    """Fails by chance with probability 1e-9."""
    runs = []
    for _ in range(2):
        np.random.seed(1)  # noqa: NPY002
        runs.append(Coins().randomize(np.ones(100_000, bool)))
    assert (runs[0] != runs[1]).any()
    assert stats.binomtest(int(runs[0].sum()), 100_000, 0.8).pvalue > 1e-9


@pytest.mark.parametrize("value", [-5, 0, 3.3, 10, 19.99, 20, 1e300])
def test_rounding_to_the_grid_is_unbiased_within_the_limits(value):
    points = grid.round_at_random(np.full(200_000, float(value)), 0, 20, 3, seeded())
    assert np.ptp(points) <= 1
    assert points.mean() * 10 == pytest.approx(min(max(value, 0), 20), abs=0.05)


def test_one_answer_gives_one_bool_and_an_array_keeps_its_shape():
    assert type(Coins().randomize(True)) is bool
    assert Coins().randomize([[1, 0, 1], [0, 0, 1]]).shape == (2, 3)
    assert Coins().randomize([]).shape == (0,)


@pytest.mark.parametrize("answers", ["no", ["yes"], [1, 2], [0.5], [np.nan], [True, None], None])
def test_what_only_looks_like_an_answer_is_refused(answers):
    with pytest.raises(Refusal, match="True or False"):
        Coins().randomize(answers)


@pytest.mark.parametrize("name", ["truth", "yes"])
@pytest.mark.parametrize("value", [0, 1, -0.1, 60, math.nan, math.inf, "1/0", "1e999999999", None])
def test_coins_that_hide_or_say_nothing_are_refused(name, value):
    with pytest.raises(Refusal, match=name):
        Coins(**{name: value})


def test_probabilities_are_the_fractions_that_were_meant():
    assert Coins(truth=2 / 3, yes=np.float64(0.1)) == Coins(truth="2/3", yes=Fraction(1, 10))
    assert Coins.within(LN4) == Coins()
