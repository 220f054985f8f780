"""Writes that leave either the old file or the new one, whole."""

from __future__ import annotations

import glob
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from rbot_retrieval.system.errors import RbotError


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once the block ends without an error."""
    try:
        if path.exists() and not path.is_file():
            # A device or a pipe, such as /dev/stdout, must be written to and never replaced.
            with path.open("wb") as stream:
                yield stream
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        _clear_drafts(target)
        draft = target.with_name(f".{target.name}.{os.urandom(4).hex()}.tmp")
        try:
            with draft.open("xb") as stream:
                with suppress(OSError):
                    _claim(stream)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            with suppress(FileNotFoundError):
                draft.chmod(stat.S_IMODE(target.stat().st_mode))
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise RbotError(
            f"cannot be written: {error.strerror or error}.",
            path=path,
            fix="The file is as it was. Check the folder's permissions and free space.",
        ) from error


def _clear_drafts(target: Path) -> None:
    """Remove what killed writers of this file left. A living one has claimed its draft."""
    for draft in target.parent.glob(f".{glob.escape(target.name)}.{'[0-9a-f]' * 8}.tmp"):
        with suppress(OSError):
            with draft.open("rb") as stream:
                _claim(stream)
            draft.unlink()


def _claim(stream: BinaryIO) -> None:
    """Lock a file while it is open. Windows needs no lock: it removes no file that is open."""
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace `path` with `content`. Text is written as UTF-8 with its line ends untouched."""
    with replacing(path) as stream:
        stream.write(content.encode("utf-8", "replace") if isinstance(content, str) else content)
