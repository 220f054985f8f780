"""The few things that rbot asks of git."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from rbot_retrieval.errors import RbotError

_SYMLINK, _SUBMODULE = "120000", "160000"


class GitError(RbotError):
    """A git command failed."""


@dataclass(frozen=True, slots=True)
class Listing:
    """The files of a commit. Paths are POSIX, from the top of the repository."""

    files: frozenset[str]
    symlinks: frozenset[str]
    submodules: frozenset[str]


@dataclass(frozen=True, slots=True)
class Git:
    """One working tree."""

    root: Path

    @classmethod
    def find(cls, folder: Path) -> Self | None:
        """The repository that holds `folder`, or None outside git."""
        if not any((parent / ".git").exists() for parent in (folder, *folder.parents)):
            return None
        # A repository that git refuses to read is an error. Taking it for no repository would
        # make the lock on disk the baseline, and let a change grade itself.
        return cls(Path(cls(folder).text("rev-parse", "--show-toplevel")).resolve())

    def run(
        self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> bytes:
        """The output of a git command, which must succeed."""
        try:
            done = subprocess.run(
                ["git", *arguments],
                cwd=self.root,
                input=stdin,
                capture_output=True,
                env={**os.environ, "GIT_OPTIONAL_LOCKS": "0", **(env or {})},
                check=False,
            )
        except FileNotFoundError:
            raise RbotError("git is not installed.", fix="Install it, or put it on PATH.") from None
        if done.returncode != 0:
            raise GitError(f"git {arguments[0]} failed: {os.fsdecode(done.stderr).strip()}")
        return done.stdout

    def text(self, *arguments: str) -> str:
        return os.fsdecode(self.run(*arguments)).strip()

    def attempt(self, *arguments: str) -> str | None:
        """The output of a git command, or None if it fails."""
        try:
            return self.text(*arguments)
        except GitError:
            return None

    def paths(self, *arguments: str) -> list[str]:
        """The output of a command that is given `-z`."""
        return [os.fsdecode(path) for path in self.run(*arguments).split(b"\0") if path]

    def commit(self, ref: str) -> str | None:
        """The id of the commit that `ref` names, if it is here."""
        return self.attempt("rev-parse", "--verify", "-q", "--end-of-options", f"{ref}^{{commit}}")

    def default_branch(self) -> str | None:
        """The name of the branch that changes are merged into."""
        remote = self.attempt("symbolic-ref", "-q", "--short", "refs/remotes/origin/HEAD")
        if remote:
            return remote.removeprefix("origin/")
        refs = self.text("for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes/origin")
        branches = {
            ref.removeprefix("refs/heads/").removeprefix("refs/remotes/origin/")
            for ref in refs.splitlines()
        }
        for name in ("main", "master", "trunk", "develop"):
            if name in branches:
                return name
        configured = self.attempt("config", "init.defaultBranch")
        if configured in branches:
            return configured
        return min(branches) if len(branches) == 1 and self._has_every_branch() else None

    def _has_every_branch(self) -> bool:
        """False for the clones of CI systems, whose only branch is the one under review."""
        fetched = self.attempt("config", "--get-all", "remote.origin.fetch")
        shallow = self.text("rev-parse", "--is-shallow-repository") == "true"
        return not shallow and (fetched is None or "refs/heads/*" in fetched)

    def listing(self, commit: str) -> Listing:
        modes = {}
        for entry in self.paths("ls-tree", "-r", "-z", "--full-tree", commit):
            modes[entry.partition("\t")[2]] = entry[:6]
        return Listing(
            files=frozenset(path for path, mode in modes.items() if mode != _SUBMODULE),
            symlinks=frozenset(path for path, mode in modes.items() if mode == _SYMLINK),
            submodules=frozenset(path for path, mode in modes.items() if mode == _SUBMODULE),
        )

    def read(self, commit: str, path: str) -> bytes:
        return self.run("cat-file", "blob", f"{commit}:{path}")

    def visible_files(self) -> frozenset[str]:
        """The working tree's files that git tracks or would add."""
        return frozenset(self.paths("ls-files", "-z", "--cached", "--others", "--exclude-standard"))

    def tracked_files(self) -> frozenset[str]:
        return frozenset(self.paths("ls-files", "-z", "--cached"))

    def changed_since(self, commit: str) -> frozenset[str]:
        """The files that differ between a commit and the working tree, untracked ones too."""
        options = "--name-only", "-z", "--no-renames", "--ignore-submodules=untracked"
        changed = self.paths("diff", *options, commit, "--")
        return frozenset(changed + self.paths("ls-files", "-z", "--others", "--exclude-standard"))
