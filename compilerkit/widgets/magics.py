"""The cell magics `%%c` and `%%ir`."""

from __future__ import annotations

import keyword
import re
from collections.abc import Callable
from typing import Any

from compilerkit.errors import Error
from compilerkit.ir.function import find_named
from compilerkit.ir.module import Code, Module
from compilerkit.optimizing import optimize
from compilerkit.reading import compile_c, parse

READERS = {"c": ("C", compile_c), "ir": ("LLVM IR", parse)}
QUIET = re.compile(r"\s--quiet(?!\S)")
ARGUMENTS = re.compile(r"(?P<name>\S+)(\s+(--passes[=\s]\s*(?P<passes>\S.*)|(?P<all>-O)))?")
HELP = """%%{magic} NAME [--passes A,B | -O] [--quiet]

Read the cell as {language}, run the passes if any, bind NAME to the function, and show it unless
--quiet.

Of several functions, the one meant is the one called NAME, else `f`, else `main`. If there is no
such function, NAME is the whole module.
"""


def cell_magic(magic: str, namespace: dict[str, Any]) -> Callable[[str, str], Code | None]:
    language, read = READERS[magic]

    def run(line: str, cell: str) -> Code | None:
        line, quiet = QUIET.subn("", line)
        given = ARGUMENTS.fullmatch(line.strip())
        if not given or not given["name"].isidentifier() or keyword.iskeyword(given["name"]):
            raise Error(
                f"write %%{magic} NAME [--passes A,B | -O], where NAME is a Python variable"
            )
        module = read("\n" + cell.removeprefix("\ufeff"), "cell")  # the magic is the first line
        if passes := given["passes"] or given["all"]:
            module = optimize(module, passes.strip("'\"")).after
        code = namespace[given["name"]] = _meant(module, given["name"])
        return None if quiet else code

    run.__doc__ = HELP.format(magic=magic, language=language)
    return run


def _meant(module: Module, name: str) -> Code:
    if named := find_named({function.name: function for function in module.functions}, name):
        return named
    try:
        return module.default_function
    except Error:
        return module
