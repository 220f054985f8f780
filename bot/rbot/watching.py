"""The files that a pipeline's `watch` and other paths stand for."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from pathlib import Path

from rbot.trees import Tree, WorkingTree, from_top
from rbot_retrieval import globs


def matching_files(patterns: Sequence[str], tree: Tree, working: WorkingTree) -> list[str]:
    """The files of one version that match, sorted.

    Files that git ignores differ between machines, so they count only where a pattern matches
    nothing else, as for a built index.
    """
    tree.provide(patterns)
    excluded = [pattern for pattern in patterns if pattern.startswith("!")]
    names: set[str] = set()
    for pattern in (pattern for pattern in patterns if pattern not in excluded):
        found = globs.expand(tree.root, [pattern, *excluded])
        if not found and from_top(globs.tidy(pattern), working.folder).startswith(".."):
            found = globs.expand(working.root, [pattern, *excluded])
        names.update([name for name in found if name in (tree.known or ())] or found)
    return sorted(names)


def passes_a_link(patterns: Sequence[str], root: Path) -> bool:
    """Whether a link to a folder lies in their way. Patterns do not follow it, but code will."""
    prefixes = {globs.fixed_prefix(pattern) for pattern in patterns}
    return any(path.is_dir() for each in prefixes for _, path in globs.walk(root / each, each))


def text_file_digest(path: Path) -> str:
    """Line ends are read as `\\n`, since git may write either kind."""
    total, held = hashlib.sha256(), b""
    with path.open("rb") as stream:
        while block := stream.read(2**20):
            block = held + block
            held = b"\r" if block.endswith(b"\r") else b""
            total.update(block[: len(block) - len(held)].replace(b"\r\n", b"\n"))
    total.update(held)
    return total.hexdigest()[:12]
