"""Which coins, and how many people, for one yes/no question."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Any

from client import limits
from client.chance import exact, odds_within
from client.errors import Refusal, check_type
from client.mechanisms.coins import Coins
from estimator.output.result import Result, Rows, figures
from estimator.planning.checks import MOST_PEOPLE, check_count, check_share
from estimator.planning.fieldwork import SIMPLE, Fieldwork, groups_of
from estimator.planning.sample_size import DIRECT, Margin, Rates, Target
from estimator.planning.simulation import YesNo, coin_columns, yes_no_rates

_STEP = Fraction(1, 10**6)  # Coins have six decimals, so the printed ones are the real ones.

SIZE_PLOT = {"value": "n", "axis": "Respondents needed", "percent": False, "reference": 0}


class Tuning(Result, Mapping[str, Any]):
    """A result of one row, which is also that row: `tuning["n"]`, `dict(tuning)`."""

    def __getitem__(self, key: Any) -> Any:
        return self.rows[0][key] if isinstance(key, str) else super().__getitem__(key)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.rows[0])

    def __len__(self) -> int:
        return len(self.rows[0])


def choose_coins(
    *,
    epsilon: float | None = None,
    epsilon_yes: float | None = None,
    epsilon_no: float | None = None,
    posterior: float | None = None,
    prior: float | None = None,
) -> Coins:
    """The most accurate coins within every limit given.

    Parameters
    ----------
    epsilon : float, optional
        The limit for either response. With no limit at all, it is ln 4.
    epsilon_yes, epsilon_no : float, optional
        The limit for a "yes" alone, and for a "no" alone. One that is left out takes the other's.
    posterior, prior : float, optional
        A "yes" may raise a suspicion of `prior` to at most `posterior`.

    Returns
    -------
    Coins
        With six decimals, rounded toward more privacy.

    Examples
    --------
    >>> choose_coins(posterior=0.5, prior=0.2) == Coins(truth=0.6, yes=0.5)
    True
    """
    both, yes, no = (
        [] if limit is None else [odds_within(limit)]
        for limit in (epsilon, epsilon_yes, epsilon_no)
    )
    if both and max(both + yes + no) > both[0]:
        raise Refusal("epsilon limits both responses, so a limit for one cannot be higher.")
    if posterior is not None:
        yes.append(_odds_of_posterior(posterior, prior))
    if not both + yes + no:
        return Coins()
    return lopsided(min(both + yes or no), min(both + no or yes))


def lopsided(yes_odds: Fraction, no_odds: Fraction) -> Coins:
    """The best coins whose "yes" and "no" shift the odds by no more than these factors.

    With t = truth / (1 - truth), a "yes" shifts them by 1 + t / yes and a "no" by
    1 + t / (1 - yes). The first coin is best where both limits are reached.
    """
    yes = round((no_odds - 1) / (yes_odds + no_odds - 2) / _STEP) * _STEP
    yes = min(max(yes, _STEP), 1 - _STEP)
    t = min((yes_odds - 1) * yes, (no_odds - 1) * (1 - yes))
    return Coins(truth=t / (1 + t) // _STEP * _STEP, yes=yes)


def _odds_of_posterior(posterior: float, prior: float | None) -> Fraction:
    if prior is None:
        raise Refusal("A limit on the posterior needs a prior.")
    check_share(posterior, "posterior", zero=False, one=False)
    check_share(prior, "prior", zero=False, one=False)
    after, before = exact(posterior, "posterior"), exact(prior, "prior")
    odds = after / (1 - after) / (before / (1 - before))
    if odds < odds_within(limits.LEAST_EPSILON):
        raise Refusal(
            f"posterior ({posterior:g}) must be above the prior ({prior:g}): "
            "a response that changes nobody's mind tells the researcher nothing either."
        )
    return min(odds, limits.ODDS)


def tune(
    coins: YesNo, target: Target, fieldwork: Fieldwork = SIMPLE, *, n: int | None = None
) -> Tuning:
    """The respondents that these coins need for a target; or, given `n`, what those achieve.

    Parameters
    ----------
    coins : Coins or Design
        How the yes/no answer is randomized.
    target : Margin, Detection or Comparison
        What the survey is to achieve.
    fieldwork : Fieldwork
        The response rate, subgroups and clusters. By default, a simple sample.
    n : int, optional
        The respondents, of both groups together in a comparison.

    Returns
    -------
    Result
        One row, which is also a mapping: `n`, `invite`, and the `margin` or `power` achieved.
        `direct_n` is what a direct question would need, if everyone answered it truthfully.

    Examples
    --------
    >>> row = tune(choose_coins(epsilon=1), Margin(prevalence=0.2, margin=0.05))
    >>> row["truth"], row["n"], row["direct_n"]
    (0.462117, 1737, 300)
    """
    a, b = yes_no_rates(coins)
    check_type(target, Target, "target", "a Margin, a Detection or a Comparison")
    check_type(fieldwork, Fieldwork, "fieldwork", "a Fieldwork")
    # Where the trait makes a "no" likelier, counting the noes is the same design.
    rates = Rates(a, b) if a > b else Rates(1 - a, 1 - b)
    groups, effect = groups_of(target), fieldwork.effect_on(target, rates)
    direct = None
    if n is None:
        n, direct = (fieldwork.needed(target, each) for each in (rates, DIRECT))
    else:
        check_count(n, "n", MOST_PEOPLE)
    analysed = fieldwork.effective_n(n // groups, target, effect)
    if analysed < 2:
        raise Refusal(f"n = {n} leaves fewer than two respondents to estimate a share from.")
    row = coin_columns(coins) | {"n": n, "direct_n": direct, "invite": fieldwork.invitations(n)}
    achieved = "margin" if isinstance(target, Margin) else "power"
    row[achieved] = target.achieved(rates, analysed)
    if groups > 1:
        row["per_group"] = n // groups
    if fieldwork.cluster_size:
        row |= {"clusters": n // fieldwork.cluster_size, "design_effect": effect}
    plotting = SIZE_PLOT | {"labels": [f"epsilon = {coins.epsilon:.3g}"]}
    if direct is None:
        plotting |= {"value": achieved, "axis": f"The {achieved} with {n:,} respondents"}
    return Tuning(rows=Rows([figures(**row)]), level=target.level, plotting=plotting)
