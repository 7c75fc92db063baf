"""The mechanisms that hide answers. Code elsewhere knows them only as `Mechanism`."""

from client.mechanisms.coins import Coins
from client.mechanisms.die import Die
from client.mechanisms.linked import LinkedCoins
from client.mechanisms.protocol import Channel, Mechanism

__all__ = ["Channel", "Coins", "Die", "LinkedCoins", "Mechanism"]
