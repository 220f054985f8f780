"""The few things that rbot asks of git."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Self

from rbot_retrieval.system.errors import RbotError

_SYMLINK, _SUBMODULE = "120000", "160000"
# Settings that describe the user's working tree, and would be wrong for another.
_OFF_ELSEWHERE = ("core.sparseCheckout", "core.splitIndex", "core.fsmonitor", "submodule.recurse")


class GitError(RbotError):
    """A git command failed."""


@dataclass(frozen=True, slots=True)
class CommitFiles:
    """The files of a commit. Paths are POSIX, from the top of the repository."""

    files: frozenset[str]
    symlinks: frozenset[str]
    submodules: frozenset[str]
    entries: Mapping[str, str]
    """Each path's line of `git ls-tree`."""
    attributes: frozenset[str]
    """The `.gitattributes` files, by which git turns content into files."""


@dataclass(frozen=True)
class Git:
    """One working tree."""

    root: Path

    @classmethod
    def find(cls, folder: Path) -> Self | None:
        """The repository that holds `folder`, or None outside git."""
        top = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)
        if top is None:
            return None
        # A repository that git refuses to read is an error. Taking it for no repository would
        # make the lock on disk the baseline, and let a change grade itself.
        return cls(Path(cls(top).text("rev-parse", "--show-toplevel")).resolve())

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
                env={**self._trust(), **os.environ, "GIT_OPTIONAL_LOCKS": "0", **(env or {})},
                check=False,
            )
        except FileNotFoundError:
            raise RbotError("git is not installed.", fix="Install it, or put it on PATH.") from None
        if done.returncode != 0:
            raise GitError(f"git {arguments[0]} failed: {os.fsdecode(done.stderr).strip()}")
        return done.stdout

    def _trust(self) -> dict[str, str]:
        """Variables that name a job's checkout outright, so that git does not ask who owns it.

        In a container job that is another user. Older git takes `safe.directory` only from a file.
        """
        workspace, root = os.environ.get("GITHUB_WORKSPACE"), self.root.resolve()
        if (
            workspace
            and root.is_relative_to(Path(workspace).resolve())
            and (root / ".git").exists()
        ):
            return {"GIT_DIR": str(root / ".git"), "GIT_WORK_TREE": str(root)}
        return {}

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
        return _split(self.run(*arguments))

    def write(
        self,
        top: Path,
        index: Path,
        *arguments: str,
        paths: Iterable[str] = (),
        objects: Path | None = None,
    ) -> list[str]:
        """Run a command on another folder with its own index, so that the user's filters apply.

        A failure raises `OSError`: a full disk or a missing object is no fault of a version.
        """
        env = {
            "GIT_DIR": str(self._own_folder),
            "GIT_WORK_TREE": str(top),
            "GIT_INDEX_FILE": str(index),
            **({} if objects is None else {"GIT_OBJECT_DIRECTORY": str(objects)}),
            **({"GIT_LFS_SKIP_SMUDGE": "1"} if self.has_only_lfs_pointers else {}),
        }
        options = [part for key in _OFF_ELSEWHERE for part in ("-c", f"{key}=false")]
        names = b"".join(os.fsencode(path) + b"\0" for path in paths)
        try:
            output = Git(top).run(*options, *arguments, stdin=names, env=env)
        except GitError as error:
            reason = error.problem.partition("failed: ")[2]
            raise OSError(f"A copy of the repository could not be written: {reason}") from None
        return _split(output)

    @cached_property
    def _own_folder(self) -> Path:
        return Path(self.text("rev-parse", "--absolute-git-dir"))

    def own_path(self, name: str) -> Path:
        """Where git keeps one of its own files."""
        return (self.root / self.text("rev-parse", "--git-path", name)).resolve()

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

    def listing(self, commit: str | None) -> CommitFiles:
        """`commit` is an id, and not a name that may move."""
        return self._listings(commit)

    @cached_property
    def _listings(self) -> Callable[[str | None], CommitFiles]:
        return lru_cache(2)(self._listing)

    def _listing(self, commit: str | None) -> CommitFiles:
        lines = self.paths("ls-tree", "-r", "-z", "--full-tree", commit) if commit else ()
        entries = {line.partition("\t")[2]: line for line in lines}
        symlinks, submodules = (
            frozenset(path for path, line in entries.items() if line.startswith(mode))
            for mode in (_SYMLINK, _SUBMODULE)
        )
        attributes = frozenset(path for path in entries if path.endswith(".gitattributes"))
        return CommitFiles(
            frozenset(entries) - submodules, symlinks, submodules, entries, attributes
        )

    def read(self, commit: str, path: str) -> bytes:
        return self.run("cat-file", "blob", f"{commit}:{path}")

    def has(self, commit: str, path: str) -> bool:
        return self.attempt("cat-file", "-t", f"{commit}:{path}") == "blob"

    def changed_between(self, old: str, new: str) -> frozenset[str]:
        """The files that differ between two commits."""
        return frozenset(self.paths("diff-tree", "-r", "--name-only", "-z", old, new))

    def visible_files(self) -> frozenset[str]:
        """The working tree's files that git tracks or would add."""
        return frozenset(self.paths("ls-files", "-z", "--cached", "--others", "--exclude-standard"))

    def tracked_files(self) -> frozenset[str]:
        return frozenset(self.paths("ls-files", "-z", "--cached"))

    def ignored_files(self) -> list[str]:
        """The files that git ignores. A folder stands for all below it, if all of that is."""
        options = "--others", "--ignored", "--exclude-standard", "--directory"
        return [path.rstrip("/") for path in self.paths("ls-files", "-z", *options)]

    def skipped_files(self) -> list[str]:
        """The files that a sparse checkout leaves out."""
        return [entry[2:] for entry in self.paths("ls-files", "-z", "-t") if entry[0] == "S"]

    def lfs_files(self) -> list[str]:
        """The tracked files that Git LFS keeps."""
        return self.paths("ls-files", "-z", "--", ":(attr:filter=lfs)")

    @cached_property
    def has_only_lfs_pointers(self) -> bool:
        """Whether the checkout went without its LFS files, as its other versions then must."""
        if not self.lfs_files():
            return False
        shared = self.root / self.text("rev-parse", "--git-common-dir")
        store = shared / (self.attempt("config", "lfs.storage") or "lfs")
        return not any(store.glob("objects/*/*/*"))

    def mentions(self, word: str) -> bool:
        """Whether any text file that git tracks or would add holds the word."""
        return self.attempt("grep", "--untracked", "-qIF", "-e", word) is not None

    def changed_since(self, commit: str) -> frozenset[str]:
        """The files that differ between a commit and the working tree, untracked ones too."""
        options = "--name-only", "-z", "--no-renames", "--ignore-submodules=untracked"
        changed = self.paths("diff", *options, commit, "--")
        return frozenset(changed + self.paths("ls-files", "-z", "--others", "--exclude-standard"))


def _split(output: bytes) -> list[str]:
    return [*filter(None, os.fsdecode(output).split("\0"))]
