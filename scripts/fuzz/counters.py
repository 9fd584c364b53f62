"""Small loops as IR, with any flags and any test, in so few bits that their counters often wrap."""

from typing import Any

from compilerkit import optimize, parse
from compilerkit.ir.function import Function
from compilerkit.ir.layout import X86_64
from fuzz import expressions
from fuzz.chance import Chance
from fuzz.expressions import Operand, Writer

PASSES = ("indvars", "indvars", "loop-reduce", "loop-deletion", "loop-rotate")
THEMES = (
    ("add", "mul", "cast"),
    ("add", "sub", "mul", "shl", "cast", "cast", "select"),
    ("add", "select", "icmp", "cast", "lshr", "ashr", "udiv", "urem", "and", "or", "xor"),
)


class LoopWriter(Writer):
    """The variables are in memory, and it is left to mem2reg to make their phis."""

    def __init__(self, chance: Chance) -> None:
        super().__init__(chance, chance.one_of(3, 4, 4, 5))
        self.theme, self.promising, self.unsettling = self.pick(*THEMES), self.pick(0, 0.2, 0.4), 0
        self.parameters = list(self.pool)
        widths = [self.width, self.pick(self.width, 2 * self.width), self.pick(self.width, 3, 8)]
        self.widths = {name: self.pick(*widths) for name in "ijst"}
        self.counters: list[str] = []  # of the loops around the place being written
        self.labels = 0

    def label(self) -> str:
        self.labels += 1
        return f"b{self.labels}"

    def enter(self, label: str) -> None:
        self.lines += [f"  br label %{label}", f"{label}:"]

    def leave_unless(self, test: Operand, exit: str) -> None:
        stay = self.label()
        self.lines += [f"  br {test}, label %{stay}, label %{exit}", f"{stay}:"]

    def read(self, name: str) -> Operand:
        return self.emit(self.widths[name], f"load i{self.widths[name]}, ptr %{name}")

    def write(self, name: str, value: Operand) -> None:
        self.lines.append(f"  store {self.resize(value, self.widths[name])}, ptr %{name}")

    def fixed(self, width: int) -> Operand:
        return self.pick(self.constant(width), self.resize(self.pick(*self.parameters), width))

    def derived(self, *names: str) -> Operand:
        """One of these variables, or something made from them."""
        self.pool = self.parameters[: self.pick(0, 1)]
        value = [self.read(name) for name in names or "s"][-1]
        for _ in range(self.pick(0, 0, 1, 1, 2, 3)):
            value = self.step()
        return value

    def grow(self, name: str, amount: Operand) -> None:
        old, opcode = self.read(name), self.chance.usually("add", "sub", "sub", "shl", "lshr")
        amount = self.resize(amount, old.width)
        self.write(name, self.emit(old.width, f"{self.flagged(opcode)} {old}, {amount.ref}"))

    def test(self, counter: str) -> Operand:
        left = self.derived(counter) if self.chance.happens(0.3) else self.read(counter)
        left = self.resize(left, self.chance.usually(left.width, 2 * left.width))
        if self.chance.happens(0.2):
            return self.compare(left, self.resize(self.read(self.pick(*self.widths)), left.width))
        return self.compare(left, self.fixed(left.width))

    def statement(self, exit: str) -> None:
        total, counter = self.pick(*"sst"), self.pick(*self.counters)
        kinds = {
            "sum": 6,
            "last": 2,
            "store": 3,
            "break": 1,
            "if": 1,
            "loop": 1.5 * (counter < "j"),
        }
        match self.chance.weighted(kinds):
            case "sum":
                amounts = self.derived(*self.counters), self.fixed(self.width), self.read("t")
                self.grow(total, self.pick(*amounts, amounts[1]))
            case "last":
                self.write(total, self.derived(*self.chance.sample("st", 1), *self.counters))
            case "store":
                index, step = self.derived(self.pick(counter, total)), self.pick("i8", "[3 x i8]")
                address = self.emit(0, f"getelementptr {step}, ptr %middle, {index}").ref
                self.lines.append(f"  store {self.read(total)}, ptr {address}")
            case "break":
                self.leave_unless(self.test(counter), self.pick(exit, "done"))
            case "if":
                self.leave_unless(self.test(counter), join := self.label())
                self.grow(total, self.derived(counter))
                self.enter(join)
            case "loop" if len(self.counters) < 2:
                self.loop()

    def loop(self) -> None:
        counter, header, exit = "ij"[len(self.counters)], self.label(), self.label()
        width, is_rotated = self.widths[counter], self.chance.happens(0.6)
        self.write(counter, self.pick(self.fixed(width), *map(self.read, self.counters)))
        if is_rotated and self.chance.happens(0.4):
            self.leave_unless(self.test(counter), exit)
        self.enter(header)
        if not is_rotated:
            self.leave_unless(self.test(counter), exit)
        self.counters.append(counter)
        for _ in range(self.pick(1, 2, 2, 3)):
            self.statement(exit)
        self.counters.pop()
        step = Operand(width, str(self.pick(1, 1, 1, -1, -1, 2, 3, -2, -3)))
        self.grow(counter, self.chance.usually(step, self.fixed(width)))
        if is_rotated:
            self.lines.append(f"  br {self.test(counter)}, label %{header}, label %{exit}")
        else:
            self.lines.append(f"  br label %{header}")
        self.lines.append(f"{exit}:")


def source(chance: Chance, name: str) -> str:
    writer = LoopWriter(chance)
    writer.lines += ["entry:", "  %middle = getelementptr i8, ptr %out, i64 400"]
    for variable, width in writer.widths.items():
        writer.lines.append(f"  %{variable} = alloca i{width}")
        writer.write(variable, writer.fixed(width))
    writer.loop()
    writer.enter("done")
    for slot, variable in enumerate(chance.one_of("s", "st", "sti", "i")):
        writer.lines.append(f"  %slot{slot} = getelementptr i64, ptr %out, i64 {slot}")
        writer.lines.append(f"  store {writer.read(variable)}, ptr %slot{slot}")
    parameters = ", ".join(map(str, writer.parameters))
    header = f"define void @{name}({parameters}, ptr %out) {chance.one_of('', 'mustprogress')} {{"
    text = "\n".join([f'target datalayout = "{X86_64}"', header, *writer.lines, "ret void }"])
    return str(optimize(parse(text), "mem2reg,dce").after)


def arguments(chance: Chance, function: Function) -> list[Any]:
    return [*expressions.integers(chance, function, poison=0.1), bytes(800)]
