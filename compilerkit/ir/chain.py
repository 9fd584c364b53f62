"""A doubly linked list, for the instructions of a block and the blocks of a function."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import filterfalse
from operator import attrgetter
from typing import Any, Generic, Protocol, TypeVar


class Link(Protocol):
    previous: Any
    next: Any
    erased: bool


Item = TypeVar("Item", bound=Link)
_is_erased = attrgetter("erased")


class Chain(Generic[Item]):
    """Items in order, with insertion and removal in constant time."""

    __slots__ = ("_listed", "count", "first", "last")

    def __init__(self) -> None:
        self.first: Item | None = None
        self.last: Item | None = None
        self.count = 0
        self._listed: list[Item] | None = None  # the items, if they are as at the last walk

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[Item]:
        """The items that are here now, less any erased meanwhile. It is safe to edit on the way."""
        if (items := self._listed) is None:
            items = self._listed = []
            item = self.first
            while item is not None:
                items.append(item)
                item = item.next
        return filterfalse(_is_erased, items)

    def insert(self, item: Item, before: Item | None) -> None:
        """Put `item` ahead of `before`, or at the end."""
        after = self.last if before is None else before.previous
        self._join(after, item)
        self._join(item, before)
        self.count += 1

    def remove(self, item: Item) -> None:
        self._join(item.previous, item.next)
        self.count -= 1

    def _join(self, left: Item | None, right: Item | None) -> None:
        self._listed = None
        if left is None:
            self.first = right
        else:
            left.next = right
        if right is None:
            self.last = left
        else:
            right.previous = left
