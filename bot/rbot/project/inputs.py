"""The files that a pipeline reads, by its config or as observed, and which none may overwrite."""

from __future__ import annotations

import hashlib
import re
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from rbot.config.file import ConfigFile
from rbot.vcs.git import Git
from rbot.vcs.trees import Tree, from_top
from rbot_analyzers.wording import some
from rbot_retrieval.formats.corpus import DOCUMENT_READERS, OPT_IN_READERS
from rbot_retrieval.lock.text import is_lock
from rbot_retrieval.pipeline.parts import Traits
from rbot_retrieval.system import globs
from rbot_retrieval.system.digests import digest_of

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


def names_in(
    folders: Collection[str],
    paths: Collection[str],
    is_left_out: Callable[[str], bool] = lambda path: False,
) -> dict[str, list[str]]:
    """What a listing of each folder shows of these files."""
    ordered, listings = sorted(paths) if folders else [], {}
    for folder in folders:
        start, names = "" if folder == "." else f"{folder}/", set()
        for path in islice(ordered, bisect_left(ordered, start), None):
            if not path.startswith(start):
                break
            name = path[len(start) :].partition("/")[0]
            if name not in names and name != ".." and not is_left_out(path):
                names.add(name)
        listings[folder] = sorted(names)
    return listings


def read_hashes(
    names: Collection[str], tree: Tree, is_left_out: Callable[[str], bool]
) -> dict[str, str]:
    """A hash of each file in one version, and of what is in each folder, whose name ends in `/`."""
    known = tree.known or frozenset()
    tree.provide(files := sorted(known.intersection(names)))
    hashes = dict.fromkeys(names, ABSENT)
    hashes |= {n: text_file_digest(tree.root / n) for n in files if (tree.root / n).is_file()}
    folders = {name.removesuffix("/") for name in names if name.endswith("/")}
    listings = names_in(folders, known, is_left_out)
    return hashes | {f"{folder}/": digest_of(listing) for folder, listing in listings.items()}


@dataclass(frozen=True)
class Watched:
    """The files of one version that its chunker and stages say that they read."""

    _file: ConfigFile
    _traits: Traits
    _tree: Tree
    _warn: Callable[[str], None]

    @cached_property
    def files(self) -> tuple[str, ...]:
        """Files that git ignores differ between machines, so they count only where a pattern
        matches nothing else, as for a built index."""
        tree, patterns = self._tree, self._traits.reads
        tree.provide(patterns)
        excluded = [pattern for pattern in patterns if pattern.startswith("!")]
        names: set[str] = set()
        for pattern in (pattern for pattern in patterns if pattern not in excluded):
            found = globs.expand(tree.root, [pattern, *excluded])
            if not found and from_top(globs.tidy(pattern), tree.folder).startswith(".."):
                found = globs.expand(tree.working.root, [pattern, *excluded])
            names.update([name for name in found if name in (tree.known or ())] or found)
        return tuple(name for name in sorted(names) if not self._file.is_own_file(name))

    @cached_property
    def anything(self) -> bool:
        """Whether any file may matter: there is no `watch`, or it cannot list what is read."""
        traits, root = self._traits, self._tree.root
        if traits.reads_anything or not traits.user_code:
            return traits.reads_anything
        self._tree.provide(traits.reads)
        patterns = [pattern for pattern in traits.reads if not pattern.startswith("!")]
        if idle := [pattern for pattern in patterns if not globs.expand(root, [pattern])]:
            self._warn(f"No file matches {some(idle)} in `watch`, so any file is taken to matter.")
            return True
        # Patterns do not follow a link to a folder, but code will.
        prefixes = {globs.fixed_prefix(pattern) for pattern in patterns}
        found = (path for each in prefixes for _, path in globs.walk(root / each, each, patterns))
        return any(path.is_dir() for path in found)

    @property
    def is_complete(self) -> bool:
        """Whether equal fingerprints mean equal results."""
        if self.anything or self._file.asks_a_store:
            return False
        matching = set(globs.expand(self._tree.root, self._traits.reads))
        return all(map(self._file.is_own_file, matching.difference(self.files)))


def text_file_digest(path: Path) -> str:
    """Line ends are read as `\\n`, since git may write either kind."""
    total, pending = hashlib.sha256(), b""
    with path.open("rb") as stream:
        while block := stream.read(2**20):
            block = pending + block
            pending = b"\r" if block.endswith(b"\r") else b""
            total.update(block[: len(block) - len(pending)].replace(b"\r\n", b"\n"))
    total.update(pending)
    return total.hexdigest()[:12]


def input_at(path: Path, file: ConfigFile, root: Path) -> str | None:
    """Which of the project's inputs the file is, in words, if it is one. It reads none of them."""
    if not path.is_file():
        return None
    config = file.config
    named = {
        "config": [file.name],
        "queries": [config.queries],
        "labels": config.labels,
        "workload": [config.workload] if config.workload else [],
    }
    for what, names in named.items():
        if any(is_same_file(path, root / name) for name in names):
            return f"the project's {what}"
    if is_lock(path):
        return None
    corpus = [*config.corpus, *(f"!{pattern.removeprefix('!')}" for pattern in config.exclude)]
    found = _matching(path, root, corpus)
    readers = OPT_IN_READERS if config.documents else ()
    suffix = path.suffix.lower()
    if found and (suffix in DOCUMENT_READERS or suffix in readers or _by_type(path, found)):
        return "part of the corpus"
    # A wide `watch` also matches the reports of earlier runs, which may be replaced.
    found = _matching(path, root, file.pipeline.traits.reads)
    if found and (_by_type(path, found) or _is_tracked(path)):
        return "read by the pipeline"
    return None


def is_same_file(path: Path, other: Path) -> bool:
    return path.is_file() and other.is_file() and path.samefile(other)


def _matching(path: Path, root: Path, patterns: Sequence[str]) -> list[str]:
    """The patterns that lead to the file, through links too."""
    excluded = [pattern for pattern in patterns if pattern.startswith("!")]
    found = []
    for pattern in (pattern for pattern in patterns if pattern not in excluded):
        prefix = globs.fixed_prefix(pattern)
        top = (root / prefix).resolve()
        if path.resolve().is_relative_to(top):
            name = globs.tidy(f"{prefix}/{path.resolve().relative_to(top)}")
            found += [pattern] * globs.matches(name, [pattern, *excluded])
    return found


def _by_type(path: Path, patterns: Sequence[str]) -> bool:
    """Whether a pattern asks for this file or its type, and not for all in a folder."""
    return any(pattern.endswith(path.suffix or path.name) for pattern in patterns)


def _is_tracked(path: Path) -> bool:
    git = Git.find(path.resolve().parent)
    name = f":(literal){path.resolve()}"
    return git is not None and bool(git.attempt("ls-files", "--", name))
