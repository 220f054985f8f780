"""Which commit a change is compared with, and the project as it stood there."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from rbot.config.file import CONFIG, PYPROJECT, ConfigFile, NoConfigError, parse_config, read_config
from rbot.project.snapshot import lock_on_disk
from rbot.project.versions import Project
from rbot.review.packages import Dependencies
from rbot.vcs.git import Git, GitError
from rbot.vcs.trees import Revision, ScratchTree, from_folder, from_top, scratch_tree
from rbot_retrieval.formats.text import text_of
from rbot_retrieval.lock import Lock
from rbot_retrieval.system.errors import RbotError


def base_commit(git: Git, ref: str | None) -> str | None:
    """The named commit, or where the branch began. None before any commit."""
    if ref is not None:
        if (commit := git.commit(ref)) is None:
            raise RbotError(
                f"`--base` names {ref!r}, which is no commit of this repository.",
                fix="Check the name, or fetch it with `git fetch`.",
            )
        return commit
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
        if (content := _stored_bytes(git, commit, path)) is None:
            continue
        try:
            found = StoredConfig(path, text_of(content, path))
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


def _stored_bytes(git: Git, commit: str, path: str) -> bytes | None:
    """None if the commit has no such file. One that git cannot fetch must not pass for that."""
    request = os.fsencode(f"{commit}:{path}\n")
    with suppress(GitError):
        reply = git.run("cat-file", "--batch", "--follow-symlinks", stdin=request)
        header, _, rest = reply.partition(b"\n")
        if header.split()[1:2] == [b"blob"]:
            return rest[:-1]
        if not header.endswith(b" missing") or not git.text("ls-tree", commit, "--", path):
            return None
    raise GitError(
        f"This clone lacks `{path}` as of {commit[:7]}, and could not fetch it.",
        fix="A partial clone needs credentials for that. Use rbot's Action, which fetches the "
        "base's files, or check out without `filter` and `sparse-checkout`.",
    )


@dataclass(frozen=True)
class Base:
    """The project at the base commit, beside the head. Reading a broken part raises `RbotError`."""

    commit: str
    tree: ScratchTree
    project: Project
    head: Project
    changed: frozenset[str]
    """The files that differ in the head, from the head's folder."""
    dependencies: Dependencies
    has_lock: bool = True
    """False where the project runs under another config than its lock was written for."""

    @cached_property
    def lock(self) -> Lock | None:
        """The base's lock as it was written. None if it is absent or damaged."""
        if not self.has_lock or (name := self.project.file.lock_name) not in self.tree.known:
            return None
        self.tree.provide([name])
        return lock_on_disk(self.project, newer_is_absent=False)

    @cached_property
    def borrowed_documents(self) -> frozenset[str]:
        """The corpus's files that are not in git, so that their base version is unknown."""
        if (corpus := self.project.corpus) is None:
            return frozenset()
        return frozenset(corpus.paths).intersection(self.tree.borrowed(self.project.config.corpus))


@contextmanager
def open_base(head: Project, commit: str, *, own_packages: bool = False) -> Iterator[Base | None]:
    """The base of a project in git, or None if the change adds it. Raises `RbotError`.

    With `own_packages`, each side's code runs on the packages that its files list.
    """
    git, folder = head.git, head.tree.folder
    assert git is not None, "a commit comes from git"
    changed = git.changed_since(commit)
    names = [head.file.name]
    names += [CONFIG, PYPROJECT] if head.file.name in (CONFIG, PYPROJECT) else []
    stored = stored_config(git, commit, [from_top(name, folder) for name in dict.fromkeys(names)])
    stored = stored or _moved_config(git, commit, changed)
    if stored is None:
        yield None
        return
    changed = from_folder(changed, folder)
    with ExitStack() as stack:
        tree = stack.enter_context(scratch_tree(git, Revision(commit, stored.folder)))
        tree.expect((file := stored.parsed()).inputs)

        project = head.derive(file, tree=tree, changed=changed if tree.folder == folder else None)
        dependencies = Dependencies(project, tree, head, changed)
        old, new = dependencies.installed() if own_packages else (project, head)
        for side in {project, old, new} - {head}:
            stack.enter_context(side)
        base = Base(commit, tree, old, new, changed, dependencies)
        if own_packages and dependencies.obstacle and old.spec.traits.replayable and base.lock:
            head.warnings.add(f"Only its lock can speak for the base: {dependencies.obstacle}.")
        yield base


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
