"""A function's history: how it began, and every edit since.

Any moment is rebuilt on demand, by copying the beginning and making the first so many edits again.
The edits name values of the function that the pass worked on; ids lead to their twins in the copy.
"""

from __future__ import annotations

from itertools import islice
from typing import Any

from compilerkit.ir.function import Edit, Function
from compilerkit.ir.values import Local


class History:
    """Starts logging the edits to `function`."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self._snapshot, self._symbols = function.snapshot(), len(function.module.symbols)
        lines = sum(1 + len(block.instructions) for block in function.blocks)
        self.size = len(function.arguments) + lines  # how many values it began with
        self.edits: list[Edit] = []
        function.log = self.edits
        # Steps are mostly read in order, so these two seldom have to start over.
        self.behind, self.ahead = Playhead(self), Playhead(self)

    def beginning(self) -> Function:
        """A fresh copy of the function before any edit. A pass only ever adds to the module."""
        module = self.function.module.shallow_copy()
        module.symbols = dict(islice(module.symbols.items(), self._symbols))
        return self.function.copy(module, self._snapshot)

    def frame(self, position: int) -> Function:
        """A fresh copy of the function as it was after `position` edits."""
        return Playhead(self).seek(position)


class Playhead:
    """One copy that moves through a history. Going forward costs only the edits passed."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._frame: Function | None = None
        self._position = 0

    def seek(self, position: int) -> Function:
        """The function after `position` edits. It is valid until the next `seek`."""
        if self._frame is None or position < self._position:
            self._frame, self._position = self._history.beginning(), 0
        frame = self._frame

        def twin(item: Any) -> Any:
            if isinstance(item, Local):
                return frame.locals[item.id]
            if type(item) is tuple:
                return tuple(map(twin, item))
            return frame if item is self._history.function else item

        for method, receiver, arguments in self._history.edits[self._position : position]:
            method(twin(receiver), *map(twin, arguments))
        self._position = position
        return frame
