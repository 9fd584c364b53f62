"""The trace: the one record of why each algorithm did what it did.

An algorithm reports four kinds of step, each with the name of a rule and one plain sentence:

    looked    it learnt something         trace.looked("rank", "{x} has rank {n}.", x=x, n=3)
    matched   a condition holds
    refused   it will not act, and why
    changed   it has just edited the IR

Plan, then commit: reason in the working state, make the edits, and call `changed` once the IR is
valid again and means what it meant. That step owns every edit since the last one, so each step's
frame can be run, compiled and checked. Sentences and frames are made only when someone reads them.
"""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import lru_cache
from typing import Any, TypeVar, overload

from compilerkit.ir.function import Function
from compilerkit.ir.history import History
from compilerkit.trace.state import Ledger
from compilerkit.trace.step import Kind, Section, Step, Where

__all__ = ["SILENT", "Section", "Step", "Trace"]

Item = TypeVar("Item")


class Trace(Sequence[Step]):
    """A list of steps. One that is not `recording` keeps nothing but the number of `changes`."""

    def __init__(self, recording: bool = True) -> None:
        self.recording = recording
        self.changes = 0
        self.sections: list[Section] = []
        self._steps: list[Step] = []
        self._histories: dict[Function, History] = {}
        self._shown: Mapping[str, object] = {}

    # Reporting. A predicate can answer and explain at once: `return trace.refused(...)`.

    def looked(self, rule: str, sentence: str, /, **facts: object) -> None:
        if self.recording:
            self.record("looked", rule, sentence, facts)

    def matched(self, rule: str, sentence: str, /, **facts: object) -> bool:
        if self.recording:
            self.record("matched", rule, sentence, facts)
        return True

    def refused(self, rule: str, sentence: str, /, **facts: object) -> bool:
        if self.recording:
            self.record("refused", rule, sentence, facts)
        return False

    def changed(self, rule: str, sentence: str, /, **facts: object) -> bool:
        self.record("changed", rule, sentence, facts)
        return True

    def record(
        self,
        kind: Kind,
        rule: str,
        sentence: str,
        facts: Mapping[str, object],
        where: Where | None = None,
    ) -> None:
        """Add a step. Unless `where` says, it is put down to the line that called our caller.

        A function named `_explain...` only chooses the words: the decision was its caller's.
        """
        self.changes += kind == "changed"
        if not self.recording:
            return
        if where is None:
            decider = sys._getframe(2)
            while decider.f_code.co_name.startswith("_explain") and decider.f_back:
                decider = decider.f_back
            where = (decider.f_code.co_filename, decider.f_lineno)
        section = self.sections[-1]
        start = section.end
        if kind == "changed":
            section.end = len(section.history.edits)
        sentence, where = _shared(sentence), _shared(where)
        kept = {name: _frozen(fact) for name, fact in facts.items()}
        step = Step(
            len(self), kind, rule, sentence, kept, section, start, section.end, where, self._shown
        )
        self._steps.append(step)
        section.steps.append(step)

    def tally(self, statistic: str) -> None:
        """Count the latest step under a statistic. Every change also counts under its own rule."""
        if self.recording:
            self._steps[-1].statistics += (statistic,)

    def show(self, **state: object) -> None:
        """Set parts of the working state that the next steps carry. None takes a part away."""
        if self.recording:
            self._shown = {**self._shown, **state}

    def ledger(self, title: str, shape: Callable[[dict[Any, Any]], object]) -> dict[Any, Any]:
        """A new dict to work in. It is shown as `shape(contents)`, as it stood at each step."""
        if not self.recording:
            return {}
        ledger: Ledger[Any, Any] = Ledger(self._steps, shape)
        self.show(**{title: ledger})
        return ledger

    def section(self, name: str, function: Function) -> AbstractContextManager[None]:
        """The steps in this `with` belong to the pass or analysis `name`, run on `function`."""
        return self._section(name, function) if self.recording else nullcontext()

    @contextmanager
    def _section(self, name: str, function: Function) -> Iterator[None]:
        if function not in self._histories:
            self._histories[function] = History(function)
        history = self._histories[function]
        section = Section(name, history, len(history.edits), len(history.edits))
        self.sections.append(section)
        self._shown = {}
        yield
        if section.end < len(history.edits):
            sentence = "{name} edited the function without saying why."
            self.record("changed", "unexplained", sentence, {"name": name}, ("", 0))

    # Reading

    @overload
    def __getitem__(self, index: int) -> Step: ...
    @overload
    def __getitem__(self, index: slice) -> Trace: ...
    def __getitem__(self, index: int | slice) -> Step | Trace:
        return self._of(self._steps[index]) if isinstance(index, slice) else self._steps[index]

    def __len__(self) -> int:
        return len(self._steps)

    def only(self, *names: str) -> Trace:
        """The steps that have one of these as their kind, their rule or their pass."""
        wanted = set(names)
        return self._of([s for s in self._steps if wanted & {s.kind, s.rule, s.section.name}])

    def _of(self, steps: list[Step]) -> Trace:
        part = Trace()
        part._steps = steps
        part.sections = list(dict.fromkeys(step.section for step in steps))
        part.changes = sum(step.kind == "changed" for step in steps)
        return part

    @property
    def statistics(self) -> Counter[str]:
        """How many steps count under each name, such as "reassociate.factored"."""
        return Counter(
            f"{step.section.name}.{name}"
            for step in self._steps
            for name in dict.fromkeys([*step.statistics, *[step.rule] * (step.kind == "changed")])
        )

    def lines(self) -> Iterator[str]:
        section = None
        for step in self._steps:
            if step.section is not section:
                section = step.section
                yield f"{section.name} on @{section.history.function.name}"
            yield f"  {step}"

    def __repr__(self) -> str:
        return "\n".join(self.lines()) or "no steps"


@lru_cache(maxsize=4096)
def _shared(item: Item) -> Item:
    """The first of its equals. Thousands of steps have the same template, and the same line."""
    return item


def _frozen(fact: object) -> object:
    """A list or a dict's keys as they are now, since the algorithm may go on to change them."""
    return tuple(fact) if isinstance(fact, list | dict | type({}.keys())) else fact


SILENT = Trace(recording=False)
