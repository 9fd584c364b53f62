"""Post-dominators: what must run after what.

Block A *post-dominates* block B if every path from B out of the function passes through A. That is
dominance with every edge turned round, so dominators.py does the work. It needs one root, and a
function may have many ways out, or none. So we add a node, the *virtual exit*, and *tie* blocks to
it with edges that are not in the program.

1. Tie each block that ends in `ret` or `unreachable`.
2. A block that reaches no tied block is in an endless loop, or on its way to one. Walk forward from
   it, depth first, and tie the last block found. In a loop with no fork, that is the latch.
3. Untie any such block that can reach one that was tied later.

No pick in phase 2 is the right one, and the tree depends on it. Ours is the one that LLVM 22 makes.
"""

from __future__ import annotations

from collections.abc import Iterable

from compilerkit.analysis.dominators import Dominance
from compilerkit.ir import cfg
from compilerkit.ir.function import Block, Function
from compilerkit.trace import SILENT, Trace
from compilerkit.trace.state import Cfg


class VirtualExit:
    """The root of the post-dominator tree, where all the ways out of a function meet."""

    def __repr__(self) -> str:
        return "<virtual exit>"


EXIT = VirtualExit()
Place = Block | VirtualExit


class PostDominatorTree(Dominance[Place]):
    """Here `dominates(a, b)` says that `a` post-dominates `b`. Every block is in the tree."""

    title = "PostDominatorTree"
    dominator, neighbour = "post-dominator", "successor"
    walk = "In reverse post-order, following the edges backwards,"

    def __init__(self, function: Function, trace: Trace = SILENT) -> None:
        super().__init__(function, trace)
        self.tied: dict[Block, str] = trace.ledger("control_flow", lambda tied: Cfg(notes=tied))
        escaping: set[Block] = set()  # the blocks that can reach a tied one
        self._tie_ends(escaping)
        self._untie_needless(self._tie_endless_loops(escaping))
        self.build(cfg.topological(EXIT, self._before), self._before)

    def immediate(self, block: Block) -> Block | None:
        """The nearest block that must run after this one; None if only the virtual exit must."""
        parent = self.parent[block]
        return parent if isinstance(parent, Block) else None

    def _before(self, place: Place) -> Iterable[Place]:
        return place.predecessors if isinstance(place, Block) else self.tied

    def _tie_ends(self, escaping: set[Block]) -> None:
        for block in self.function.blocks:
            if not block.successors:
                self.tied[block] = "way out"
                _add_ancestors(block, escaping)
                self.trace.matched(
                    "way-out",
                    "{block} ends in `{opcode}`, so it is tied to the virtual exit.",
                    block=block,
                    opcode=block.terminator.opcode,
                )

    def _tie_endless_loops(self, escaping: set[Block]) -> list[Block]:
        position = {block: number for number, block in enumerate(self.function.blocks)}

        def onward(block: Block) -> list[Block]:
            # Going by the text, the pick stays the same when a branch's targets are swapped.
            trapped = (target for target in block.successors if target not in escaping)
            return sorted(trapped, key=position.__getitem__, reverse=True)

        picks = []
        for block in position:
            if block not in escaping:
                picks.append(pick := cfg.preorder(block, onward)[-1])
                self.tied[pick] = "stands in for a way out"
                _add_ancestors(pick, escaping)
                self.trace.matched(
                    "endless",
                    "No path from {block} gets out of the function, so {pick} is tied to the "
                    "virtual exit: it is the last block discovered by a depth-first walk from "
                    "{block} that tries targets lower in the text first.",
                    block=block,
                    pick=pick,
                )
        return picks

    def _untie_needless(self, picks: list[Block]) -> None:
        escaping: set[Block] = set()
        for pick in reversed(picks):
            if pick in escaping:
                del self.tied[pick]
                self.trace.refused(
                    "needless",
                    "{pick} can reach a block that was tied after it, so it needs no tie itself.",
                    pick=pick,
                )
            else:
                _add_ancestors(pick, escaping)


def _add_ancestors(block: Block, found: set[Block]) -> None:
    """Add `block`, and each block that can reach it."""
    found.update(cfg.preorder(block, lambda b: (p for p in b.predecessors if p not in found)))
