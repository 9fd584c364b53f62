"""Control-flow graphs of any shape, as IR, with phis, memory and calls in their blocks."""

from typing import Any

from compilerkit.ir.function import Function
from compilerkit.ir.layout import X86_64
from fuzz import expressions
from fuzz.chance import Chance
from fuzz.expressions import Operand, Writer

PASSES = (
    *("simplifycfg", "early-cse", "mem2reg", "loop-rotate", "licm", "lcssa", "loop-simplify"),
    *("codegenprepare", "extract-region", "indvars", "loop-deletion", "loop-reduce", "dce"),
)
PRELUDE = f"""target datalayout = "{X86_64}"
@global = global i64 7
declare void @observe(ptr)
declare i1 @more()
declare i1 @peek(ptr) memory(argmem: read) nounwind willreturn
"""


def random_edges(chance: Chance, size: int) -> list[list[int]]:
    """Each block's targets. A few blocks are unreachable, and only a first target goes back."""
    targets: list[list[int]] = [[] for _ in range(size)]
    for block in range(1, size):
        if chance.happens(0.96) or block == 1:
            targets[max(0, block - chance.one_of(1, 1, 1, 2, 3))].append(block)
    looping = chance.one_of(0, 0.3, 0.6)
    for block, found in enumerate(targets[:-1]):
        for _ in range(chance.one_of(0, 0, 0, 0, 1, 1, 2) if found else chance.usually(1, 0, 2)):
            found.append(min(size - 1, block + chance.one_of(1, 2, 2, 3, size)))
        chance.shuffle(found)
        if block and len(found) == 1 and chance.happens(looping):
            found[: chance.usually(0, 1)] = [max(1, block - chance.one_of(0, 1, 1, 2, 3, size))]
    return targets


def reachable(targets: list[list[int]], avoiding: int) -> set[int]:
    found = [0] if avoiding else []
    for block in found:
        found += sorted(set(targets[block]) - {avoiding, *found})
    return set(found)


