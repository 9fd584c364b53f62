"""Why is my loop still here? Follow each loop through the passes, and gather what they said of it.

Passes give a loop new headers, so it is followed by its blocks: a loop that a pass leaves is the
one that its header belonged to, or else that held its inner loops, or else another of its blocks.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import takewhile

from compilerkit.analysis.loops import LoopForest
from compilerkit.ir.function import Function
from compilerkit.ir.instruction import Instruction
from compilerkit.ir.module import Code, function_of
from compilerkit.ir.target import DEFAULT_CPU
from compilerkit.ir.values import Argument
from compilerkit.optimizing import optimize
from compilerkit.passes.loop_idiom.matcher import unextended
from compilerkit.passes.pipeline import Passes
from compilerkit.trace import Step, Trace
from compilerkit.views import markup
from compilerkit.views.markup import View, escape, prose
from compilerkit.views.steps import badge

MOST_REASONS, MOST_LOOPS = 6, 20
REMOVERS = ("loop-idiom", "indvars", "loop-deletion")
TIDYING = ("closed", "preheader", "dedicated-exit", "one-back-edge")  # any loop pass may do these


@dataclass(eq=False)
class Story:
    """What happened to one loop."""

    headers: list[str] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    outer: Story | None = None  # that of the loop around it
    removed_by: str = ""
    picks_bits: bool = False

    @property
    def verdict(self) -> str:
        first, last = self.headers[0], self.headers[-1]
        loop = f"The loop {last}" + f" (at first {first})" * (first != last)
        if self.removed_by:
            return f"{loop} is gone: `{self.removed_by}` removed it."
        return f"{loop} is still here." + " No pass gave a reason." * (not self.reasons)

    @property
    def reasons(self) -> list[Step]:
        """The changes that did away with it; or else the refusals, the most telling first."""
        if self.removed_by:
            changes = (s for s in self.steps if s.kind == "changed" and s.rule not in TIDYING)
            return [step for step in changes if step.section.name in (*REMOVERS, self.removed_by)]
        latest = {step.sentence: step for step in self.steps if step.kind == "refused"}
        return sorted(latest.values(), key=self._remoteness)

    def _remoteness(self, refusal: Step) -> int:
        name = refusal.section.name
        if name == "loop-idiom":  # it tries every loop, but says much only of one like an idiom
            earlier = reversed(self.steps[: self.steps.index(refusal)])
            met = list(takewhile(lambda step: step.kind == "matched", earlier))
            return 0 if len(met) >= 2 else 2 if self.picks_bits else 5
        if name == "loop-deletion":  # that a result is needed is true of nearly every loop
            return 4 if refusal.rule == "result" else 1
        return 3 if name == "indvars" else 6


def why_loop(code: Code, passes: Passes = "-O", *, cpu: str = DEFAULT_CPU) -> View:
    """For each loop of a function: why the passes left it, or which of them removed it."""
    result = optimize(function_of(code), passes, cpu=cpu)
    stories = sorted(_stories(result.before, result.trace), key=lambda s: bool(s.removed_by))
    parts = [_told(story.verdict, story.reasons) for story in stories[:MOST_LOOPS]]
    remarks = [markup.left_out(len(stories) - MOST_LOOPS, "loop")] * (len(stories) > MOST_LOOPS)
    for target in dict.fromkeys(target for _, target in LoopForest(result.after).irreducible):
        why = "has more than one way in, so no pass takes it for a loop"
        remarks.append(f"The cycle through {target.ref} {why}.")
    parts += map(_told, remarks)
    parts = parts or [_told(f"@{result.before.name} has no loop.")]
    return View("".join(part.html for part in parts), "\n".join(part.text for part in parts))


def _stories(function: Function, trace: Trace) -> list[Story]:
    owners = _owners(function, {})
    stories = dict.fromkeys(owners.values())
    for section in trace.sections:
        earlier = owners
        if section.changes:
            owners = _owners(section.after, earlier)
            stories |= dict.fromkeys(owners.values())
            for story in set(earlier.values()) - set(owners.values()):
                story.removed_by = section.name
        for step in section.steps:
            header = getattr(step.facts.get("header"), "id", -1)
            if about := earlier.get(header) or owners.get(header):
                about.steps.append(step)
    return list(stories)


def _owners(function: Function, earlier: dict[int, Story]) -> dict[int, Story]:
    """The story of the innermost loop around each block, by the block's id."""
    owners: dict[int, Story] = {}
    unclaimed = set(earlier.values())
    for loop, blocks in LoopForest(function).own_blocks().items():  # inner loops first
        inner = [owners[child.header.id] for child in loop.children]
        known = [earlier.get(loop.header.id), *(each.outer for each in inner)]
        known += [earlier.get(block.id) for block in blocks]
        story = next((each for each in known if each in unclaimed), None) or Story()
        unclaimed.discard(story)
        for each in inner:
            each.outer = story
        story.headers.append(loop.header.ref)
        story.picks_bits = any(_picks_bits(item) for block in blocks for item in block)
        owners |= {block.id: story for block in blocks}
    return owners


def _picks_bits(instruction: Instruction) -> bool:
    """Does it mask, or shift down, an argument or a number that goes from trip to trip?"""
    if instruction.opcode not in ("and", "lshr", "ashr") or instruction.width == 1:
        return False
    operands = instruction.operands if instruction.opcode == "and" else instruction.operands[:1]
    numbers = (unextended(operand, "zext", "sext", "trunc") for operand in operands)
    return any(
        n.opcode == "phi" if isinstance(n, Instruction) else type(n) is Argument for n in numbers
    )


def _told(verdict: str, reasons: list[Step] | None = None) -> View:
    rows, lines = [], [verdict]
    for step in (reasons := reasons or [])[:MOST_REASONS]:
        name = step.section.name
        rows.append(
            markup.table_row([f"{badge(step)} <b>{escape(name)}</b>", prose(step.sentence)])
        )
        lines.append(f"  {name}: {step.sentence}")
    if len(reasons) > MOST_REASONS:
        lines.append(f"  {markup.left_out(len(reasons) - MOST_REASONS, 'step')}")
        rows.append(markup.wide_row(lines[-1]))
    table = f'<table class="trace">{"".join(rows)}</table>' * bool(rows)
    return View(f'<p class="sentence">{prose(verdict)}</p>{table}', "\n".join(lines))
