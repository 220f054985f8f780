"""The repository on GitHub as a git remote, reached without a checkout or stored credentials."""

from __future__ import annotations

import base64
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from rbot.vcs.git import Git, GitError
from rbot_retrieval.system.errors import RbotError

_DENIED = re.compile(r"error: 40[13]|Authentication failed|could not read Username|Permission to")
_PROTECTED = re.compile(r"GH0(06|13)|protected branch|hook declined|rule violation", re.IGNORECASE)
_AUTHOR = {"NAME": "rbot", "EMAIL": "41898282+github-actions[bot]@users.noreply.github.com"}
# Bytes must be stored as they are, and nothing that is fetched may act as a link or a hook.
_SCRATCH_SETTINGS = {
    "core.autocrlf": "false",
    "core.symlinks": "false",
    "core.hooksPath": os.devnull,
    "commit.gpgSign": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
    # git would wait for ever on a connection that stalls, and the verdict with it.
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": "120",
}


@dataclass(frozen=True, slots=True)
class Remote:
    url: str
    token: str = field(default="", repr=False)

    def environment(self, settings: Mapping[str, str] | None = None) -> dict[str, str]:
        """Variables that hand git the token, so that it is in no file and no command line."""
        pairs = list((settings or {}).items())
        if self.token:
            host = "/".join(self.url.split("/")[:3])
            secret = base64.b64encode(f"x-access-token:{self.token}".encode()).decode()
            # The empty value clears a header that actions/checkout left: GitHub refuses two.
            key = f"http.{host}/.extraheader"
            pairs += [(key, ""), (key, f"AUTHORIZATION: basic {secret}")]
        first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        variables = {"GIT_TERMINAL_PROMPT": "0", "GIT_CONFIG_COUNT": str(first + len(pairs))}
        for index, (key, value) in enumerate(pairs, first):
            variables |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        return variables

    @contextmanager
    def scratch(self) -> Iterator[Scratch]:
        """An empty repository that lasts as long as the block."""
        with TemporaryDirectory(prefix="rbot-", ignore_cleanup_errors=True) as folder:
            scratch = Scratch(Path(folder), self)
            scratch.git("init", "--quiet", "--template=")
            scratch.git("remote", "add", "origin", self.url)
            yield scratch


@dataclass(frozen=True, slots=True)
class Scratch:
    root: Path
    remote: Remote

    def run(self, *arguments: str, stdin: bytes = b"") -> bytes:
        variables = self.remote.environment(_SCRATCH_SETTINGS) | {"LC_ALL": "C"}
        for role in ("AUTHOR", "COMMITTER"):
            variables |= {f"GIT_{role}_{key}": value for key, value in _AUTHOR.items()}
        return Git(self.root).run(*arguments, stdin=stdin, env=variables)

    def git(self, *arguments: str, stdin: bytes = b"") -> str:
        return os.fsdecode(self.run(*arguments, stdin=stdin)).strip()

    def tip(self, branch: str) -> str | None:
        """Where a branch of the remote stands now, or None if there is no such branch."""
        ref = f"refs/heads/{branch}"
        lines = (line.split("\t") for line in self.git("ls-remote", "origin", ref).splitlines())
        return next((commit for commit, name in lines if name == ref), None)

    def fetch(self, wanted: str, *options: str) -> str:
        """Fetch one commit without its past, and return its id."""
        self.git("fetch", "--quiet", "--no-tags", "--depth=1", *options, "origin", wanted)
        return self.git("rev-parse", "FETCH_HEAD")


def is_denied(error: GitError) -> bool:
    """Whether git failed because the token may not do that."""
    return bool(_DENIED.search(error.problem))


def is_protected(error: GitError) -> bool:
    return bool(_PROTECTED.search(error.problem))


def explain_refusal(error: GitError, branch: str, failure: str, if_rule: str, other: str) -> None:
    """Raise `failure` with its cause and fix, if a rule or a missing permission stopped a push."""
    if is_protected(error):
        problem = f"{failure}: a rule protects the branch `{branch}`."
        raise RbotError(problem, fix=f"{if_rule}, or {other}.") from error
    if is_denied(error):
        fix = f"Add `contents: write` to the job's permissions, or {other}."
        raise RbotError(f"{failure}: the token may not push.", fix=fix) from error