class GraphWriter(Writer):
    """A block may use the values of its dominators. Phis get their entries last of all."""

    def __init__(self, chance: Chance) -> None:
        super().__init__(chance, chance.one_of(3, 4, 8, 32))
        self.parameters = list(self.pool)
        self.targets = random_edges(chance, chance.randint(3, 12))
        blocks = range(len(self.targets))
        self.sources = [[s for s in blocks for t in self.targets[s] if t == b] for b in blocks]
        without = [reachable(self.targets, block) for block in blocks]
        self.dominators = [[d for d in range(b) if b not in without[d]] for b in blocks]
        self.places = chance.sample(["%x", "%x", "%y", "%y", "%p", "@global", "indexed"], 3)
        del self.places[self.pick(1, 2, 3) :]
        self.accessing = self.pick(0, 0.3, 0.7)  # how likely a step is to touch memory
        self.showing = self.pick(0.1, 0.5, 0.9)  # how likely a block is to let its work be seen
        self.phis: list[list[Operand]] = []
        self.defined: list[list[Operand]] = []
        self.counted: dict[tuple[int, int], Operand] = {}  # what each back edge gives its counter

    def access(self) -> None:
        place, type = self.pick(*self.places), f"i{self.width}"
        if place == "indexed":
            base, flag = self.pick("%p", "%array"), self.pick("", "inbounds ")
            index = self.value(self.width)
            if self.chance.happens(0.7):
                index = self.emit(self.width, f"and {index}, 3")
            place = self.emit(0, f"getelementptr {flag}{type}, ptr {base}, {index}").ref
            self.pool.pop()
        volatile = "volatile " * (place in ("%p", "@global") and self.chance.happens(0.1))
        match self.chance.weighted({"load": 4, "store": 4, "observe": 0.7, "peek": 0.5}):
            case "load":
                self.emit(self.width, f"load {volatile}{type}, ptr {place}")
            case "store":
                self.lines.append(f"  store {volatile}{self.operand(self.width)}, ptr {place}")
            case "observe":
                self.lines.append(f"  call void @observe(ptr {place})")
            case "peek":
                self.emit(1, f"call i1 @peek(ptr {place})")

    def test(self) -> Operand:
        if self.chance.happens(0.3) and any(value.width == 1 for value in self.pool):
            return self.value(1)  # one that an earlier branch may have settled, or a phi
        left = self.value()
        return self.compare(left, self.partner(left))

    def back_edge_test(self, block: int, header: int) -> Operand:
        """The header's first phi counts the trips, if the cycle is a natural loop."""
        if header not in [*self.dominators[block], block] or self.chance.happens(0.1):
            return self.emit(1, "call i1 @more()")
        counter, step = self.phis[header][0], self.chance.usually(self.pick(1, 1, -1), 2, 3, -2)
        new = self.emit(counter.width, f"{self.flagged('add')} {counter}, {step}")
        self.counted[block, header] = new
        bound = self.pick(self.constant(new.width), *self.parameters)
        test = self.compare(self.pick(counter, new, new), bound)
        if self.chance.happens(0.2):
            joined = self.pick("and {}, {.ref}", "or {}, {.ref}", "select {}, {}, i1 false")
            return self.emit(1, joined.format(test, self.test()))
        return test

    def digest(self, values: list[Operand]) -> Operand:
        """A value that depends on those of these that nothing has used, to keep them alive."""
        total = self.parameters[0]
        for value in values:
            if value not in self.recent or value is values[-1]:
                same_width = self.resize(value, self.width)
                total = self.emit(
                    self.width, f"{self.pick('sub', 'xor')} {same_width}, {total.ref}"
                )
        return total

    def terminator(self, block: int) -> str:
        targets = self.targets[block]
        labels = [f"label %b{target}" for target in targets]
        if not targets:
            if block < len(self.targets) - 1 and self.chance.happens(0.3):
                return "unreachable"
            return f"ret {self.digest(self.pool[3:])}"
        if len(targets) == 1 and self.chance.happens(0.97):
            return f"br {labels[0]}"
        if len(targets) == 2 and self.chance.happens(0.9):
            test = self.back_edge_test(block, targets[0]) if targets[0] <= block else self.test()
            self.chance.shuffle(labels)
            return f"br {test}, {labels[0]}, {labels[1]}"
        self.chance.shuffle(labels)
        cases = (f"i{self.width} {case}, {label}" for case, label in enumerate(labels[1:], -1))
        key = self.chance.usually(self.value, self.operand)(self.width)
        return f"switch {key}, {labels[0]} [ {' '.join(cases)} ]"

    def available(self, block: int) -> list[Operand]:
        above = (value for other in self.dominators[block] for value in self.defined[other])
        return [*self.parameters, *above]

    def body(self, block: int) -> list[str]:
        sources, self.lines = self.sources[block], []
        count = self.pick(0, 1, 2, 3) if sources[1:] else self.chance.usually(0, len(sources))
        widths = [self.pick(1, *[self.width] * 4) for _ in range(count)]
        is_junction = len(sources) > 1 and len(self.targets[block]) == 2 and max(sources) < block
        if is_junction and self.chance.happens(0.3):
            return self.junction(block)
        widths[:0] = [self.width] * any(source >= block for source in sources)
        self.phis.append([Operand(w, f"%phi{block}.{n}") for n, w in enumerate(widths)])
        above = self.available(block)
        self.pool = [*above, *self.phis[block]]
        for _ in range(self.pick(0, 0, 1, 1, 2, 4)):
            if self.chance.happens(self.accessing):
                self.access()
            else:
                self.step()
        if self.lines and self.chance.happens(self.showing):
            self.lines.append(f"  call void @show({self.digest(self.pool[len(above) :])})")
        end = self.terminator(block)
        self.defined.append(self.pool[len(above) :])
        return [*self.lines, f"  {end}"]

    def junction(self, block: int) -> list[str]:
        """A block that only branches on a phi, as clang makes for `a && b`."""
        test, (then, otherwise) = Operand(1, f"%phi{block}"), self.targets[block]
        self.phis.append([test])
        self.defined.append([])
        return [f"  br {test}, label %b{then}, label %b{otherwise}"]

    def phi(self, block: int, phi: Operand) -> str:
        values = {}
        for source in self.sources[block]:
            self.pool = [*self.available(source), *self.defined[source]]
            counted = self.counted.get((source, block)) if phi is self.phis[block][0] else None
            values[source] = counted or self.operand(phi.width)
        entries = (f"[ {values[source].ref}, %b{source} ]" for source in self.sources[block])
        return f"  {phi.ref} = phi i{phi.width} {', '.join(entries)}"


def source(chance: Chance, name: str) -> str:
    writer = GraphWriter(chance)
    type, bodies = f"i{writer.width}", [writer.body(b) for b in range(len(writer.targets))]
    variables = [f"%x = alloca {type}", f"%y = alloca {type}", f"%array = alloca [4 x {type}]"]
    variables += [f"store {type} %b, ptr %x", *[f"store {type} 1, ptr %y"] * chance.happens(0.7)]
    bodies[0][:0] = [f"  {line}" for line in variables if writer.accessing]
    parameters = ", ".join(map(str, writer.parameters))
    lines = [f"define {type} @{name}({parameters}, ptr %p) {chance.one_of('', 'mustprogress')} {{"]
    for block, body in enumerate(bodies):
        lines += [f"b{block}:", *(writer.phi(block, phi) for phi in writer.phis[block]), *body]
    return PRELUDE + "\n".join([*lines, "}", f"declare void @show({type})"])


def arguments(chance: Chance, function: Function) -> list[Any]:
    return [*expressions.integers(chance, function), chance.randbytes(64)]
