"""C to IR. Clang translates and does not optimize: every variable still lives in memory."""

from __future__ import annotations

import re
import shutil
import subprocess
import unicodedata
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import unquote

from compilerkit.errors import Error

SECONDS = 60
FLAGS = [
    *("-S", "-emit-llvm", "-O0", "-Xclang", "-disable-O0-optnone", "-fno-discard-value-names"),
    *("-g0", "-fno-ident", "-fno-stack-protector", "-fno-color-diagnostics"),
    "-Dinline=",  # in C, a function that is only `inline` has no body of its own to show
    *("-D__FILE__=__FILE_NAME__", "-Wno-builtin-macro-redefined"),  # no folder names in the IR
]
ZIG_HEADERS = ("x86-linux-gnu", "generic-glibc", "x86-linux-any", "any-linux-any")
KEEPER = "compilerkit_keeps"


def c_to_ir(source: str, name: str = "input.c", directory: Path | None = None) -> str:
    """The IR for C text. Messages call it `name`, and `#include "..."` looks in `directory`."""
    source = source.removeprefix("\ufeff")
    if not source.strip():
        raise Error(f"{name} is empty: there is no C to compile")
    text = _compile(source, name, directory)
    # Clang drops a static function that nothing calls. Give each one a user.
    if "static" in source and (dropped := _dropped(source, directory, text)):
        keeper = f"\n\nvoid *{KEEPER}[] = {{{', '.join(dropped)}}};"
        text = _compile(source + keeper, name, directory)
    return re.sub(rf"(?m)^(; ModuleID|source_filename|@{KEEPER}) = .*\n", "", text)


def _dropped(source: str, directory: Path | None, text: str) -> list[str]:
    """The functions that the source defines, headers aside, and that its IR lacks."""
    flags = ("-femit-all-decls", "-gline-tables-only", "-Xclang", "-disable-llvm-passes")
    every = _compile(source, "your code", directory, *flags)
    own = re.findall(r'(?m)^(!\d+) = !DIFile\(filename: "your code"', every)
    defined = re.findall(r'distinct !DISubprogram\(name: "([^"]+)".*? file: (!\d+)', every)
    kept = set(re.findall(r'(?m)^define [^@]*@"?([^"(]+)', text))
    missing = (spelled for spelled, file in defined if file in own and spelled not in kept)
    return [unquote(spelled.replace("\\", "%")) for spelled in missing]  # LLVM writes é as \C3\A9


def command() -> list[str]:
    """How to start clang. The one in ziglang has x86-64 Linux headers on every machine."""
    spec = find_spec("ziglang")
    if spec is not None and spec.origin is not None:
        home = Path(spec.origin).parent
        libc = home / "lib" / "libc" / "include"
        folders = [home / "lib" / "include", *(libc / name for name in ZIG_HEADERS)]
        # `zig clang` is clang itself. `zig cc` would add flags, and fill a cache on the disk.
        start = [str(home / "zig"), "clang", "-target", "x86_64-linux-gnu", "-fPIE", "-nostdinc"]
        return [*start, "-D__GLIBC_MINOR__=31", *(f"-isystem{folder}" for folder in folders)]
    if clang := shutil.which("clang"):
        return [clang]
    raise Error("compiling C needs clang: run `pip install ziglang`, or put clang on your PATH")


def _compile(source: str, name: str, directory: Path | None, *flags: str) -> str:
    """Run clang once. The name goes in a #line, so it is never read as an option."""
    spelled = "".join(f"\\{byte:03o}" for byte in name.encode(errors="replace"))
    try:
        done = subprocess.run(
            [*command(), *FLAGS, *flags, "-x", "c", "-", "-o", "-"],
            input=f'#line 1 "{spelled}"\n{source}\n'.encode(errors="replace"),
            capture_output=True,
            cwd=directory,
            timeout=SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise Error(f"clang did not finish {name} in {SECONDS} seconds") from None
    except OSError as error:
        raise Error(f"clang could not be started: {error}") from None
    text, messages = (
        stream.decode(errors="replace").replace("\r\n", "\n")
        for stream in (done.stdout, done.stderr)
    )
    if done.returncode == 0:
        return text
    if re.search(r"(?m)^\s*((define|declare)\s.*@|target (triple|datalayout) =)", source):
        raise Error(f"{name}: this looks like IR, not C; use a .ll file, %%ir or parse")
    if stray := re.search(r"error: .*character <U\+(\w+)>|warning: .*<U\+(200B|FEFF)>", messages):
        character = unicodedata.name(chr(int(stray[1] or stray[2], 16)), "character").lower()
        messages += f"{name} has a {character}, as text from a web page may; retype it as ASCII"
    raise Error(messages.rstrip() or f"clang stopped with status {done.returncode} on {name}")
