"""Writing a file so that a failure leaves the old one whole."""

from __future__ import annotations

import errno
import os
import shutil
from pathlib import Path

from compilerkit.errors import Error


def replace_file(path: Path, text: str) -> None:
    """Write beside the file, then swap the two in one step."""
    try:
        if path.exists() and not path.is_file():  # a device or a pipe must not be swapped away
            path.write_bytes(text.encode())
            return
        target = Path(os.path.realpath(path))
        if target.exists() and not os.access(target, os.W_OK):  # swapping would not ask
            raise OSError(errno.EACCES, "it is read-only")
        draft = target.with_name(f".compilerkit-{os.urandom(8).hex()}")
        try:
            draft.write_bytes(text.encode())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise Error(f"cannot write {path}: {error.strerror}") from None
