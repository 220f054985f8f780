"""A runner's checkout, which is usually one commit deep."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from rbot.vcs.git import Git, GitError
from rbot_retrieval.system.errors import RbotError

_OPTIONS = ("--no-tags", "--no-recurse-submodules")
_PAST = 500
_MERGER = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "rbot"), ("EMAIL", "rbot@localhost"))
}


@dataclass(frozen=True, slots=True)
class Checkout:
    git: Git
    environ: Mapping[str, str]
    """The variables that a fetch runs with, which may hold its credentials."""

    def head(self) -> tuple[str, list[str]]:
        """HEAD and its parents, read from the object because a shallow clone hides them."""
        header = self.git.text("cat-file", "commit", "HEAD").partition("\n\n")[0]
        parents = re.findall(r"^parent (\w+)$", header, re.MULTILINE)
        return self.git.text("rev-parse", "HEAD"), parents

    def holds(self, commit: str) -> bool:
        """Whether HEAD descends from a commit, as far as the fetched history shows."""
        return self.git.attempt("merge-base", "--is-ancestor", commit, "HEAD") is not None

    def fetch(self, commit: str) -> bool:
        """Whether the commit is here, or could be fetched by its id."""
        if self.git.commit(commit) is None:
            self._fetch("--depth=1", commit)
        return self.git.commit(commit) is not None

    def fetch_files(self, commit: str) -> None:
        """Fetch the files of a commit that a partial clone or Git LFS would fetch on demand."""
        # A clone without trees learns of its missing files only once it has those.
        for _ in ("trees", "files"):
            listed = self.git.text("rev-list", "--objects", "--no-walk", "--missing=print", commit)
            missing = "".join(re.findall(r"^\?(\w+\n)", f"{listed}\n", re.MULTILINE))
            if not missing:
                break
            # Negotiation would tell the server of commits, and so deny the need for their files.
            fetch = ("-c", "fetch.negotiationAlgorithm=noop", "fetch", *_OPTIONS)
            options = ("--no-write-fetch-head", "--filter=blob:none", "--stdin", "origin")
            self.git.run(*fetch, *options, stdin=missing.encode(), env=self._variables)
        # Git has this setting only where Git LFS is installed.
        if self.git.attempt("config", "filter.lfs.smudge") and not self.git.has_only_lfs_pointers:
            self.git.run("lfs", "fetch", "origin", commit, env=self._variables)

    def deepen(self, commit: str) -> None:
        """Fetch a commit's recent past, through which labels follow their documents."""
        if self._is_shallow():
            self._fetch(f"--depth={_PAST}", commit)

    def require(self, commit: str) -> str:
        if not commit or not self.fetch(commit):
            raise _not_fetched(f"The base commit {commit[:7]}")
        return commit

    def tip(self, branch: str, *, afresh: bool = False) -> str | None:
        """A branch's commit, as it was last fetched."""
        local = f"refs/remotes/origin/{branch}"
        if afresh or self.git.commit(local) is None:
            self._fetch("--depth=1", f"+refs/heads/{branch}:{local}")
        return self.git.commit(local)

    def merge(self, commit: str, branch: str) -> None:
        """Check out the commit merged into the branch. If that fails, HEAD stays where it is."""
        before, base = self.head()[0], self.require(self.tip(branch) or "")
        self._fetch("--unshallow", base, commit)
        env = self._variables | _MERGER
        self.git.run("checkout", "--quiet", "--detach", base, env=env)
        try:
            self.git.run("merge", "--no-ff", "--no-verify", "--no-gpg-sign", commit, env=env)
        except GitError:
            self.git.attempt("merge", "--abort")
            self.git.run("checkout", "--quiet", "--detach", before, env=env)

    def merge_base(self, wanted: str) -> str:
        """The merge base of HEAD and a commit or a branch's ref. It takes both histories."""
        local = wanted.replace("refs/heads/", "refs/remotes/origin/", 1)
        if self._is_shallow() or self.git.commit(local) is None:
            refspec = wanted if local == wanted else f"+{wanted}:{local}"
            # Commits that the job made itself are not on the remote, and neither need they be.
            if not self._fetch("--unshallow", refspec, self.head()[0]):
                self._fetch("--unshallow", refspec)
        base = self.git.attempt("merge-base", "HEAD", local)
        if not base:
            raise _not_fetched("The history that this branch shares with its base")
        return base

    @property
    def _variables(self) -> dict[str, str]:
        return {**self.environ, "GIT_TERMINAL_PROMPT": "0"}

    def _is_shallow(self) -> bool:
        return self.git.text("rev-parse", "--is-shallow-repository") == "true"

    def _fetch(self, if_shallow: str, *refspecs: str) -> bool:
        options = [*_OPTIONS, *[if_shallow] * self._is_shallow()]
        with suppress(GitError):
            self.git.run("fetch", *options, "origin", *refspecs, env=self._variables)
            return True
        return False


def _not_fetched(what: str) -> RbotError:
    return RbotError(
        f"{what} is not in this checkout and could not be fetched.",
        fix="Give actions/checkout `fetch-depth: 0`, or use rbot's Action, which fetches the base "
        "with a token that has `contents: read`.",
    )
