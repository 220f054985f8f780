"""Stopping a build before it overwrites the user's own index."""

from __future__ import annotations

import os
import re
import sys
from pathlib import Path
from typing import Any

from .calls import is_installed

# For each audit event, the argument that names what is changed.
_TARGETS = {"open": 0, "sqlite3.connect": 0, "shutil.rmtree": 0, "os.remove": 0, "os.rename": 1}
_WRITES = os.O_WRONLY | os.O_RDWR
_HARMLESS = re.compile(r"cache|(^|/)(node_modules|\.rbot|tmp)/|\.log$", re.IGNORECASE)


def keep_in_copy(top: Path, original: Path) -> None:
    """Refuse writes to the working tree, and through a link that leads out of the copy."""
    top, original = top.resolve(), original.resolve()

    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _TARGETS or (event == "open" and not arguments[2] & _WRITES):
            return
        if not isinstance(given := arguments[_TARGETS[event]], (str, bytes, os.PathLike)):
            return
        path = Path(os.path.abspath(os.fsdecode(given)))  # noqa: PTH100
        # Removing or replacing a link leaves its target alone.
        real = path.parent.resolve() / path.name if event.startswith("os.") else path.resolve()
        if top in (real, *real.parents) or is_installed(real):
            return
        if original in real.parents:
            name, how = real.relative_to(original), "in your working tree"
        elif top in path.parents:
            name, how = path.relative_to(top), "through a link that leads out of the repository"
        else:
            return
        if not _HARMLESS.search(name.as_posix()):
            raise RuntimeError(
                f"rbot stopped the build from writing {name.as_posix()} {how}. Give the index a "
                "path relative to the repository, and have git ignore any link to it."
            )

    sys.addaudithook(on_event)
