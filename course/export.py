"""The course as a static site, whose steppers need no kernel and no network."""

from __future__ import annotations

import re
from collections.abc import Iterator
from html import escape
from importlib.resources import files
from pathlib import Path
from typing import Any

import nbformat
from nbconvert.filters.markdown_mistune import markdown2html_mistune
from pygments.formatters import HtmlFormatter

from compilerkit.errors import Error
from compilerkit.files import replace_file
from compilerkit.waiting import with_progress

from . import syllabus
from .display import fenced
from .execution import execute
from .exercises import exercise
from .exercises.base import unindented

# In the kernel that makes the pages, each stepper brings all its steps along.
PRELUDE = f"import {__name__}; {__name__}.embed_steppers(get_ipython())"
MARK = '<meta name="generator" content="compilerkit">'
PAGE = f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8">{MARK}
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{{title}}</title><style>{{style}}</style></head>
<body><header><a href="index.html">compilerkit</a><span>{{title}}</span>
<progress value="0" aria-label="how much of this page you have read"></progress></header>
<main>{{body}}</main>
<script>onscroll = () => document.querySelector("header progress").value =
  scrollY / Math.max(1, document.documentElement.scrollHeight - innerHeight)</script>
</body></html>
"""


def export(directory: Path) -> Path:
    """Run every lesson, and write its page. Returns the front page."""
    titles = {syllabus.FRONT_PAGE: "How a real optimizer thinks"}
    titles |= {lesson.file: f"{lesson.number} {lesson.title}" for lesson in syllabus.lessons()}
    paths = {name: (directory / name).with_suffix(".html") for name in titles}
    try:
        directory.mkdir(parents=True, exist_ok=True)
        for path in paths.values():
            if path.exists() and MARK.encode() not in path.read_bytes():
                raise Error(
                    f"{path} is not a page of ours, so it is left alone: use another folder"
                )
    except OSError as error:
        raise Error(f"cannot write in {directory}: {error.strerror}") from None
    for name in with_progress(list(titles), titles.__getitem__):
        replace_file(paths[name], page(syllabus.NOTEBOOKS / name, titles[name]))
    return paths[syllabus.FRONT_PAGE]


def page(path: Path, title: str) -> str:
    notebook = nbformat.read(path, as_version=4)  # type: ignore[no-untyped-call]
    # Nothing on a page can be solved, so neither answers nor progress are worth running.
    notebook.cells = [cell for cell in notebook.cells if not cell.source.startswith("progress(")]
    notebook.cells.insert(0, nbformat.v4.new_code_cell(PRELUDE))  # type: ignore[no-untyped-call]
    execute(notebook)
    body = "\n".join(part for cell in notebook.cells[1:] for part in _cell(cell))
    style = files(__package__).joinpath("site.css").read_text(encoding="utf-8")
    style += HtmlFormatter().get_style_defs(".highlight")  # type: ignore[no-untyped-call]
    return PAGE.format(title=escape(title), style=style, body=body)


def embed_steppers(shell: Any) -> None:
    from compilerkit.views.page import embedded
    from compilerkit.widgets.stepper import Stepper

    def bundle(stepper: Stepper) -> dict[str, str]:
        scenes, at = stepper.scenes, stepper.transport.index + 1
        return {"text/html": embedded(scenes.trace, cpu=scenes.cpu, syntax=scenes.syntax, at=at)}

    shell.display_formatter.mimebundle_formatter.for_type(Stepper, bundle)


def _cell(cell: Any) -> Iterator[str]:
    role = cell.metadata.get("exercise", {})
    if cell.cell_type == "markdown":
        yield _prose(cell.source)
    elif "answer" in role:
        found = exercise(role["answer"])
        yield _prose(fenced(unindented(found.blank), "python"))
        folded = {f"Hint {n}": unindented(hint) for n, hint in enumerate(found.hints, 1)}
        for summary, text in (folded | {"Solution": found.solution().text}).items():
            yield f"<details><summary>{summary}</summary>{_prose(text)}</details>"
    else:
        if not role:
            language = {"%%c ": "c", "%%ir": "text"}.get(cell.source[:4], "python")
            yield f'<div class="input">{_prose(fenced(cell.source, language))}</div>'
        yield from (f'<div class="output">{_output(output)}</div>' for output in cell.outputs)


def _output(output: Any) -> str:
    data = output.get("data", {})
    if "text/markdown" in data:
        return _prose(data["text/markdown"])
    if "text/html" in data:
        return str(data["text/html"])
    text = output.get("text") or data.get("text/plain") or "\n".join(output.get("traceback", []))
    return f"<pre>{escape(text)}</pre>"


def _prose(markdown: str) -> str:
    html = markdown2html_mistune(markdown)
    return re.sub(r'(href="[\w-]+)\.ipynb', r"\1.html", f'<div class="prose">{html}</div>')
