"""The files of one version of a project: the working tree's, or a commit's in a scratch folder."""

from __future__ import annotations

import os
import posixpath
import shutil
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Protocol

from rbot.git import Git, Listing
from rbot_retrieval import globs

STATE_FOLDER = ".rbot"
_ABANDONED_SECONDS = 24 * 3600


class Tree(Protocol):
    """Paths and patterns are POSIX, and relative to the config's folder."""

    @property
    def root(self) -> Path:
        """The config's folder."""

    @property
    def known(self) -> frozenset[str] | None:
        """The files that git knows of. None outside git."""

    def provide(self, patterns: Sequence[str] | None) -> None:
        """Make sure that the files that match are on disk; with None, all files."""


def state_folder(root: Path) -> Path:
    """`.rbot` beside the config, which ignores itself in git."""
    folder = root / STATE_FOLDER
    if not (folder / ".gitignore").is_file():
        folder.mkdir(exist_ok=True)
        (folder / ".gitignore").write_bytes(b"*\n")
    return folder


def from_folder(paths: Iterable[str], folder: str) -> frozenset[str]:
    """Paths from the top of the repository, spelled from one of its folders."""
    if folder == ".":
        return frozenset(paths)
    inside = f"{folder}/"
    return frozenset(
        path.removeprefix(inside)
        if path.startswith(inside)
        else posixpath.relpath(f"/{path}", f"/{folder}")
        for path in paths
    )


def from_top(path: str, folder: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))


class WorkingTree:
    """The user's files, which rbot only reads."""

    def __init__(self, root: Path) -> None:
        self.root = root

    @cached_property
    def git(self) -> Git | None:
        return Git.find(self.root)

    @cached_property
    def folder(self) -> str:
        """The config's folder, from the top of the repository."""
        return "." if self.git is None else self.root.relative_to(self.git.root).as_posix()

    @cached_property
    def known(self) -> frozenset[str] | None:
        return None if self.git is None else from_folder(self.git.visible_files(), self.folder)

    def provide(self, patterns: Sequence[str] | None) -> None:
        """All are there."""


class ScratchTree:
    """A commit's files, each written when first needed.

    Inputs that git ignores are in no commit, so the working tree's stand in for them.
    """

    def __init__(self, git: Git, commit: str, folder: str, top: Path) -> None:
        self.git, self.commit, self.folder, self.top = git, commit, folder, top
        self.root = (top / folder).resolve()
        self.root.mkdir(parents=True, exist_ok=True)
        self._written: set[str] = set()
        self._borrowed: dict[tuple[str, ...], list[str]] = {}
        self._generated: set[str] = set()

    @cached_property
    def known(self) -> frozenset[str]:
        return from_folder(self._listing.files, self.folder)

    @cached_property
    def submodules(self) -> frozenset[str]:
        return from_folder(self._listing.submodules, self.folder)

    def expect(self, inputs: Sequence[str]) -> None:
        """Name a config's inputs. One that git has never held is generated, ignored or not."""
        lacking = [
            pattern
            for pattern in inputs
            if pattern not in self.known
            and not pattern.startswith("!")
            and not any(globs.matches(path, [pattern]) for path in self.known)
        ]
        if found := globs.expand(self._working.root, lacking):
            self._generated.update(set(found) - from_folder(self.git.tracked_files(), self.folder))
            self._borrowed.clear()

    def provide(self, patterns: Sequence[str] | None) -> None:
        if patterns is None or self.has_links(patterns):
            self._check_out(self.known)
        else:
            self._check_out(path for path in self.known if globs.matches(path, patterns))
        borrowed = self.borrowed(sorted(self.submodules) if patterns is None else patterns)
        self.copy_working_files(path for path in borrowed if path not in self._written)

    def has_links(self, patterns: Sequence[str]) -> bool:
        """Whether the patterns lead through a symbolic link, and so to files of other names."""
        links = from_folder(self._listing.symlinks, self.folder)
        prefixes = [globs.fixed_prefix(pattern) for pattern in patterns]
        return any(
            globs.matches(link, patterns) or any(each.startswith(f"{link}/") for each in prefixes)
            for link in links
        )

    def borrowed(self, patterns: Sequence[str]) -> list[str]:
        """The working tree's files that match and that git does not know of, in any version."""
        if (key := tuple(patterns)) not in self._borrowed:
            self._borrowed[key] = [
                path
                for path in globs.expand(self._working.root, patterns)
                if path not in self.known
                and (path in self._generated or path not in (self._working.known or ()))
                # Through a link that git tracks, the commit has its own version.
                and not any(path.startswith(f"{link}/") for link in self._inner_links)
            ]
        return self._borrowed[key]

    def copy_working_files(self, paths: Iterable[str]) -> None:
        """Take these files as the working tree has them. One that it lacks is removed."""
        for path in list(paths):
            source, target = self._working.root / path, self.root / path
            if not target.parent.resolve().is_relative_to(self.top):
                continue
            self._written.add(path)
            if os.path.lexists(target) and not target.is_dir():
                target.unlink()
            if source.is_file():
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(source, target)

    @cached_property
    def _listing(self) -> Listing:
        return self.git.listing(self.commit)

    @cached_property
    def _working(self) -> WorkingTree:
        return WorkingTree(self.git.root / self.folder)

    @cached_property
    def _inner_links(self) -> list[str]:
        links = from_folder(self._listing.symlinks, self.folder)
        root = self._working.root
        return [link for link in links if (root / link).resolve().is_relative_to(self.git.root)]

    def _check_out(self, paths: Iterable[str]) -> None:
        """Through an index of its own, so that filters apply and the user's index is untouched."""
        missing = [path for path in paths if path not in self._written]
        if not missing:
            return
        index = self.top.parent / "index"
        env = {"GIT_INDEX_FILE": str(index)}
        if not index.exists():
            self.git.run("read-tree", "--no-sparse-checkout", self.commit, env=env)
        names = b"\0".join(os.fsencode(from_top(path, self.folder)) for path in missing)
        prefix = f"--prefix={self.top.as_posix()}/"
        self.git.run("checkout-index", "--force", "-z", "--stdin", prefix, stdin=names, env=env)
        self._written.update(missing)


@contextmanager
def scratch_tree(git: Git, commit: str, folder: str, beside: Path) -> Iterator[ScratchTree]:
    """A commit's files for the length of the block, below the `.rbot` of the folder `beside`.

    Inside the repository, tools that look upward still find `node_modules` and the like.
    """
    parent = state_folder(beside) / "scratch"
    _remove_abandoned(parent)
    holder = parent / os.urandom(6).hex()
    try:
        yield ScratchTree(git, commit, folder, (holder / "tree").resolve())
    finally:
        shutil.rmtree(holder, ignore_errors=True)


def _remove_abandoned(parent: Path) -> None:
    """What a killed process left. Younger trees may belong to a run that is still going."""
    with suppress(OSError):
        for holder in parent.iterdir():
            if time.time() - holder.stat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(holder, ignore_errors=True)
