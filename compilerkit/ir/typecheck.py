"""The typing rule of each opcode."""

from __future__ import annotations

from functools import lru_cache
from operator import attrgetter

from compilerkit.ir import types
from compilerkit.ir.instruction import Instruction
from compilerkit.ir.opcodes import (
    CASTS,
    FLAGS,
    FLOAT_BINARY,
    INT_BINARY,
    INT_INTRINSICS,
    MEMORY_INTRINSICS,
    WITH_POISON_SWITCH,
)
from compilerkit.ir.types import (
    FLOAT_BITS,
    I1,
    I8,
    I32,
    LABEL,
    VOID,
    ArrayType,
    FunctionType,
    IntType,
    PointerType,
    StructType,
    Type,
    VectorType,
)
from compilerkit.ir.values import Constant, Int

INTEGER, FLOAT, POINTER = "an integer", "a floating-point number", "a pointer"
CONVERSIONS = {
    **dict.fromkeys(["trunc", "zext", "sext"], (INTEGER, INTEGER)),
    **dict.fromkeys(["fptrunc", "fpext"], (FLOAT, FLOAT)),
    **dict.fromkeys(["fptoui", "fptosi"], (FLOAT, INTEGER)),
    **dict.fromkeys(["uitofp", "sitofp"], (INTEGER, FLOAT)),
    **dict.fromkeys(["ptrtoint", "ptrtoaddr"], (POINTER, INTEGER)),
    "inttoptr": (INTEGER, POINTER),
    "addrspacecast": (POINTER, POINTER),
}
_type_of = attrgetter("type")


def type_fault(instruction: Instruction) -> str | None:
    """What is wrong with the types in this instruction, if anything."""
    opcode, result = instruction.opcode, instruction.type
    given = list(map(_type_of, instruction.operands))
    if instruction.flags and (wrong := instruction.flags.difference(FLAGS.get(opcode, ()))):
        return f"`{opcode}` cannot have the flag `{min(wrong)}`"
    if instruction.details.align & (instruction.details.align - 1):
        return "an alignment must be a power of two"
    if opcode in ("br", "switch"):
        return _branch_fault(instruction, given)
    if opcode == "phi":
        fits = all(t is result for t in given[::2]) and all(t is LABEL for t in given[1::2])
        return _unless(
            fits and result is not LABEL, f"each entry must pair a {result} with a block"
        )
    if LABEL in given:
        return f"a block cannot be an operand of `{opcode}`"
    if opcode == "load" and len(given) == 1:
        return _access_fault(given[0], result)
    if opcode == "store" and len(given) == 2:
        return _access_fault(given[1], given[0])
    if opcode in INT_BINARY or opcode in FLOAT_BINARY:
        kind = INTEGER if opcode in INT_BINARY else FLOAT
        if _kind(result) != kind:
            return f"`{opcode}` needs {kind}, not {result}"
        fits = given == [result, result]
        return None if fits else f"`{opcode}` needs two operands of type {result}"
    if opcode in CASTS:
        return _cast_fault(opcode, given[0], result)
    match opcode, given:
        case "icmp" | "fcmp", [left, right] if left is right:
            fits = _kind(left) in ((INTEGER, POINTER) if opcode == "icmp" else (FLOAT,))
            return None if fits else f"`{opcode}` cannot compare values of type {left}"
        case "select", [test, then, otherwise] if then is otherwise is result:
            fits = test in (I1, types.with_lanes_of(result, I1))
            return _unless(fits, f"`select` chooses by an i1, not by {test}")
        case "alloca", [] | [IntType()]:
            return _unsized(instruction.details.element)
        case "getelementptr", [_, *_]:
            return _address_fault(instruction)
        case "call", _:
            return _call_fault(instruction)
        case "ret", _:
            wanted = instruction.function.type.result
            fits = given == ([] if wanted is VOID else [wanted])
            return _unless(fits, f"this function returns {wanted}, not {_listed(given) or 'void'}")
        case "freeze", [value] if value is result:
            return None
        case "store" | "load" | "icmp" | "fcmp" | "select" | "alloca" | "freeze", _:
            return f"`{opcode}` cannot take operands of type {_listed(given)}"
    return None


def _unless(fits: bool, fault: str) -> str | None:
    return None if fits else fault


def _listed(given: list[Type] | tuple[Type, ...]) -> str:
    return ", ".join(map(str, given))


@lru_cache
def _kind(type: Type) -> str:
    scalar = type.scalar
    if isinstance(scalar, IntType):
        return INTEGER
    return (
        POINTER if isinstance(scalar, PointerType) else FLOAT if scalar.text in FLOAT_BITS else ""
    )


