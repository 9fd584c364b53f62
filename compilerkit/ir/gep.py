"""How the indices of a `getelementptr` lead down through a type.

The first index counts whole elements from the base. Each later one goes a *level* down, and picks
a field of a struct, or counts the elements of an array or a vector:

    getelementptr { i8, [4 x i32] }, ptr %p, i64 %n, i32 1, i64 %k

    index    outer                inner                bytes that it adds
    %n       None                 { i8, [4 x i32] }    %n times the size of inner
    1        { i8, [4 x i32] }    [4 x i32]            the offset of field 1 in outer
    %k       [4 x i32]            i32                  %k times the size of inner
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from compilerkit.ir.types import ArrayType, StructType, Type, VectorType
from compilerkit.ir.values import Int, Value


def levels(element: Type, indices: Iterable[Value]) -> Iterator[tuple[Value, Type | None, Type]]:
    """Each index, with the *outer* type that it picks from and the *inner* type that it picks."""
    outer, inner = None, element
    for index in indices:
        if isinstance(outer, StructType) and isinstance(index, Int):
            inner = outer.fields[index.value]
        elif isinstance(outer, (ArrayType, VectorType)):
            inner = outer.element
        yield index, outer, inner
        outer = inner
