"""Writing a site into a folder, without harm to anything that is not rbot's."""

from __future__ import annotations

import json
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from rbot_retrieval.system.errors import RbotError

MARKER = "rbot-site.json"
SCHEMA = 1
# Pages come after what they load, so that a server never offers one that cannot work.
_OWN = ("assets", "data", "p", "badge.svg", "404.html", "index.html")


def write_site(files: Iterable[tuple[str, str]], folder: Path) -> Path:
    """Replace the site in `folder` once the new one is whole. Returns its front page.

    Other files in a site's folder, such as a CNAME, stay.
    """
    _check_replaceable(folder)
    folder.mkdir(parents=True, exist_ok=True)
    # Inside the folder, so that moving never crosses file systems.
    scratch = Path(tempfile.mkdtemp(prefix=".rbot-", dir=folder))
    try:
        for name, text in files:
            path = scratch / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode("utf-8"))
        (folder / MARKER).write_bytes(json.dumps({"schema": SCHEMA}).encode() + b"\n")
        for name in _OWN:
            if (folder / name).is_symlink() or (folder / name).exists():
                (folder / name).rename(scratch / f"old-{name}")
            if (scratch / name).exists():
                (scratch / name).rename(folder / name)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    return folder / "index.html"


def _check_replaceable(folder: Path) -> None:
    marker = folder / MARKER
    if not marker.is_file():
        if folder.is_dir() and any(not path.name.startswith(".") for path in folder.iterdir()):
            raise RbotError(
                "holds files, and is not a site that rbot built.",
                path=folder,
                fix="Name a new or empty folder with --output. It may be inside another site.",
            )
        return
    try:
        newer = json.loads(marker.read_bytes())["schema"] > SCHEMA
    except (ValueError, TypeError, KeyError):
        fix = "Remove the folder, or name another with --output."
        raise RbotError("is damaged.", path=marker, fix=fix) from None
    if newer:
        raise RbotError("was written by a newer rbot.", path=marker, fix="Upgrade rbot.")
