"""What has been worked out so far, and how a question can depend on its own answer.

The questions go in circles: a phi's expression needs its increment's, which needs the phi's. So
while a question is open its answer is a *placeholder* that is true but says nothing, such as "the
phi is itself". Whatever follows from that is true too, only weak. Once there is a better answer,
the weak conclusions are dropped, and drawn again when someone asks.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from compilerkit.analysis.loops import Loop

Key = TypeVar("Key")
Answer = TypeVar("Answer")
MOST_OPEN = 28  # questions at once. This bounds the recursion, whatever the input.


class Memory:
    """Keeps several tables of answers, each with a test for the answers that are worth keeping."""

    def __init__(self) -> None:
        self.open = 0
        self._journal: list[tuple[dict[Any, Any], Any]] = []  # all written while any was open
        self._is_final: dict[int, Callable[[Any, Any, Loop], bool]] = {}

    @property
    def is_full(self) -> bool:
        return self.open >= MOST_OPEN

    def keep_if(self, table: dict[Key, Answer], test: Callable[[Key, Answer, Loop], bool]) -> None:
        """Name the entries that a better answer about a loop could not improve."""
        self._is_final[id(table)] = test

    def write(self, table: dict[Key, Answer], key: Key, answer: Answer) -> Answer:
        table[key] = answer
        if self.open:
            self._journal.append((table, key))
        return answer

    def __enter__(self) -> None:
        """Whatever is worked out `with` the memory counts as one open question."""
        self.open += 1

    def __exit__(self, *_: object) -> None:
        self.open -= 1
        if not self.open:
            self._journal.clear()

    def settle(
        self,
        table: dict[Key, Answer],
        key: Key,
        placeholder: Answer,
        loop: Loop,
        work_out: Callable[[], Answer],
    ) -> Answer:
        """Answer a question about a loop, with the placeholder in the table meanwhile."""
        table[key] = placeholder
        mark = len(self._journal)
        with self:
            answer = work_out()
            if answer is not placeholder:
                self._drop_since(mark, loop)
        return self.write(table, key, answer)

    def _drop_since(self, mark: int, loop: Loop) -> None:
        recent, self._journal[mark:] = self._journal[mark:], []
        for table, key in recent:
            if key in table:
                is_final = self._is_final.get(id(table))
                if is_final is not None and is_final(key, table[key], loop):
                    self._journal.append((table, key))
                else:
                    del table[key]
