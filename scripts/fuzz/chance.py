"""The random choices that every generator makes."""

from random import Random
from typing import TypeVar

Item = TypeVar("Item")


class Chance(Random):
    def happens(self, probability: float) -> bool:
        return self.random() < probability

    def one_of(self, *items: Item) -> Item:
        return self.choice(items)

    def usually(self, usual: Item, *mutants: Item) -> Item:
        """A program that is an idiom but for one detail is the likeliest to be miscompiled."""
        return self.choice(mutants) if self.happens(0.12) else usual

    def weighted(self, weights: dict[Item, float]) -> Item:
        return self.choices(list(weights), list(weights.values()))[0]

    def number(self, width: int) -> int:
        """A signed number, most often one at which operations tend to go wrong."""
        half, power = 1 << width - 1, 1 << self.randrange(width)
        edge = self.one_of(0, 1, -1, half, half - 1, power, power - 1, -power)
        bits = self.one_of(edge, edge, self.randrange(-3, 9), self.getrandbits(width))
        return (bits + half) % (2 * half) - half
