"""Bit sums: computing with a number `x` without knowing all of its bits.

A *bit sum* is a constant plus each unknown bit of `x` times a *weight*. In `x` itself the weights
are 1, 2, 4, 8...; in its population count they are all 1. Adding two sums adds their weights. A
sum can be cut at any place that no carry can cross, and shifts and masks are made of such cuts.

With all of `x` unknown, a borrow in `x - 1` might stop anywhere. So a proof goes by *cases*, one
for each place where the first set bit can be. Here `?` is a bit of `x`, and `!` its opposite:

    x            ????1000          -x           !!!!1000
    x - 1        ????0111          x & -x       00001000
    x & (x - 1)  ????0000          x - (x & -x) ????0000

The cases cover every number, so what holds in each is proved, however the program spells it. Flags
such as `nsw` are ignored: where one is broken the program has poison, which any number may replace.
This is abstract interpretation (Cousot and Cousot, 1977), with weights as in Karr's "Affine
Relationships Among Variables of a Program" (1976).
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from compilerkit.ir.arithmetic import OPERATIONS, MakesPoison, evaluate, wrap
from compilerkit.ir.instruction import Instruction
from compilerkit.ir.values import Int, Value

DEEPEST = 40  # instructions in a row that `Sums.of` will follow back
Weights = Mapping[int | Value, int]  # by place in `x`; a Value stands for a whole unknown number


class NoSum(ArithmeticError):
    """The result is not known to be a bit sum."""


@dataclass
class BitSum:
    """A number of `width` bits. It wraps round, so each weight is kept as near to 0 as it goes."""

    width: int
    constant: int
    weights: Weights

    def __post_init__(self) -> None:
        mask = (1 << self.width) - 1
        offset = mask >> 1
        self.constant &= mask
        self.weights = {
            k: (w + offset & mask) - offset for k, w in self.weights.items() if w & mask
        }

    def __add__(self, other: BitSum | int) -> BitSum:
        if isinstance(other, int):
            return BitSum(self.width, self.constant + other, self.weights)
        sums = {key: self.weights.get(key, 0) + weight for key, weight in other.weights.items()}
        return BitSum(self.width, self.constant + other.constant, {**self.weights, **sums})

    def __mul__(self, factor: int) -> BitSum:
        weights = {key: weight * factor for key, weight in self.weights.items()}
        return BitSum(self.width, self.constant * factor, weights)

    def __sub__(self, other: BitSum) -> BitSum:
        return self + other * -1

    def __repr__(self) -> str:
        if not self.weights:
            return str(self.constant)
        try:
            ones, places = self.places()
        except NoSum:
            names = [key.ref for key in self.weights if isinstance(key, Value)]
            bits = len(self.weights) - len(names)
            return " + ".join([*names, str(self.constant), *[f"{bits} of the ?"] * bool(bits)])
        marks = {bit: "?" if weight > 0 else "!" for bit, (_, weight) in places.items()}
        return "".join(marks.get(1 << i, str(ones >> i & 1)) for i in reversed(range(self.width)))

    @property
    def number(self) -> int:
        if self.weights:
            raise NoSum
        return self.constant

    def unwrapped(self) -> tuple[int, int, Weights]:
        """The least and greatest value, and weights with which the sum never needs to wrap."""
        size = 1 << self.width
        if all(isinstance(key, int) for key in self.weights):
            for floor in (1 - size // 2, -size // 2, 0, -size):  # adding w is subtracting size - w
                weights = {k: (w - floor) % size + floor for k, w in self.weights.items()}
                least = (self.constant + sum(w for w in weights.values() if w < 0)) % size
                if (greatest := least + sum(map(abs, weights.values()))) < size:
                    return least, greatest, weights
        raise NoSum

    def places(self) -> tuple[int, dict[int, tuple[int | Value, int]]]:
        """If each unknown bit has a place to itself: the known ones, and what is in each place."""
        ones, _, weights = self.unwrapped()
        places = {abs(weight): (key, weight) for key, weight in weights.items()}
        if len(places) < len(weights) or any(bit & (ones | bit - 1) for bit in places):
            raise NoSum
        return ones, places

    def resized(self, width: int) -> BitSum:
        """`trunc` or `zext`."""
        if width <= self.width:
            return BitSum(width, self.constant, self.weights)
        least, _, weights = self.unwrapped()
        return BitSum(width, least - sum(w for w in weights.values() if w < 0), weights)

    def below(self, place: int) -> BitSum:
        """The cut: only the bits below this place."""
        return self.resized(place).resized(self.width) if place else self * 0

    def __rshift__(self, amount: int) -> BitSum:
        high = self - self.below(amount)
        weights = {key: weight >> amount for key, weight in high.weights.items()}
        return BitSum(self.width - amount, high.constant >> amount, weights).resized(self.width)


def _and(a: BitSum, b: BitSum) -> BitSum:
    if not a.weights or not b.weights:
        a, mask = (a, b.constant) if a.weights else (b, a.constant)
        total, edges = a * 0, mask ^ mask << 1  # each run of ones lies between two cuts
        for place in range(edges.bit_length()):
            if edges >> place & 1:
                total += a.below(place) * (-1 if mask >> place & 1 else 1)
        return total
    (a_ones, a_places), (b_ones, b_places) = a.places(), b.places()
    constant, weights = a_ones & b_ones, dict[int | Value, int]()
    for bit, (key, weight) in (a_places | b_places).items():
        other = a_places.get(bit) if bit in b_places else None
        if other and other[0] != key:
            raise NoSum
        if other == (key, weight) or bit & (a_ones | b_ones):
            constant += bit * (weight < 0)
            weights[key] = weights.get(key, 0) + weight
    return BitSum(a.width, constant, weights)


def _less(a: BitSum, b: BitSum) -> BitSum:
    """The borrow out of `a - b`."""
    return (a.resized(a.width + 1) - b.resized(a.width + 1) >> a.width).resized(1)


def _divide(a: BitSum, divisor: int) -> BitSum:
    if divisor.bit_count() != 1:
        raise NoSum
    return a >> divisor.bit_length() - 1


def _remainder(a: BitSum, divisor: int) -> BitSum:
    if divisor.bit_count() == 1:
        return a.below(divisor.bit_length() - 1)
    whole = a.resized(a.width + 1)
    weights = {key: weight % divisor for key, weight in whole.weights.items()}
    if whole.constant % divisor + sum(weights.values()) >= divisor:
        raise NoSum
    return BitSum(a.width, whole.constant % divisor, weights)


def _set_bits(a: BitSum) -> BitSum:
    ones, places = a.places()
    signs = {key: 1 if weight > 0 else -1 for key, weight in places.values()}
    return BitSum(a.width, ones.bit_count() + list(signs.values()).count(-1), signs)


def _leading_zeros(a: BitSum, switch: BitSum) -> BitSum:
    least, greatest, _ = a.unwrapped()
    if least.bit_length() != greatest.bit_length():
        raise NoSum
    return BitSum(a.width, a.width - least.bit_length(), {})


def _trailing_zeros(a: BitSum, switch: BitSum) -> BitSum:
    place = (a.constant & -a.constant).bit_length()
    if not place or a.below(place).weights:
        raise NoSum
    return BitSum(a.width, place - 1, {})


RULES: dict[str, Callable[..., BitSum]] = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: b * a.number if b.weights else a * b.number,
    "shl": lambda a, b: a * (1 << b.number),
    "lshr": lambda a, b: a >> b.number,
    "and": _and,
    "or": lambda a, b: a + b - _and(a, b),
    "xor": lambda a, b: a + b - _and(a, b) * 2,
    "udiv": lambda a, b: _divide(a, b.number),
    "urem": lambda a, b: _remainder(a, b.number),
    "ult": _less,
    "ugt": lambda a, b: _less(b, a),
    "ule": lambda a, b: _less(b, a) + 1,
    "uge": lambda a, b: _less(a, b) + 1,
    "ne": lambda a, b: _less(a, b) + _less(b, a),
    "eq": lambda a, b: _less(a, b) + _less(b, a) + 1,
    "ctpop": _set_bits,
    "ctlz": _leading_zeros,
    "cttz": _trailing_zeros,
    "select": lambda test, a, b: b + test.resized(a.width) * (a - b).number,
}


def apply(operation: str, inputs: Sequence[BitSum], width: int) -> BitSum:
    """The result of an operation, which has `width` bits. Raises an ArithmeticError if unknown."""
    a, b, half = inputs[0], inputs[-1], 1 << (inputs[0].width - 1)
    if operation in ("shl", "lshr", "ashr") and not b.weights and b.constant >= width:
        raise MakesPoison
    keys = [key for item in inputs for key in item.weights]
    if operation != "select" and all(isinstance(key, int) and key == keys[0] for key in keys):
        return _by_trying(operation, inputs, width, keys[:1])
    # Adding half the range turns a signed number into an unsigned one, and keeps the order.
    match operation:
        case "trunc" | "zext":
            return a.resized(width)
        case "sext":
            return (a + half).resized(width) + -half
        case "ashr":
            return (a + half >> b.number) + -(half >> b.number)
        case "slt" | "sgt" | "sle" | "sge":
            return RULES["u" + operation[1:]](a + half, b + half)
        case "sdiv" if b.number < half and _remainder(a, b.number) == a * 0:  # nothing to round
            return _divide(a + half, b.number) + -(half // b.number)
        case "sdiv" | "srem" if a.unwrapped()[1] < half and b.number < half:
            return RULES["u" + operation[1:]](a, b)
        case _ if operation in RULES:
            return RULES[operation](*inputs)
    raise NoSum


def _by_trying(
    operation: str, inputs: Sequence[BitSum], width: int, keys: list[int | Value]
) -> BitSum:
    """With at most one unknown bit, any operation can be worked out both ways."""
    clear = [item.constant for item in inputs]
    set_ = [wrap(item.constant + sum(item.weights.values()), item.width) for item in inputs]
    try:
        low, high = (evaluate(operation, way, inputs[0].width, width) for way in (clear, set_))
    except MakesPoison:
        raise (NoSum if keys else MakesPoison) from None
    return BitSum(width, low, dict.fromkeys(keys, high - low))


class Lost(NamedTuple):
    """No bit sum, because the value `at` is sure to be poison, or could not be followed."""

    at: Value
    is_poison: bool = False

    def __repr__(self) -> str:
        return "poison" if self.is_poison else "unknown"


class Sums(dict[Value, BitSum | Lost]):
    """Begin with the sums of some values, and ask for those of the values computed from them."""

    def of(self, value: Value, depth: int = DEEPEST) -> BitSum | Lost:
        if isinstance(value, Int):
            return BitSum(value.width, value.value, {})
        if value not in self:
            self[value] = self._compute(value, depth) if depth and follows(value) else Lost(value)
        return self[value]

    def number(self, value: Value) -> int | None:
        found = self.of(value)
        return found.constant if isinstance(found, BitSum) and not found.weights else None

    def _compute(self, item: Value, depth: int) -> BitSum | Lost:
        assert isinstance(item, Instruction)
        inputs: list[BitSum] = []
        for operand in item.inputs:
            found = self.of(operand, depth - 1)
            if isinstance(found, Lost):  # a select may yet pass over a poison arm
                return Lost(found.at) if item.opcode == "select" and inputs else found
            if item.opcode == "select" and not inputs and not found.weights:
                return self.of(item.operands[2 - found.constant], depth - 1)
            inputs.append(found)
        try:
            return apply(item.operation, inputs, item.width)
        except ArithmeticError as fault:
            return Lost(item, isinstance(fault, MakesPoison))


def follows(value: Value) -> bool:
    """Is this an instruction that only computes an integer from integers?"""
    if not isinstance(value, Instruction) or not value.width:
        return False
    return value.operation in OPERATIONS or value.opcode == "select"


class Split(NamedTuple):
    """A division of all numbers into cases. In case k, `operation` gives k for `x`, or for `~x`."""

    operation: str  # "ctlz" or "cttz"; or empty, for a single case with every bit unknown
    inverted: bool = False

    @cache  # noqa: B019 (there are only five splits)
    def cases(self, width: int) -> Mapping[int, BitSum]:
        if not self.operation:
            return {0: BitSum(width, 0, {place: 1 << place for place in range(width)})}
        order = range(width) if self.operation == "cttz" else range(width)[::-1]
        cases = {}
        for k in range(width + 1):
            first = sum(1 << place for place in order[k : k + 1])
            known = sum(1 << place for place in order[:k]) if self.inverted else first
            cases[k] = BitSum(width, known, {place: 1 << place for place in order[k + 1 :]})
        return cases


WHOLE, BY_HIGHEST, BY_LOWEST = Split(""), Split("ctlz"), Split("cttz")
