"""Reading each kind of line only once.

Most of clang's lines differ from an earlier one only in the values that they name. With those names
blanked out they have the same *shape*, and so the same opcode, type and details:

    %7 = load i32, ptr %3, align 4        load i32, ptr %, align 4
"""

from __future__ import annotations

from collections.abc import Container, Mapping
from typing import NamedTuple

from compilerkit.ir.instruction import Details
from compilerkit.ir.parser.tokens import Tokens, name_of
from compilerkit.ir.types import Type
from compilerkit.ir.values import Local, Value

Shape = tuple[str, ...]
BLANK = "%"
STARTS = {BLANK, "store", "br", "call", "ret", "switch", "}"}  # besides labels, these start lines


class Reading(NamedTuple):
    """What an instruction says after its `=`."""

    opcode: str
    type: Type
    operands: list[Value]
    details: Details


class Shapes:
    """For each shape: how the first such line read, and which token gives each local operand."""

    def __init__(self, text: Tokens, structs: Container[str]) -> None:
        self.known: dict[Shape, tuple[Reading, dict[int, int]]] = {}
        names = (token for token in set(text.tokens) if token[0] == "%")
        blanks = {name: BLANK for name in names if f"%{name_of(name)}" not in structs}
        self._blanked = tuple(map(blanks.get, text.tokens, text.tokens))

    def between(self, start: int, end: int) -> Shape:
        """A line has no shape if the token after it might continue it."""
        following = self._blanked[end]
        return self._blanked[start:end] if following in STARTS or following[-1] == ":" else ()

    def learn(self, shape: Shape, reading: Reading, offsets: Mapping[Value, int]) -> None:
        """Keep a reading, if each blank in its shape has given just one operand."""
        operands = enumerate(reading.operands)
        named = {index: offsets[value] for index, value in operands if isinstance(value, Local)}
        if shape and len(set(named.values())) == len(named) == shape.count(BLANK):
            self.known[shape] = reading, named
