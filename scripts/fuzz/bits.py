"""Ways to count bits, with and without a loop, in C. Most are wrong in some small detail."""

from typing import Any

from compilerkit.ir.function import Function
from fuzz.chance import Chance

PASSES = ("loop-idiom", "instcombine", "loop-rotate", "simplifycfg", "indvars", "reassociate")
WIDTHS = {"char": 8, "short": 16, "int": 32, "long": 64}


class Writer:
    """Writes code that counts something about `x` in `n`."""

    def __init__(self, chance: Chance) -> None:
        self.chance, self.usually, self.pick = chance, chance.usually, chance.one_of
        size = self.pick("char", "short", "int", "int", "int", "long")
        self.width, self.type = WIDTHS[size], f"{self.pick('un', 'un', '')}signed {size}"

    def any_type(self) -> str:
        return f"{self.pick('un', '')}signed {self.pick(*WIDTHS)}"

    def near_type(self) -> str:
        return self.usually(self.type, self.any_type())

    def near(self, number: int) -> int:
        return self.usually(number, number - 1, number + 1, number // 2, number * 2)

    def literal(self, bits: int) -> str:
        return f"{bits % 2**self.width:#x}{'ul' if self.width == 64 else 'u'}"

    def nonzero(self) -> str:
        usual = self.pick("x", "x != 0", "x > 0")
        return self.usually(usual, "x > 1", "x >= 0", "x != 1", "x & 255", "x && n < 5", "x != y")

    def count(self) -> str:
        return self.usually("n++;", "n--;", "n += 2;", "n += y;", "n ^= 1;", "n += 100;", "n = x;")

    def count_if(self, bit: str) -> str:
        negated = f"if (!({bit})) n++;"
        return self.pick(f"n += {bit};", f"if ({bit}) {self.count()}", negated, f"n += !!({bit});")

    def repeat(self, test: str, *body: str) -> str:
        extra = self.usually("", "y += n;", "y ^= x;", "*out += 1;", "y = x;", "if (n == y) break;")
        statements = [*body, extra]
        if self.chance.happens(0.3):
            self.chance.shuffle(statements)
        block = f"{{ {' '.join(statements)} }}"
        return self.pick(*[f"while ({test}) {block}"] * 2, f"do {block} while ({test});")

    def clearing(self) -> str:
        usual = self.pick("x &= x - 1;", "x = (x - 1) & x;", "x -= x & -x;", "x ^= x & -x;")
        mutants = "x &= x - 2;", "x &= x + 1;", "x |= x + 1;", "x &= y - 1;", "x &= x >> 1;"
        narrowed = f"x &= ({self.any_type()})(x - 1);"
        return self.repeat(self.nonzero(), self.usually(usual, narrowed, *mutants), self.count())

    def shifting(self) -> str:
        shift = self.usually(self.pick("x >>= 1;", "x /= 2;"), "x >>= 2;", "x <<= 1;", "x /= 3;")
        bit = self.usually(self.pick("x & 1", "x % 2"), "x & 2", "x & 3", "~x & 1", "x < 0")
        return self.repeat(self.nonzero(), self.pick(self.count(), self.count_if(bit)), shift)

    def seeking(self) -> str:
        top = self.literal(self.near(1 << self.width - 1))
        test, shift = self.pick(
            (f"!(x & {self.near(1)})", "x >>= 1;"),
            ("x & 1", "x >>= 1;"),
            (f"!(x & {top})", "x <<= 1;"),
            (self.pick("x > 0", "x >= 0", "x < 0", "x"), "x <<= 1;"),
        )
        limit = self.pick("", "", " && x", f" && n < {self.near(self.width)}")
        return self.repeat(f"({test}){limit}", self.count(), shift)

    def indexing(self) -> str:
        first, end, one = self.usually(0, 1, 4), self.near(self.width), self.literal(1)
        indices = self.pick(
            f"i = {first}; i {self.usually('<', '<=', '!=')} {end}; i += {self.usually(1, 2)}",
            f"i = {end - 1}; i {self.usually('>=', '>')} {first}; i--",
        )
        bit = self.pick("x >> i & 1", f"x & {one} << i", self.usually("x >> i", "(x ^ y) >> i & 1"))
        if self.chance.happens(0.3):
            indices = self.pick(
                f"m = {self.near(1)}; {self.usually('m', 'm <= x', 'm < 64')}; m <<= 1",
                f"m = {self.literal(self.near(1 << self.width - 1))}; m; m >>= 1",
            )
            bit = "x & m"
        found = self.pick("break;", "return i;", "{ n = i; break; }", "n = i;")
        body = self.pick(self.count_if(bit), f"if ({bit}) {found} {self.pick('', self.count())}")
        return f"for ({indices}) {{ {body} }}"

    def mask(self, size: int) -> str:
        """The low half of each field of twice this size."""
        bits = (2**64 - 1) // (2**size + 1)
        flipped = bits ^ 1 << self.chance.randrange(self.width)
        return self.literal(flipped if self.chance.happens(0.03) else bits)

    def fields(self) -> str:
        """Adding neighbouring fields, side by side in one word."""
        steps = []
        for size in (2**level for level in range(self.width.bit_length() - 1)):
            mask, upper = self.mask(size), f"(x >> {size + self.chance.happens(0.02)})"
            ways = [f"x = (x & {mask}) + ({upper} & {self.mask(size)});"]
            if size == 8 and self.chance.happens(0.6):
                ones = self.literal(self.near(2**64 // 255))
                product = f"x = ({self.near_type()})(x * {ones}) >> {self.width - self.near(8)};"
                steps.append(self.pick(product, product, f"x %= {self.near(255)};"))
                break
            ways += [f"x -= {upper} & {mask};"] * (size == 1)
            if size > 2 or self.chance.happens(0.05):
                ways += [f"x = (x + {upper}) & {mask};", *[f"x += {upper};"] * (size > 4)]
            steps.append(self.pick(*ways))
        return f"{' '.join(steps)} n += x & {self.usually(127, 63, 31, 15, 255, -1)};"


def source(chance: Chance, name: str) -> str:
    writer, usually = Writer(chance), chance.usually
    ways = writer.clearing, writer.shifting, writer.seeking, writer.indexing, writer.fields
    guard = f"if ({writer.nonzero()})", f"if (!x) return {writer.near(writer.width)};", "if (y)"
    start = usually("v", "v & 0xf7", "v | 1", "~v", "v ^ y", "v >> 1", "v + 1", "-v")
    counter = chance.one_of("int", "int", "unsigned", writer.any_type())
    return f"""long {name}({writer.near_type()} v, {writer.near_type()} y, int *out) {{
  {writer.type} x = {start}; {writer.near_type()} m = 0; int i = 0;
  {counter} n = {chance.one_of("0", "0", "y", usually("0", "1", "-1", "120", "v"))};
  {chance.one_of("", "", "", *guard)} {{ {chance.choice(ways)()} }}
  return {chance.one_of("n", "n", "n + i * 1000L", "n ^ x", "n + (m ^ y)", usually("n", "n > 3"))};
}}"""


def arguments(chance: Chance, function: Function) -> list[Any]:
    v, y = (parameter.width for parameter in function.arguments[:2])
    sparse = chance.getrandbits(v) << chance.randrange(v) & (1 << v) - 1 >> chance.randrange(v)
    return [chance.one_of(chance.number(v), chance.number(v), sparse, 0), chance.number(y), [0]]
