"""Which commit a change is compared with, and the project as it stood there."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from rbot.check.dependencies import Dependencies
from rbot.config.file import CONFIG, PYPROJECT, ConfigFile, NoConfigError, parse_config, read_config
from rbot.git import Git, GitError
from rbot.project import Project
from rbot.snapshot import lock_on_disk
from rbot.trees import Revision, ScratchTree, from_folder, from_top, scratch_tree
from rbot_retrieval import globs
from rbot_retrieval.errors import RbotError
from rbot_retrieval.formats.text import text_of
from rbot_retrieval.lock import Lock


def base_commit(git: Git, ref: str | None) -> str | None:
    """The named commit, the event's base, or where the branch began. None before any commit."""
    if ref is not None:
        if (commit := git.commit(ref)) is None:
            raise RbotError(
                f"`--base` names {ref!r}, which is no commit of this repository.",
                fix="Check the name, or fetch it with `git fetch`.",
            )
        return commit
    if "GITHUB_EVENT_NAME" in os.environ:
        from rbot.github.event import event_base

        if (commit := event_base(os.environ, git.root)) is not None:
            return commit
    return _branch_point(git)


def _branch_point(git: Git) -> str | None:
    if (head := git.commit("HEAD")) is None:
        return None
    branch = git.default_branch()
    if branch is not None and git.attempt("symbolic-ref", "-q", "HEAD") == f"refs/heads/{branch}":
        return head
    refs = () if branch is None else (f"refs/heads/{branch}", f"refs/remotes/origin/{branch}")
    tips = list(filter(None, map(git.commit, refs)))
    # Given both the local and the remote branch, git takes whichever is further along.
    if tips and (commit := git.attempt("merge-base", head, *tips)):
        return commit
    raise RbotError(
        "There is no default branch here to compare with."
        if not tips
        else f"This clone does not hold the commit where the branch left {branch}.",
        fix="Name the base with `--base REF`. In a shallow clone, fetch it first.",
    )


class StoredConfig(NamedTuple):
    path: str
    """From the top of the repository."""
    text: str

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.path) or "."

    def parsed(self) -> ConfigFile:
        return parse_config(self.text, posixpath.basename(self.path))


def stored_config(git: Git, commit: str, paths: Sequence[str]) -> StoredConfig | None:
    """The first of these files that is a config at the commit."""
    for path in paths:
        try:
            found = StoredConfig(path, _stored_text(git, commit, path))
        except GitError:
            continue
        except RbotError:
            # Bytes that are no text make a broken config, as an empty file does.
            found = StoredConfig(path, "")
        try:
            found.parsed()
        except NoConfigError:
            continue
        except RbotError:
            if path.endswith(PYPROJECT) and "tool.rbot" not in found.text:
                continue
        return found
    return None


def _stored_text(git: Git, commit: str, path: str) -> str:
    request = os.fsencode(f"{commit}:{path}\n")
    header, _, rest = git.run("cat-file", "--batch", "--follow-symlinks", stdin=request).partition(
        b"\n"
    )
    if header.split()[1:2] != [b"blob"]:
        raise GitError(f"{path} is not a file of {commit}.")
    return text_of(rest[:-1], path)


@dataclass(frozen=True)
class Base:
    """The project at the base commit. Reading its parts raises `RbotError` if it was broken."""

    commit: str
    stored: StoredConfig
    tree: ScratchTree
    head: Project
    changed: frozenset[str]
    """The files that differ in the working tree, from the head's folder."""

    @cached_property
    def project(self) -> Project:
        head = self.head
        project = head.derive(self.stored.parsed(), self.tree)
        self.tree.expect(project.inputs)
        old, new = project.config, head.config
        if old.encoding != new.encoding:
            return project
        if (old.corpus, old.exclude) == (new.corpus, new.exclude) and self._same(old.corpus):
            project.share_corpus(head)
        if project.suite_files == head.suite_files and self._same(project.suite_files):
            project.suite = head.suite
        return project

    @cached_property
    def lock(self) -> Lock | None:
        """Its lock as it was written. None if it has none, or a damaged one."""
        if (name := self.project.file.lock_name) not in self.tree.known:
            return None
        self.tree.provide([name])
        return lock_on_disk(self.project, newer_is_absent=False)

    @cached_property
    def dependencies(self) -> Dependencies:
        return Dependencies(self)

    @cached_property
    def borrowed_documents(self) -> frozenset[str]:
        """The corpus's files that are not in git, so that their base version is unknown."""
        if (corpus := self.project.corpus) is None:
            return frozenset()
        return frozenset(corpus.paths).intersection(self.tree.borrowed(self.project.config.corpus))

    def close(self) -> None:
        if "project" in self.__dict__:
            self.project.close()

    def _same(self, patterns: Sequence[str]) -> bool:
        return (
            self.tree.folder == self.head.working.folder
            and not any(globs.matches(path, patterns) for path in self.changed)
            and not self.tree.has_links(patterns)
        )


@contextmanager
def open_base(head: Project, git: Git, commit: str) -> Iterator[Base | None]:
    """The base of a project, or None if the change adds it."""
    folder = head.working.folder
    changed = git.changed_since(commit)
    names = [head.file.name]
    names += [CONFIG, PYPROJECT] if head.file.name in (CONFIG, PYPROJECT) else []
    stored = stored_config(git, commit, [from_top(name, folder) for name in dict.fromkeys(names)])
    stored = stored or _moved_config(git, commit, changed)
    if stored is None:
        yield None
        return
    with scratch_tree(git, Revision(commit, stored.folder)) as tree:
        base = Base(commit, stored, tree, head, from_folder(changed, folder))
        try:
            yield base
        finally:
            base.close()


def _moved_config(git: Git, commit: str, changed: frozenset[str]) -> StoredConfig | None:
    """A config that the change took away. Moving it must not make the project look new."""
    for path in sorted(path for path in changed if path.endswith(".toml")):
        stored = stored_config(git, commit, [path])
        try:
            if stored is None or "queries" not in stored.parsed().values:
                continue
        except RbotError:
            continue
        try:
            read_config(git.root / path)
        except RbotError:
            return stored
    return None
