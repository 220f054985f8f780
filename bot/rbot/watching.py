"""The files that a pipeline reads: those that its config names, and those that it was seen to."""

from __future__ import annotations

import hashlib
import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path

from rbot.trees import Tree, WorkingTree, from_top
from rbot_retrieval import globs
from rbot_retrieval.digests import digest_of

ABSENT = "absent"
"""Stands for the hash of a file that code looked for, and that git does not hold."""
_WORKFLOW = re.compile(r"(\.\./)*\.github/(workflows|actions)/.+\.ya?ml")
_PACKAGE_LIST = re.compile(
    r"(^|/)((requirements|constraints)[^/]*\.txt|requirements/[^/]+\.txt|pylock[^/]*\.toml"
    r"|(poetry|uv|pdm|pixi|Pipfile|yarn)\.lock|package-lock\.json|pnpm-lock\.yaml)$"
)
_RUNNER_VARIABLE = re.compile(
    r"(GITHUB|RUNNER|ACTIONS|RBOT|PYTHON|PYTEST|XDG|SSH|LC|TERM)(_?\w*)"
    r"|CI|PATH|PWD|HOME|USER|SHELL|LANG|LANGUAGE|TMPDIR|COLUMNS|LINES"
)


def is_workflow(path: str) -> bool:
    """Whether the file can set environment variables for the pipeline on GitHub."""
    return _WORKFLOW.fullmatch(path) is not None


def lists_packages(path: str, code: Iterable[str]) -> bool:
    """Whether the file pins packages for the config's folder, or for any of this code."""
    if (listed := _PACKAGE_LIST.search(path)) is None:
        return False
    folder = path[: listed.start()]
    return set(folder.split("/")) <= {"", ".."} or any(n.startswith(f"{folder}/") for n in code)


def is_runner_variable(name: str) -> bool:
    """Whether a shell or a runner sets the variable, so that it is no setting of the app."""
    return _RUNNER_VARIABLE.fullmatch(name) is not None


def names_in(folders: Collection[str], paths: Iterable[str]) -> dict[str, list[str]]:
    """What a listing of each folder shows of these files."""
    names: dict[str, set[str]] = {folder: set() for folder in folders}
    for path in paths if folders else ():
        while path:
            path, name = posixpath.split(path)
            if (listing := names.get(path or ".")) is not None and name != "..":
                listing.add(name)
    return {folder: sorted(listing) for folder, listing in names.items()}


def read_hashes(
    names: Collection[str], tree: Tree, is_left_out: Callable[[str], bool]
) -> dict[str, str]:
    """A hash of each file in one version, and of what is in each folder, whose name ends in `/`."""
    known = tree.known or frozenset()
    tree.provide(files := sorted(known.intersection(names)))
    hashes = dict.fromkeys(names, ABSENT)
    hashes |= {n: text_file_digest(tree.root / n) for n in files if (tree.root / n).is_file()}
    folders = {name.removesuffix("/") for name in names if name.endswith("/")}
    listings = names_in(folders, (path for path in known if not is_left_out(path)))
    return hashes | {f"{folder}/": digest_of(listing) for folder, listing in listings.items()}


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