def _bits(type: Type) -> int:
    lane = type.scalar
    lanes = type.count if isinstance(type, VectorType) else 1
    return lanes * (lane.width if isinstance(lane, IntType) else FLOAT_BITS.get(lane.text, 0))


def _unsized(type: Type) -> str | None:
    return None if types.is_sized(type) else f"{type} has no size, so it cannot be in memory"


@lru_cache
def _access_fault(address: Type, value: Type) -> str | None:
    if not isinstance(address, PointerType):
        return f"an address must be a ptr, not {address}"
    return _unsized(value)


@lru_cache
def _cast_fault(opcode: str, source: Type, result: Type) -> str | None:
    before, after = _bits(source), _bits(result)
    if opcode == "bitcast":
        fits = before == after and bool(_kind(source) and _kind(result))
        return _unless(fits, f"`bitcast` cannot turn {source} into {result}: it keeps every bit")
    takes, gives = CONVERSIONS[opcode]
    same_lanes = types.with_lanes_of(source, I1) is types.with_lanes_of(result, I1)
    if (_kind(source), _kind(result)) != (takes, gives) or not same_lanes:
        return f"`{opcode}` turns {takes} into {gives}, not {source} into {result}"
    if opcode.endswith("trunc"):
        return _unless(
            after < before, f"`{opcode}` must narrow, but goes from {source} to {result}"
        )
    if opcode.endswith("ext"):
        return _unless(after > before, f"`{opcode}` must widen, but goes from {source} to {result}")
    return None


def _branch_fault(branch: Instruction, given: list[Type]) -> str | None:
    if branch.opcode == "br":
        fits = given in ([LABEL], [I1, LABEL, LABEL])
        return _unless(fits, "`br` takes one label, or an i1 and two labels")
    if not isinstance(given[0], IntType) or any(type is not LABEL for type in given[1::2]):
        return "`switch` takes an integer, and a label for the default and for each case"
    seen = set()
    for case in branch.operands[2::2]:
        if not isinstance(case, Int) or case.type is not given[0]:
            return f"the case `{case.type} {case.ref}` is not a constant of type {given[0]}"
        if case in seen:
            return f"the case {case.ref} appears twice"
        seen.add(case)
    return None


def _address_fault(gep: Instruction) -> str | None:
    base, *indices = gep.operands
    if _kind(base.type) != POINTER or any(_kind(index.type) != INTEGER for index in indices):
        return "`getelementptr` takes a pointer, then integers"
    inside: Type | None = gep.details.element
    for index in indices[1:]:
        outer = inside
        if isinstance(outer, ArrayType | VectorType):
            inside = outer.element
        elif not isinstance(outer, StructType):
            return f"there is one index too many: {outer} has no parts"
        elif isinstance(index, Constant) and isinstance(index.type, VectorType):
            return None  # vectors are only carried
        elif not isinstance(index, Int) or index.type is not I32:
            return (
                f"a field of {outer} is chosen by a constant i32, not by {index.type} {index.ref}"
            )
        elif (inside := types.member(outer, index.value)) is None:
            return f"{outer} has no field {index.ref}"
    return _unsized(gep.details.element) if indices else None


def _call_fault(call: Instruction) -> str | None:
    signature = call.details.element
    given = tuple(argument.type for argument in call.arguments)
    if not isinstance(signature, FunctionType):
        return "a call must have a function's type"
    wanted = signature.parameters
    if given[: len(wanted) if signature.variadic else None] != wanted:
        return f"this call passes ({_listed(given)}) where ({_listed(wanted)}) is wanted"
    if call.operation in INT_INTRINSICS:
        switch = (I1,) if call.operation in WITH_POISON_SWITCH else ()
        fits = given == (call.type,) * INT_INTRINSICS[call.operation] + switch
        fits &= _kind(call.type) == INTEGER and (not switch or isinstance(call.operands[-2], Int))
        fits &= call.operation != "bswap" or _bits(call.type.scalar) % 16 == 0
        return _unless(fits, f"@{call.callee} cannot take ({_listed(given)}) and give {call.type}")
    if call.operation in MEMORY_INTRINSICS:
        second = INTEGER if call.operation == "memset" else POINTER
        fits = [_kind(type) for type in given] == [POINTER, second, INTEGER, INTEGER]
        fits = fits and given[3] is I1 and (second == POINTER or given[1] is I8)
        return _unless(fits, f"@{call.callee} cannot take ({_listed(given)})")
    return None
