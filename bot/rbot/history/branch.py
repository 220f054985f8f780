"""The history on a data branch.

The branch is always one commit without parents, so what is thinned away leaves git too. A writer
replaces that commit only if it is still the one that the writer read.
"""

from __future__ import annotations

import random
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from rbot.history.folder import MARKER, HistoryFolder, Versioned, parse
from rbot.vcs.git import GitError
from rbot.vcs.remote import Remote, Scratch, explain_refusal
from rbot_retrieval.system.errors import RbotError

T = TypeVar("T")

_RACES = 50
_FAILURES = 3
_EXCLUDE = "Exclude it from the rule, since rbot force-pushes it"
_TURN_OFF = "set `history: false`"


def update_branch(remote: Remote, branch: str, change: Callable[[HistoryFolder], T]) -> T:
    """Apply `change` to the stored history, again on top of any writer that gets there first."""
    failures = 0
    with remote.scratch() as scratch:
        for attempt in range(_RACES):
            old = scratch.tip(branch)
            try:
                _check_out(scratch, branch, old)
                result = change(HistoryFolder(scratch.root))
                _replace(scratch, branch, old)
                return result
            except GitError as error:
                explain_refusal(error, branch, "The history was not stored", _EXCLUDE, _TURN_OFF)
                failures += scratch.tip(branch) == old
                if failures == _FAILURES:
                    raise
            time.sleep(random.uniform(0, min(0.1 * 2**attempt, 3)))
    raise RbotError(
        f"The history was not stored: other runs changed `{branch}` {_RACES} times in a row.",
        fix="Run this job again.",
    )


def download_branch(remote: Remote, branch: str, folder: Path) -> str | None:
    """Copy the stored history into a folder, and return its commit. None if there is none yet."""
    with remote.scratch() as scratch:
        tip = scratch.tip(branch)
        if tip is not None:
            tip = scratch.fetch(f"refs/heads/{branch}")
            _check_out(scratch, branch, tip)
            skipped = shutil.ignore_patterns(".git")
            shutil.copytree(scratch.root, folder, ignore=skipped, dirs_exist_ok=True)
        return tip


def _check_out(scratch: Scratch, branch: str, commit: str | None) -> None:
    if commit is not None:
        scratch.fetch(commit)
    scratch.git("read-tree", "--reset", "-u", commit or scratch.git("mktree"))
    scratch.git("clean", "-qfdx")
    if commit is None:
        return
    marker = scratch.root / MARKER
    if not marker.is_file():
        raise RbotError(
            f"The branch `{branch}` is not rbot's history, so rbot leaves it alone.",
            fix="Set `history-branch` to a name that is not in use.",
        )
    parse(Versioned, marker.read_bytes(), f"{branch}:{MARKER}")


def _replace(scratch: Scratch, branch: str, old: str | None) -> None:
    scratch.git("add", "--all", "--force")
    tree = scratch.git("write-tree")
    if tree == (scratch.git("rev-parse", f"{old}^{{tree}}") if old else scratch.git("mktree")):
        return
    new = scratch.git("commit-tree", "-m", "Store rbot's history [skip ci]", tree)
    ref = f"refs/heads/{branch}"
    scratch.git(
        "push", "--quiet", f"--force-with-lease={ref}:{old or ''}", "origin", f"{new}:{ref}"
    )
