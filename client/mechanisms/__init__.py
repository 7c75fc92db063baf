"""The mechanisms that hide answers. Code elsewhere knows them only as `Mechanism`."""

from collections.abc import Mapping, Sequence
from typing import Any

from client.errors import Refusal
from client.mechanisms.coins import Coins
from client.mechanisms.die import Die
from client.mechanisms.linked_coins import LinkedCoins
from client.mechanisms.linked_dice import LinkedDice
from client.mechanisms.protocol import Channel, Mechanism

__all__ = ["Channel", "Coins", "Die", "LinkedCoins", "LinkedDice", "Mechanism", "restore"]


def restore(fields: Mapping[str, Any], cells: Sequence[int]) -> Mechanism:
    """The mechanism that a public definition describes."""
    for each in (Coins, Die, LinkedCoins, LinkedDice):
        if each.kind == fields.get("kind"):
            return each.restore(fields, cells)
    raise Refusal("The survey has coins of a kind that this twocoin does not know. Upgrade it.")
