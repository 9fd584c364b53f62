"""Applying rules until none fits: the engine of instcombine, and of any other list of rules."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache
from itertools import chain
from typing import NamedTuple

from compilerkit.errors import Error
from compilerkit.ir import cfg
from compilerkit.ir.builder import Builder
from compilerkit.ir.effects import is_dead
from compilerkit.ir.function import Function
from compilerkit.ir.instruction import Instruction
from compilerkit.ir.patterns import Rule, Term, build, match, mirrored
from compilerkit.ir.values import Int, Value
from compilerkit.passes.context import Context, Pass
from compilerkit.trace import Trace
from compilerkit.trace.state import Table

MOST_REWRITES = 50  # for each instruction, on average, before we call the rules endless


class Outline(NamedTuple):
    """What can be seen of an instruction at a glance."""

    operation: str
    flags: frozenset[str]
    repeats: bool  # are its first and last inputs the same?
    inputs: tuple[str | Int, ...]  # each one's operation, or "constant"; 0, 1 and -1 as they are


class Rules:
    """Rules, indexed by outline, so that an instruction has to try very few.

    A *flat* rule sees only types and constants. So its answer for one instruction holds for all
    that are *alike*, with the same outline, types and constants.
    """

    def __init__(self, rules: Iterable[Rule]) -> None:
        self._by_operation: dict[str | None, list[Rule]] = {}
        self._fitting = cache(self._rules_for)
        self._for_alike: dict[Hashable, list[Rule]] = {}
        for rule in rules:
            if not isinstance(rule, Rule):
                raise Error(f"expected a Rule, not {rule!r}")
            for operation in {rule.pattern.operation, mirrored(rule.pattern.operation)}:
                self._by_operation.setdefault(operation, []).append(rule)

    def worth_trying(self, instruction: Instruction) -> Sequence[Rule]:
        if instruction.operation not in self._by_operation:
            return ()
        operation, flags, inputs = instruction.operation, instruction.flags, instruction.inputs
        repeats = inputs[0] is inputs[-1]
        alike = (operation, flags, repeats, instruction.type, inputs[0].type, *map(_look, inputs))
        if (rules := self._for_alike.get(alike)) is None:
            fitting = self._fitting(Outline(operation, flags, repeats, tuple(map(_glance, inputs))))
            rules = [r for r in fitting if not _is_flat(r) or r.match(instruction) is not None]
            self._for_alike[alike] = rules
        return rules

    def _rules_for(self, outline: Outline) -> list[Rule]:
        rules = self._by_operation[outline.operation]
        return [rule for rule in rules if _may_match(rule.pattern, outline)]


def _is_flat(rule: Rule) -> bool:
    terms = rule.pattern.operands
    looks_further = rule.pattern.one_use or any(term.operands or term.one_use for term in terms)
    return len(terms) <= 2 and not looks_further


def _look(value: Value) -> str | Int:
    if isinstance(value, Instruction):
        return value.operation
    return value if isinstance(value, Int) else "variable"


def _glance(value: Value) -> str | Int:
    return "constant" if isinstance(value, Int) and abs(value.signed) > 1 else _look(value)


def _may_match(pattern: Term, outline: Outline) -> bool:
    terms = pattern.operands
    if not pattern.flags <= outline.flags:
        return False
    if len(terms) == 2 and terms[0].name and terms[0] == terms[1] and not outline.repeats:
        return False
    if pattern.operation == outline.operation and all(map(_may_fit, terms, outline.inputs)):
        return True
    swapped = mirrored(pattern.operation) == outline.operation
    return swapped and all(map(_may_fit, terms, outline.inputs[::-1]))


def _may_fit(term: Term, glance: str | Int) -> bool:
    if term.operation == "variable":
        return True
    if isinstance(glance, Int):
        return match(term, glance) is not None if term.operation == "number" else term.is_constant
    if glance == "constant":
        return term.is_constant and not (term.operation == "number" and -1 <= term.number <= 1)
    return glance in (term.operation, mirrored(term.operation))


class Rewriter:
    """A worklist of instructions. Definitions come before their users, which so see them at their
    simplest, and a change puts back whatever it may have given a new chance.
    """

    def __init__(self, function: Function, rules: Rules, trace: Trace) -> None:
        self.rules, self.trace = rules, trace
        blocks = cfg.reverse_postorder(function)
        self.reachable = set(blocks)  # elsewhere `%x = add %x, 1` is legal, and would never settle
        self.waiting = dict.fromkeys([*chain.from_iterable(blocks)][::-1])

    def run(self, visit: Callable[[Rewriter, Instruction], object]) -> None:
        limit = self.trace.changes + MOST_REWRITES * len(self.waiting)
        while self.waiting:
            instruction, _ = self.waiting.popitem()
            if self.trace.changes > limit:
                why = (
                    "The rules are still rewriting {last}; some may undo each other, so stop here."
                )
                self.trace.refused("endless", why, last=instruction)
                return
            if not instruction.erased:
                visit(self, instruction)

    def revisit(self, values: Iterable[Value | None]) -> None:
        for value in values:
            if isinstance(value, Instruction) and value.block in self.reachable:
                self.waiting[value] = None

    def replace(self, old: Instruction, new: Value) -> None:
        """Give the users of `old` another value, and erase whatever that leaves dead."""
        operands = old.operands
        self.revisit(user for user, _ in old.uses)
        old.replace_with(new)
        self._release(operands)

    def edited(self, instruction: Instruction, former_operands: Iterable[Value]) -> None:
        """Follow up a change made in place."""
        self._release(former_operands)
        self.revisit([*instruction.users, instruction])

    def _release(self, values: Iterable[Value]) -> None:
        """These have lost a user. One that has a single user left may now fit a `one_use` rule."""
        waiting = list(values)
        while waiting:
            value = waiting.pop()
            if isinstance(value, Instruction) and not value.erased:
                if is_dead(value):
                    waiting += value.operands
                    value.erase()
                elif len(value.uses) == 1:
                    self.revisit(value.users)

    def apply_rules(self, old: Instruction) -> bool:
        """Apply the first rule that fits, if any does."""
        for rule in self.rules.worth_trying(old):
            if (bindings := rule.match(old)) is not None:
                self._apply(rule, old, bindings)
                return True
        return False

    def _apply(self, rule: Rule, old: Instruction, bindings: dict[str, Value]) -> None:
        above, operands = old.previous, old.operands
        new = build(rule.replacement, bindings, Builder(old), old.type)
        made: list[Instruction] = []
        while (item := (made[-1] if made else old).previous) and item is not above:
            made.append(item)
        if made:  # the last one made hands its work to `old`, whose name the reader knows
            old.become(made[0].opcode, made[0].operands, made[0].details)
            made.pop(0).erase()
            self.edited(old, operands)
            self.revisit(made)
        else:
            self.replace(old, new)
        sentence = "{old:was} is just {new}." if old.erased else "{old:was} becomes {new:now}."
        sentence += " {why}" if rule.why else ""
        facts = {"old": old, "new": new if old.erased else [*made[::-1], old], "why": rule.why}
        if self.trace.recording:
            self.trace.show(rule=_picture(rule, bindings))
        self.trace.record("changed", rule.name, sentence, facts, rule.where)
        self.trace.show(rule=None)


def _picture(rule: Rule, bindings: dict[str, Value]) -> Table:
    rows = [("pattern", rule.pattern), ("replacement", rule.replacement), ("when", rule.when)]
    return Table((rule.name, ""), [*(row for row in rows if row[1] is not None), *bindings.items()])


def rule_pass(rules: Rule | Iterable[Rule], name: str = "rules") -> Pass:
    """A pass that applies these rules, and nothing else, until none fits."""
    indexed = Rules(
        rules if isinstance(rules, Iterable) and not isinstance(rules, Rule) else [rules]
    )

    def run(function: Function, context: Context) -> None:
        Rewriter(function, indexed, context.trace).run(Rewriter.apply_rules)

    run.__name__ = name
    return run
