"""Every pass and analysis by name, and the order in which -O runs them."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from importlib import import_module

from compilerkit.analysis import Analysis
from compilerkit.analysis.loops import LoopForest
from compilerkit.analysis.verifier import Invalid, verify
from compilerkit.errors import Error, unknown
from compilerkit.ir.function import Function
from compilerkit.passes.context import Context, Pass
from compilerkit.waiting import with_progress

# A pass is the function `run` in the module of its name, which is loaded when first wanted.
PASSES = {
    "mem2reg": "keep variables in SSA values instead of memory",
    "dce": "remove what nothing needs",
    "early-cse": "reuse a value instead of computing or loading it again",
    "simplifycfg": "remove and merge blocks, and turn small branches into selects",
    "instcombine": "apply a table of small algebraic rules",
    "reassociate": "reorder sums and products so that they fold, cancel and factor",
    "loop-simplify": "give each loop a preheader, one back edge and exits of its own",
    "lcssa": "pass each value that leaves a loop through a phi",
    "loop-rotate": "move a loop's test from its top to its bottom",
    "licm": "move out of a loop what does not change in it",
    "loop-idiom": "replace a loop by the one operation that it amounts to",
    "indvars": "compute a loop's results in closed form, and tidy its counters",
    "loop-deletion": "remove a loop that ends and leaves nothing behind",
    "loop-reduce": "turn a multiply in a loop into an add",
    "codegenprepare": "merge empty blocks where that is cheaper",
    "extract-region": "move a region into a function of its own",
}
# These have nothing to do or say in a function without loops, and are not even loaded for one.
LOOP_PASSES = {"loop-rotate", "licm", "loop-idiom", "indvars", "loop-deletion", "loop-reduce"}

ANALYSES = {
    "domtree": "dominators.DominatorTree",
    "domfrontier": "dominators.Frontiers",
    "postdomtree": "postdominators.PostDominatorTree",
    "loops": "loops.LoopForest",
    "block-freq": "frequency.Frequencies",
    "regions": "regions.RegionTree",
    "scalar-evolution": "scev.ScalarEvolution",
}

# fmt: off
PIPELINE = (
    # Into SSA form, with one spelling for each thing.
    "mem2reg", "instcombine", "simplifycfg", "early-cse", "reassociate", "early-cse",
    # Loops: give them one shape and lighten them, try to be rid of them, and cheapen the rest.
    "loop-rotate", "licm", "instcombine",
    "loop-idiom", "indvars", "dce", "loop-deletion", "loop-reduce",
    # Clear up what that leaves behind.
    "instcombine", "simplifycfg", "instcombine", "dce",
)
# fmt: on

Passes = str | Pass | Iterable[str | Pass]


def analysis_named(name: str) -> type[Analysis]:
    if str(name) not in ANALYSES:
        raise unknown("analysis", name, ANALYSES)
    module, _, title = ANALYSES[name].rpartition(".")
    found: type[Analysis] = getattr(import_module(f"compilerkit.analysis.{module}"), title)
    return found


@cache  # one object for each name, by which run_passes knows a pass
def pass_named(name: str) -> Pass:
    """A pass; or an analysis, as a pass that only reports its steps."""
    if name in ANALYSES:
        return lambda function, context: analysis_named(name)(function, context.trace)
    if name not in PASSES:
        raise unknown("pass", name, [*PASSES, *ANALYSES])

    module = cache(lambda: import_module(f"compilerkit.passes.{name.replace('-', '_')}"))

    def run(function: Function, context: Context) -> None:
        if name not in LOOP_PASSES or LoopForest.of(function):
            module().run(function, context)

    return run


def schedule(passes: Passes) -> list[tuple[str, Pass]]:
    """Names and passes in order, from "dce,licm", "-O", a function, or a list of any of those."""
    scheduled: list[tuple[str, Pass]] = []
    for item in (
        passes if isinstance(passes, Iterable) and not isinstance(passes, str) else [passes]
    ):
        if callable(item):
            name = getattr(item, "__name__", "pass")
            scheduled.append((name, _verified(name, item)))
        elif isinstance(item, str):
            for word in item.replace(",", " ").split():
                scheduled += [
                    (name, pass_named(name)) for name in (PIPELINE if word == "-O" else [word])
                ]
        else:
            raise Error(f"a pass is a name or a function, not {item!r:.60}")
    return scheduled


def _verified(name: str, newcomer: Pass) -> Pass:
    """Our passes trust their input, so the work of any other is verified before they see it."""
    from inspect import signature

    try:
        signature(newcomer).bind("function", "context")
    except (TypeError, ValueError):
        raise Error(f"{name} is no pass: it must take (function, context)") from None

    def run(function: Function, context: Context) -> None:
        newcomer(function, context)
        try:
            verify(function)
        except Invalid as fault:
            raise Error(f"{name} left {fault}") from None

    return run


def run_passes(functions: list[Function], passes: list[tuple[str, Pass]], context: Context) -> None:
    """Change the functions in place, each by all the passes in turn."""
    trace = context.trace
    jobs = [(function, name, run) for function in functions for name, run in passes]
    # Only ours are sure to record every change. A learner's pass may have the name of one.
    ours = {run for name, run in passes if name in PASSES and run is pass_named(name)}
    idle: set[tuple[Function, Pass]] = set()  # found nothing to do, and nothing has changed since
    for function, name, run in with_progress(jobs, lambda job: f"{job[1]} on @{job[0].name}"):
        if (function, run) in idle:
            continue
        changes = trace.changes
        with trace.section(name, function):
            run(function, context)
        if trace.changes > changes or run not in ours:
            idle.clear()
        else:
            idle.add((function, run))
