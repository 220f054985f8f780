"""An environment that is the user's, but for a few packages at other versions."""

from __future__ import annotations

import json
import os
import posixpath
import shutil
import time
from collections.abc import Mapping
from contextlib import suppress
from importlib.machinery import all_suffixes
from itertools import chain
from pathlib import Path

from rbot.review.dependencies.interpreters import Interpreter
from rbot.review.dependencies.pins import Pin
from rbot_retrieval.system.digests import digest_of
from rbot_retrieval.system.errors import RbotError

_STARTUP = Path(__file__).with_name("startup.py")
_UNUSED_SECONDS = 7 * 24 * 3600


def environment(python: Interpreter, wanted: Mapping[str, Pin | None], cache: Path) -> Interpreter:
    """An interpreter with these packages at these versions, and without those that are None.

    It is `python` itself if that has them so. Raises `PackagesError` if uv fails.
    """
    differing = {
        name: pin
        for name, pin in sorted(wanted.items())
        if (name in python.installed if pin is None else not python.has(pin))
    }
    if not differing:
        return python
    pins = list(filter(None, differing.values()))
    files = [
        os.path.normpath(str(file.locate()))
        for name in differing.keys() & python.installed.keys()
        for file in python.installed[name].files or ()
        if file.name.endswith(tuple(all_suffixes()))
    ]
    plan = {"sites": python.facts["sites"], "packages": list(differing), "modules": sorted(files)}
    identity = python.facts["prefix"], python.facts["version"], _STARTUP.read_text("utf-8")
    folder = cache / digest_of([identity, plan, [pin.requirement for pin in pins]], 16)
    try:
        if not folder.is_dir():
            _remove_unused(cache)
            _build(python, pins, json.dumps(plan), folder)
        os.utime(folder)
    except OSError as error:
        problem = f"An environment cannot be written: {error.strerror or error}."
        fix = "Check the folder's permissions and free space."
        raise RbotError(problem, path=cache, fix=fix) from None
    return Interpreter(_executable(folder), python.workspace)


def _build(python: Interpreter, pins: list[Pin], plan: str, folder: Path) -> None:
    """Only a whole environment gets its name, so a kill or a second run can spoil none."""
    draft, progress = _draft_beside(folder), python.workspace.progress
    # A package is looked for only in the indexes that its own list names.
    batches: dict[tuple[str, tuple[str, ...]], list[str]] = {}
    for pin in pins:
        beside = posixpath.dirname(pin.location.path) if pin.location else "."
        batches.setdefault((beside, pin.options), []).append(pin.requirement)
    try:
        done = 0
        progress("Installing packages", done, len(pins))
        python.uv("venv", "--relocatable", "--no-project", f"--python={python.path}", str(draft))
        for (beside, options), batch in batches.items():
            install = "pip", "install", "--no-deps", f"--python={_executable(draft)}", "-r", "-"
            python.uv(*install, folder=beside, stdin="\n".join([*options, *batch]))
            progress("Installing packages", done := done + len(batch), len(pins))
        site = next(chain(draft.glob("lib/*/site-packages"), draft.glob("Lib/site-packages")))
        shutil.copyfile(_STARTUP, site / "_rbot_startup.py")
        (site / "_rbot_startup.json").write_text(plan, "utf-8")
        (site / "_rbot_startup.pth").write_text("import _rbot_startup; _rbot_startup.start()\n")
        try:
            draft.rename(folder)
        except OSError:
            if not folder.is_dir():
                raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _executable(folder: Path) -> str:
    return str(folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python"))


def _draft_beside(folder: Path) -> Path:
    return folder.with_name(f"draft-{os.urandom(6).hex()}")


def _remove_unused(cache: Path) -> None:
    with suppress(OSError):
        for folder in list(cache.iterdir()):
            if time.time() - folder.stat().st_mtime > _UNUSED_SECONDS:
                shutil.rmtree(folder.rename(_draft_beside(folder)))
