"""The small JSON files in a learner's folder. They carry a version, and are never half written."""

from __future__ import annotations

import itertools
import json
import os
import sqlite3
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from compilerkit.errors import Error
from compilerkit.files import replace_file

VERSION = 1
LOCK = ".compilerkit.lock"


@contextmanager
def locked(folder: Path, create: bool = False) -> Iterator[None]:
    """Keep other notebooks out of the folder's files, and report a failure to write as an Error."""
    try:
        if create:
            folder.mkdir(parents=True, exist_ok=True)
        # SQLite's lock works on every system, and ends with the process that holds it.
        with closing(sqlite3.connect(folder / LOCK, timeout=30)) as connection:
            connection.execute("BEGIN EXCLUSIVE")
            yield
    except (OSError, sqlite3.OperationalError) as error:
        raise Error(f"cannot write in {folder}: {error}") from None
    except sqlite3.Error:
        raise Error(f"{folder / LOCK} is damaged; it holds nothing, so delete it") from None


def read(path: Path, key: str, is_entry: Callable[[Any], bool]) -> dict[str, Any]:
    """The table stored under `key`; empty if the file is missing or had to be set aside."""
    cause = "it does not have the expected fields"
    try:
        stored = json.loads(path.read_bytes())
        if stored["version"] > VERSION:
            raise Error(f"{path} was written by a newer compilerkit: upgrade to use it")
        if all(map(is_entry, stored[key].values())):
            return dict(stored[key])
    except FileNotFoundError:
        return {}
    except ValueError as error:
        cause = str(error)
    except (LookupError, TypeError, AttributeError, RecursionError):
        pass
    kept = path.replace(free_name(path, "damaged"))
    advice = f"It is kept as {kept.name}; to use it again, mend it and give it its old name."
    print(f"{path.name} was damaged ({cause}). {advice}", file=sys.stderr)
    return {}


def write(path: Path, key: str, table: dict[str, Any]) -> None:
    text = json.dumps({"version": VERSION, key: table}, indent=1, sort_keys=True)
    replace_file(path, f"{text}\n")


def free_name(path: Path, word: str) -> Path:
    """The first of `a.word.json`, `a.word-2.json` and so on that is not taken."""
    words = itertools.chain([word], (f"{word}-{n}" for n in itertools.count(2)))
    names = (path.with_stem(f"{path.stem}.{each}") for each in words)
    return next(name for name in names if not os.path.lexists(name))
