"""Nests of counted loops that add up sums, in C: work for scalar evolution and the expander."""

from typing import Any

from compilerkit.ir.function import Function
from fuzz.chance import Chance

PASSES = ("indvars", "loop-reduce", "loop-rotate", "loop-deletion", "licm", "loop-idiom")
TYPES = ("unsigned", "unsigned long", "int", "long", "unsigned char", "signed char", "short")
SUMS = ("s", "t", "u")
NESTING = (0.9, 0.5, 0.1, 0)  # at each depth, how likely a statement is to be a loop


class Writer:
    """`counters` are those of the loops around the place being written, outermost first."""

    def __init__(self, chance: Chance) -> None:
        self.chance = chance
        self.types = TYPES if chance.happens(0.4) else [chance.choice(TYPES)]
        self.counters: list[str] = []

    def type(self) -> str:
        return self.chance.choice(self.types)

    def atom(self) -> str:
        number = str(self.chance.randint(1, 4))
        return self.chance.one_of(*self.counters * 3, *SUMS, "n", "m", number)

    def comparison(self) -> str:
        return f"{self.atom()} {self.chance.one_of('<', '>', '!=', '>=', '==')} {self.atom()}"

    def expression(self) -> str:
        left, right, pick = self.atom(), self.atom(), self.chance.one_of
        return pick(
            left,
            f"({left} {pick(*'+-*')} {right})",
            f"({left} {pick(*'+-*')} {right} {pick(*'+-*')} {self.atom()})",
            f"({left} {pick('>> 1', '<< 1', '& 3', '/ 2', '% 4', '| 1', '/ 3')})",
            f"({pick(self.comparison(), f'{left} < {right}')} ? {left} : {right})",
            f"({pick(*TYPES)})({left} {pick(*'+-*')} {pick(right, '100', '127')})",
        )

    def statement(self) -> str:
        chance, pick = self.chance, self.chance.one_of
        if chance.happens(NESTING[len(self.counters)]):
            return self.loop()
        total, outer, inner = pick(*SUMS), *(self.counters * 2 or ["n", "m"])[:2]
        inner = pick(inner, *self.counters[-1:] * 3)
        step = pick(inner, inner, outer, "n", "2", f"2 * {inner}", f"{inner} * {outer}")
        index = pick(inner, inner, f"{outer} * {pick('3', 'm')} + {inner}", self.expression())
        leave = pick("break", "continue", "goto out") if self.counters else "goto out"
        return chance.weighted(
            {
                f"{total} += {step};": 8,
                f"{total} {pick(*'++-*')}= {self.expression()};": 4,
                f"{total} = {pick('0', self.expression())};": 2,
                f"if ({self.comparison()}) {leave};": 2,
                f"if ({self.comparison()}) {total} += {step};": 1,
                f"{total} {pick('<<= 1', '>>= 1')};": 0.5,
                f"*p++ = {pick('0', total)};": 0.5,
                f"{total} += a[{index}];": 1,
                f"a[{index}] = {pick(total, total, '0', f'b[{index}]', f'a[{index} + 1]')};": 3,
            }
        )

    def loop(self) -> str:
        chance, pick, i = self.chance, self.chance.one_of, "ijk"[len(self.counters)]
        low = chance.usually(pick("0", "0", "1", *self.counters), "m", "n", "-2", "120", "n - 3")
        high = chance.usually(pick(*self.counters * 2, *"nnm3"), "s", "127", self.expression())
        self.counters.append(i)
        body = [self.statement() for _ in range(pick(1, 1, 2, 3))]
        self.counters.pop()
        if not self.counters and chance.happens(0.3):
            body = [f"{pick(*SUMS)} = 0;", *body, f"b[{i}] = s + t + u;"]
        block, type = f"{{ {' '.join(body)} }}", self.type()
        step = chance.usually(pick(*"11123"), "m", "4", "100", i)
        up, down = pick("<", "<", "<=", "!="), pick(">", ">", ">=", "!=")
        test = f"{i} {up} {high}"
        test = chance.usually(test, f"{test} && {self.comparison()}", f"{i} + 1 {up} {high}")
        ending = pick(f"{i}++", f"++{i}")
        return f"{pick(*SUMS)} = 0; " * chance.happens(0.3) + chance.weighted(
            {
                f"for ({type} {i} = {low}; {test}; {i} += {step}) {block}": 5,
                f"for ({type} {i} = {high}; {i} {down} {low}; {i} -= {step}) {block}": 2,
                f"{{ {type} {i} = {low}; do {block} while ({ending} {up} {high}); }}": 3,
                f"for ({type} {i} = {high}; {i}--;) {block}": 0.5,
            }
        )


def source(chance: Chance, name: str) -> str:
    writer = Writer(chance)
    type = writer.type
    body = "\n  ".join(writer.statement() for _ in range(chance.one_of(1, 1, 2)))
    return f"""long {name}({type()} n, {type()} m, int *restrict a, int *restrict b) {{
  {type()} s = 0; {type()} t = 1; {type()} u = m; int *p = a;
  {body}
  out: return {chance.one_of("s", "s + t * 3L + u * 7L", "s ^ t ^ u", "p - a")};
}}"""


def arguments(chance: Chance, function: Function) -> list[Any]:
    """Small bounds; or two that are close together, perhaps where their type wraps."""
    n, m = (parameter.width for parameter in function.arguments[:2])
    edge = chance.number(min(n, m)) * chance.happens(0.25)
    bounds = [(edge + chance.randrange(-1, 6)) % (1 << width) for width in (n, m)]
    return [*bounds, list(range(1, 40)), list(range(100, 139))]
