"""A stepper that needs no kernel: each step is drawn ahead of time, and a script swaps them in."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from compilerkit.ir.target import DEFAULT_CPU
from compilerkit.text import counted
from compilerkit.trace import Trace
from compilerkit.views.machine import SYNTAX_NAMES
from compilerkit.views.markup import asset, escape, note, styled
from compilerkit.views.scenes import BUTTONS, MILLISECONDS_A_STEP, Scenes
from compilerkit.views.steps import no_steps

# A page is made in seconds, and stays small enough to send to someone.
MOST_STEPS = 1500
MOST_WORK = 150_000  # the lines of IR that are drawn or compiled, over all steps
COMPILING = 4  # how much more it costs to compile a line than to draw it
OTHER_CPUS = ("x86-64", "x86-64-v2", "x86-64-v3")  # on the menu if the work allows


def page(
    trace: Trace,
    *,
    cpu: str = DEFAULT_CPU,
    syntax: str = "intel",
    at: int | str = 1,
    title: str = "compilerkit",
) -> str:
    """A whole HTML document, which works from a file and fetches nothing."""
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)}</title><style>{asset('page.css')}</style></head>\n"
        f"<body><h1>{escape(title)}</h1>{embedded(trace, cpu=cpu, syntax=syntax, at=at)}"
        "</body></html>\n"
    )


def embedded(
    trace: Trace, *, cpu: str = DEFAULT_CPU, syntax: str = "intel", at: int | str = 1
) -> str:
    """The same stepper as a fragment. A document may hold any number of them."""
    if not trace:
        return styled(note(no_steps(trace)))
    scenes = Scenes(trace, cpu, syntax)
    opening = scenes.find(at)
    cpus = sorted({cpu, *OTHER_CPUS})
    if _affordable(trace, len(cpus)) < len(trace):
        cpus = [cpu]
    count = _affordable(trace, len(cpus))
    opening = min(opening, count - 1)
    apology = note(
        f"This trace is too long for one page, which has the first {count:,} of its "
        f"{counted(len(trace), 'step')}. Choose fewer passes or one function, or use `stepper` "
        "in a notebook, which has no limit."
    )
    menus = _menu("cpu", dict(zip(cpus, cpus, strict=True)), cpu)
    menus += _menu("syntax", SYNTAX_NAMES, syntax)
    # Text is escaped already, so a "</" can only be one of our own tags.
    data = json.dumps(_film(scenes, count, cpus), separators=(",", ":")).replace("</", "<\\/")
    return styled(
        apology * (count < len(trace))
        + scenes.still(opening, _controls(opening, count), menus)
        + f'<script type="application/json">{data}</script><script>{asset("page.js")}</script>',
        "stepper.css",
    )


def _affordable(trace: Trace, cpus: int) -> int:
    """How many steps fit. It is counted in work, not seconds, so every machine makes one page."""
    work = 0
    for index, step in enumerate(trace):
        compilations = len(SYNTAX_NAMES) * cpus * (step.kind == "changed")
        work += step.section.history.size * (1 + COMPILING * compilations)
        if index and (work > MOST_WORK or index == MOST_STEPS):
            return index
    return len(trace)


def _film(scenes: Scenes, count: int, cpus: Iterable[str]) -> dict[str, Any]:
    """Every panel of every step. Steps have most lines in common, so each is stored only once."""
    lines: dict[str, int] = {}
    panels: dict[tuple[int, ...], int] = {}

    def stored(html: str) -> int:
        numbers = tuple(lines.setdefault(line, len(lines)) for line in html.split("\n"))
        return panels.setdefault(numbers, len(panels))

    def drawn(index: int) -> Iterator[tuple[str, str]]:
        yield from ((name, html) for name, html in scenes.panels(index).items() if name != "x86")
        for cpu in cpus:
            for syntax in SYNTAX_NAMES:
                yield f"{cpu} {syntax}", scenes.x86(index, cpu, syntax)

    steps = [{name: stored(html) for name, html in drawn(index)} for index in range(count)]
    return {
        "lines": list(lines),
        "panels": list(panels),
        "steps": steps,
        "changes": [index for index in scenes.changes if index < count],
        "pause": MILLISECONDS_A_STEP,
    }


def _controls(index: int, count: int) -> str:
    labels = {**BUTTONS, "play": "Play"}
    buttons = (f'<button name="{name}">{label}</button>' for name, label in labels.items())
    slider = f'<input type="range" aria-label="step" min="1" max="{count}" value="{index + 1}">'
    return "".join(buttons) + slider


def _menu(name: str, choices: Mapping[str, str], chosen: str) -> str:
    options = (
        f'<option value="{value}"{" selected" * (value == chosen)}>{escape(label)}</option>'
        for value, label in choices.items()
    )
    return f'<select name="{name}" aria-label="{name}">{"".join(options)}</select>'
