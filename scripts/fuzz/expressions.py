"""Straight-line IR whose expressions share parts, change width and make promises."""

from typing import Any, NamedTuple

from compilerkit.ir.function import Function
from compilerkit.ir.opcodes import FLAGS, INT_BINARY, INT_INTRINSICS, PREDICATES, WITH_POISON_SWITCH
from fuzz.chance import Chance

PASSES = ("instcombine", "reassociate", "early-cse")
# With few kinds of operation at once, they meet in the ways that the rules look for.
THEMES = (
    ("add", "add", "sub", "mul", "mul", "shl"),
    ("add", "sub", "xor"),
    ("and", "or", "xor"),
    ("shl", "lshr", "ashr", "and", "or", "mul"),
    ("select", "icmp", "add", "sub", "xor", "cast"),
    ("cast", "cast", "icmp", *sorted(INT_BINARY)),
    ("select", "cast", "icmp", "intrinsic", "intrinsic", "freeze", *sorted(INT_BINARY)),
)


class Operand(NamedTuple):
    width: int
    ref: str

    def __str__(self) -> str:
        return f"i{self.width} {self.ref}"


class Writer:
    """Writes instructions into `lines`. Their operands come from `pool`, where their results go."""

    def __init__(self, chance: Chance, width: int) -> None:
        self.chance, self.pick, self.width = chance, chance.one_of, width
        self.theme: tuple[str, ...] = self.pick(*THEMES)
        self.promising = self.pick(0, 0.1, 0.4)  # how likely each flag is
        self.unsettling = self.pick(0, 0, 0.1)  # how likely a constant is to be undef or poison
        self.pool = [Operand(self.width, f"%{name}") for name in "abc"]
        self.recent: list[Operand] = []  # operands, to be used again
        self.lines: list[str] = []
        self.names = 0

    def emit(self, width: int, text: str) -> Operand:
        self.names += 1
        self.lines.append(f"  %v{self.names} = {text}")
        self.pool.append(Operand(width, f"%v{self.names}"))
        return self.pool[-1]

    def constant(self, width: int) -> Operand:
        if self.chance.happens(self.unsettling):
            return Operand(width, self.pick("undef", "poison"))
        return Operand(width, str(self.chance.number(width)))

    def value(self, width: int = 0) -> Operand:
        fitting = [value for value in self.pool if width in (0, value.width)]
        again = [value for value in self.recent[-3:] if value in fitting]
        choices = self.pick(fitting[-1:], fitting[-3:], fitting, again or fitting)
        self.recent.append(self.chance.choice(choices or [self.constant(width or self.width)]))
        return self.recent[-1]

    def operand(self, width: int) -> Operand:
        return self.constant(width) if self.chance.happens(0.35) else self.value(width)

    def partner(self, left: Operand) -> Operand:
        """Seldom `left` itself, since `x - x` and `x < x` fold away with all that follows them."""
        others = (self.operand(left.width) for _ in range(3))
        return next((other for other in others if other != left), left)

    def flagged(self, opcode: str) -> str:
        flags = (flag for flag in FLAGS.get(opcode, ()) if self.chance.happens(self.promising))
        return " ".join([opcode, *flags])

    def compare(self, left: Operand, right: Operand) -> Operand:
        opcode = self.chance.usually("icmp", self.flagged("icmp"))
        return self.emit(1, f"{opcode} {self.pick(*sorted(PREDICATES))} {left}, {right.ref}")

    def resize(self, value: Operand, width: int) -> Operand:
        if width == value.width:
            return value
        cast = "trunc" if width < value.width else self.pick("zext", "sext")
        return self.emit(width, f"{self.flagged(cast)} {value} to i{width}")

    def select(self, left: Operand, right: Operand) -> Operand:
        """Often between the values compared, as in a minimum, or between `x` and `f(x)`."""
        width = left.width
        test = self.compare(left, right) if self.chance.happens(0.8) else self.value(1)
        if self.chance.happens(0.3):
            text = self.pick(f"sub i{width} 0, {left.ref}", f"add {left}, 1")
            right = self.emit(width, self.flagged(text[:3]) + text[3:])
        arms = [self.pick(arm, arm, self.operand(width)) for arm in (left, right)]
        self.chance.shuffle(arms)
        return self.emit(width, f"select {test}, {arms[0]}, {arms[1]}")

    def intrinsic(self, first: Operand) -> Operand:
        width, name = first.width, self.pick(*sorted(INT_INTRINSICS.keys() - {"bswap"}))
        inputs = [first, *(self.operand(width) for _ in range(INT_INTRINSICS[name] - 1))]
        if name in WITH_POISON_SWITCH:
            inputs.append(Operand(1, self.pick("false", "true")))
        listed = ", ".join(map(str, inputs))
        return self.emit(width, f"call i{width} @llvm.{name}.i{width}({listed})")

    def step(self) -> Operand:
        kind, left = self.pick(*self.theme), self.value()
        width, right = left.width, self.partner(left)
        match kind:
            case "select":
                return self.select(left, right)
            case "icmp":
                return self.compare(left, right)
            case "cast":
                return self.resize(left, self.pick(1, *[self.width, 2 * self.width] * 3, 5))
            case "intrinsic":
                return self.intrinsic(left)
            case "freeze":
                return self.emit(width, f"freeze {left}")
            case "shl" | "lshr" | "ashr" if self.chance.happens(0.8):
                right = Operand(width, str(self.pick(1, 2, self.chance.randrange(width)) % width))
            case _ if self.chance.happens(0.25):
                left, right = right, left
        return self.emit(width, f"{self.flagged(kind)} {left}, {right.ref}")


def source(chance: Chance, name: str) -> str:
    """It stores each value that nothing uses, so that poison in one cannot hide the others."""
    writer = Writer(chance, chance.one_of(3, 4, 8, 8, 8, 32))
    parameters = ", ".join(map(str, writer.pool))
    for _ in range(chance.randint(3, 16)):
        writer.step()
    kept = [v for v in writer.pool[3:] if v not in writer.recent or chance.happens(0.15)]
    for slot, value in enumerate(kept):
        writer.lines.append(f"  %slot{slot} = getelementptr i64, ptr %out, i64 {slot}")
        writer.lines.append(f"  store {value}, ptr %slot{slot}")
    body = "\n".join(writer.lines)
    return f"define void @{name}({parameters}, ptr %out) {{\n{body}\n  ret void\n}}"


def integers(chance: Chance, function: Function, poison: float = 0.04) -> list[Any]:
    widths = [parameter.width for parameter in function.arguments if parameter.width]
    return ["poison" if chance.happens(poison) else chance.number(width) for width in widths]


def arguments(chance: Chance, function: Function) -> list[Any]:
    return [*integers(chance, function), bytes(8 * 48)]
