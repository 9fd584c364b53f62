"""Terms: how the expressions of a pattern are written in Python, and printed.

What they mean, and how they are matched and built, is in patterns.py.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from compilerkit.errors import Error
from compilerkit.ir.opcodes import (
    FLAG_ORDER,
    FLAGS,
    INFIX,
    INT_CASTS,
    INT_INTRINSICS,
    PREDICATES,
    WITH_POISON_SWITCH,
)
from compilerkit.text import counted

OPERAND_COUNTS = {"select": 3, **dict.fromkeys(INT_CASTS, 1), **INT_INTRINSICS}  # the rest have two


def _operator(operation: str, reflected: bool = False) -> Callable[[Term, Term | int], Term]:
    return lambda a, b: term(operation, b, a) if reflected else term(operation, a, b)


@dataclass(frozen=True)
class Term:
    """An `operation` of the IR on `operands`, or a leaf, whose `operation` is one of:

    variable, constant   called `name`
    number               the low bits of `number`
    width                the number of bits in the variable `like`, or else in its own type
    signed-min           the sign bit alone
    """

    operation: str
    operands: tuple[Term, ...] = ()
    name: str = ""
    number: int = 0
    flags: frozenset[str] = frozenset()
    like: str = ""  # on a cast, the variable whose type the result has
    one_use: bool = False

    __add__, __radd__ = _operator("add"), _operator("add", reflected=True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", reflected=True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", reflected=True)
    __and__, __rand__ = _operator("and"), _operator("and", reflected=True)
    __or__, __ror__ = _operator("or"), _operator("or", reflected=True)
    __xor__, __rxor__ = _operator("xor"), _operator("xor", reflected=True)
    __lshift__, __rlshift__ = _operator("shl"), _operator("shl", reflected=True)

    def __neg__(self) -> Term:
        return 0 - self

    def __invert__(self) -> Term:
        return self ^ -1

    def _ambiguous(self, other: object) -> Term:
        raise Error(
            "say whether it is signed: lshr or ashr, udiv or sdiv, urem or srem, ult or slt"
        )

    __rshift__ = __rrshift__ = __floordiv__ = __truediv__ = __mod__ = _ambiguous
    __lt__ = __le__ = __gt__ = __ge__ = _ambiguous

    def __bool__(self) -> bool:
        raise Error("a term is neither true nor false: write & | ~ for `and`, `or` and `not`")

    def __repr__(self) -> str:
        text = _text(self)
        for word in [*filter(self.flags.__contains__, FLAG_ORDER), *["one_use"] * self.one_use]:
            text = f"{word}({text})"
        return text

    def walk(self) -> Iterator[Term]:
        """This term and all that are inside it, from left to right."""
        waiting = [self]
        while waiting:
            yield (part := waiting.pop())
            waiting += part.operands[::-1]

    @cached_property
    def is_constant(self) -> bool:
        return all(part.operation != "variable" for part in self.walk())


def _text(whole: Term) -> str:
    operation, operands = whole.operation, whole.operands
    if operation in INFIX:
        left, right = (f"({t})" if _is_bare_infix(t) else repr(t) for t in operands)
        sign = _prefix(whole)
        return {"-": f"-{right}", "~": f"~{left}"}.get(sign, f"{left} {INFIX[operation]} {right}")
    if operands:
        inside = [*map(repr, operands), *[f"to={whole.like}"] * bool(whole.like)]
        return f"{'abs_' if operation == 'abs' else operation}({', '.join(inside)})"
    if operation == "number":
        return hex(whole.number) if whole.number >= 0x1000 else str(whole.number)
    return f"width_of({whole.like})" if whole.like else whole.name


def _prefix(whole: Term) -> str:
    if whole.operation == "sub" and whole.operands[0] == as_term(0):
        return "-"
    return "~" if whole.operation == "xor" and whole.operands[1] == as_term(-1) else ""


def _is_bare_infix(whole: Term) -> bool:
    return whole.operation in INFIX and not (whole.flags or whole.one_use or _prefix(whole))


# Writing terms


def as_term(item: Term | int) -> Term:
    if isinstance(item, Term):
        return item
    if not isinstance(item, int):
        raise Error(f"a term is made of variables and whole numbers, not {item!r}")
    return Term("number", number=int(item))


def term(operation: str, *operands: Term | int) -> Term:
    """Any operation by its name. `ctlz`, `cttz` and `abs` may leave out their poison switch."""
    count = OPERAND_COUNTS.get(operation, 2)
    if len(operands) not in (count, count + (operation in WITH_POISON_SWITCH)):
        raise Error(f"{operation} takes {counted(count, 'operand')}, not {len(operands)}")
    return Term(operation, tuple(map(as_term, operands)))


def variables(names: str) -> tuple[Term, ...]:
    """`x, y = variables("x y")`: each matches any integer value."""
    return tuple(Term("variable", name=name) for name in names.replace(",", " ").split())


def constants(names: str) -> tuple[Term, ...]:
    """`C, D = constants("C D")`: each matches any integer constant."""
    return tuple(replace(variable, operation="constant") for variable in variables(names))


def width_of(variable: Term) -> Term:
    """The number of bits in a variable. `WIDTH` is that of the type where it stands."""
    return Term("width", like=_name(variable))


def one_use(pattern: Term) -> Term:
    """Matches only an instruction with no other user, which a rewrite will leave dead."""
    return replace(pattern, one_use=True)


def flagged(operation: Term, *flags: str) -> Term:
    for flag in flags:
        opcode = "icmp" if operation.operation in PREDICATES else operation.operation
        if flag not in FLAGS.get(opcode, ()):
            raise Error(f"{operation} cannot have the flag {flag}")
    return replace(operation, flags=operation.flags.union(flags))


def _name(variable: Term) -> str:
    if as_term(variable).operation not in ("variable", "constant"):
        raise Error(f"expected a variable, not {variable}")
    return variable.name


def _function(operation: str) -> Callable[..., Term]:
    return lambda *operands: term(operation, *operands)


def _cast(operation: str) -> Callable[..., Term]:
    return lambda x, to=None: replace(term(operation, x), like="" if to is None else _name(to))


def _flag(flag: str) -> Callable[[Term], Term]:
    return lambda operation: flagged(as_term(operation), flag)


WIDTH, SIGNED_MIN = Term("width", name="WIDTH"), Term("signed-min", name="SIGNED_MIN")
SIGNED_MAX = ~SIGNED_MIN
udiv, sdiv, urem, srem = map(_function, ["udiv", "sdiv", "urem", "srem"])
lshr, ashr, select = map(_function, ["lshr", "ashr", "select"])
eq, ne, ult, ule, ugt, uge = map(_function, ["eq", "ne", "ult", "ule", "ugt", "uge"])
slt, sle, sgt, sge = map(_function, ["slt", "sle", "sgt", "sge"])
ctpop, ctlz, cttz, abs_ = map(_function, ["ctpop", "ctlz", "cttz", "abs"])
bswap, bitreverse, fshl, fshr = map(_function, ["bswap", "bitreverse", "fshl", "fshr"])
smin, smax, umin, umax = map(_function, ["smin", "smax", "umin", "umax"])
trunc, zext, sext = map(_cast, ["trunc", "zext", "sext"])  # trunc(C, to=x) has the type of x
nsw, nuw, exact = map(_flag, ["nsw", "nuw", "exact"])
disjoint, nneg, samesign = map(_flag, ["disjoint", "nneg", "samesign"])
