"""A plan: a tree that exists only on paper, so that it can be weighed before anything is edited."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from compilerkit.ir.cfg import postorder
from compilerkit.ir.opcodes import INFIX
from compilerkit.ir.values import Value
from compilerkit.trace.state import Graph

DEEPEST_SPELLED = 6


@dataclass(eq=False, repr=False, slots=True)
class Node:
    """An instruction to be."""

    opcode: str
    left: Plan
    right: Plan

    def __repr__(self) -> str:
        return formula(self)


Plan = Value | Node


def nodes_of(plan: Plan) -> list[Node]:
    """Each node once, after the nodes that it uses."""
    everything = postorder(plan, lambda p: (p.left, p.right) if isinstance(p, Node) else ())
    return [node for node in everything if isinstance(node, Node)]


def formula(plan: Plan, depth: int = 0) -> str:
    """As C would write it: `(%a + 42) * %b`."""
    if isinstance(plan, Value):
        return plan.ref
    if depth == DEEPEST_SPELLED:
        return "(...)"
    if plan.opcode == "mul" and plan.left is plan.right:
        base = formula(plan.left, depth + 1)
        return f"({base})²" if base.endswith("²") else f"{base}²"
    text = f"{formula(plan.left, depth + 1)} {INFIX[plan.opcode]} {formula(plan.right, depth + 1)}"
    return f"({text})" if depth else text


def drawing(nodes: Mapping[Any, tuple[str, Any, Any]]) -> Graph:
    """A picture of instructions or planned nodes, given each one's opcode and two operands."""
    labels: dict[Any, str] = {}
    edges = []
    for node, (opcode, *children) in nodes.items():
        labels[node] = f"{node.ref} = {opcode}" if isinstance(node, Value) else opcode
        for side, child in enumerate(children):
            if child not in nodes:  # a leaf is drawn once for each use
                labels[child, node, side] = child.ref
            edges.append((node, child if child in nodes else (child, node, side), ""))
    return Graph(labels, edges)
