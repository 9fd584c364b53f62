"""The copy of a module that LLVM's back end is given: tied to no CPU, system or source file."""

from __future__ import annotations

import re

from compilerkit.ir.function import Function
from compilerkit.ir.module import Global, Module
from compilerkit.ir.references import mentions
from compilerkit.ir.types import I8
from compilerkit.ir.values import Attributes

# Words that would choose the CPU, switch the back end off, or belong to another system.
_TIES = re.compile(
    r"optnone$|!|arm_|aarch64_|riscv_|dll(im|ex)port$"
    r'|"(target-|tune-cpu|frame-pointer|probe-stack|use-soft-float)'
)
# Branch weights decide the order of the blocks. The back end needs no other metadata.
LAYOUT_HINTS = ("!prof", "!unpredictable")


def whole(module: Module) -> Module:
    """Every function and variable."""
    copy = _shell(module)
    for item in module.symbols.values():
        _add(item, copy, LAYOUT_HINTS)
    return copy


def excerpt(function: Function, linked: bool, hints: tuple[str, ...] = LAYOUT_HINTS) -> Module:
    """The function, and what it refers to: defined if `linked`, otherwise only declared."""
    copy = _shell(function.module)
    pending: list[Function | Global] = [function]
    while pending:
        item = pending.pop()
        if item.name not in copy.symbols:
            _add(item if linked or item is function else _declared(item), copy, hints)
            pending += [function.module.symbols[n] for n in mentions(copy.symbols[item.name])]
    # The back end would skip a body that is said to be compiled elsewhere.
    root = copy[function.name]
    root.prefix = tuple(word for word in root.prefix if word != "available_externally")
    return copy


def _shell(module: Module) -> Module:
    copy = module.shallow_copy()
    copy.layout, copy.triple, copy.symbols = None, "", {}
    copy.carried = [line for line in module.carried if not line.startswith("source_filename")]
    copy.attribute_groups = {
        name: _untied(group) or ("nounwind",) for name, group in module.attribute_groups.items()
    }
    copy.metadata = {}
    return copy


def _add(item: Function | Global, copy: Module, hints: tuple[str, ...]) -> None:
    if isinstance(item, Global):
        suffix = _untied(item.suffix)
        copy.symbols[item.name] = item._replace(prefix=_untied(item.prefix), suffix=suffix)
        return
    twin = item.copy(copy)
    twin.prefix, twin.attributes = _untied(item.prefix), _untied(item.attributes)
    for instruction in twin.instructions():
        details = instruction.details.keeping(*hints)
        call = details.call._replace(result=_untied(details.call.result))
        instruction.set_details(details._replace(call=call))
        nodes = [node for _, node in details.metadata] + [v.ref for v in instruction.operands]
        while nodes:
            if (node := nodes.pop()) in item.module.metadata and node not in copy.metadata:
                copy.metadata[node] = item.module.metadata[node]
                nodes += re.findall(r"!\d+", copy.metadata[node])


def _untied(words: Attributes) -> Attributes:
    return tuple(word for word in words if not _TIES.match(word))


def _declared(item: Function | Global) -> Function | Global:
    near = ("dso_local",) * bool({"dso_local", "internal", "private"} & set(item.prefix))
    if isinstance(item, Function):
        if item.blocks:
            item = item.module.declaration(item.name, item.type)
            item.prefix = near
        return item
    kept = tuple(word for word in item.prefix if word.startswith(("thread_local", "addrspace")))
    type = item.type if item.kind in ("global", "constant") else I8
    return Global(item.name, ("external", *near, *kept), "global", type)
