"""Committing a refreshed lock: one file, fast-forward, once."""

from __future__ import annotations

import posixpath
from pathlib import Path

from rbot.config.action import LockMode
from rbot.github.event import Event
from rbot.github.outcome import read_file
from rbot.github.subject import LOCK_TRAILER, Subject, lock_commits
from rbot.vcs.git import GitError
from rbot.vcs.remote import Remote, Scratch, explain_refusal
from rbot_analyzers.report import Report
from rbot_retrieval.lock.text import parse_lock
from rbot_retrieval.system.errors import RbotError

_LARGEST = 100 * 2**20
_RACES = 10
_BYPASS = "Pass the `token` of an App that may bypass the rule"
_BY_HAND = "run `rbot snapshot` and commit the lock yourself"


def wants_lock_commit(mode: LockMode, event: Event, report: Report) -> bool:
    if report.lock is None or report.lock.state == "current" or report.suite.errors:
        return False
    if mode == "on-merge":
        return event.name == "push" and event.on_default_branch
    # A commit on top of a failure would take its red mark off the pull request.
    if mode != "commit" or event.name != "pull_request" or event.is_outsider or report.blocks:
        return False
    # The base's lock is good, so this one is left over from an edit that was taken back.
    if report.base and report.base.source == "lock":
        return True
    # A lock that was stale before is left to a pull request that touches the pipeline.
    return report.changed or report.changes is None or report.changes.any


def commit_lock(subject: Subject, remote: Remote, report: Report, file: Path) -> str | None:
    """Push the lock on top of the branch, and return the commit. None if it needs none now."""
    assert subject.branch and report.lock
    path = posixpath.normpath(posixpath.join(report.project.folder, report.lock.path))
    content = read_file(file, _LARGEST)
    parse_lock(content, path)
    with remote.scratch() as scratch:
        for races_left in reversed(range(_RACES)):
            chain = subject.chain()
            # A retriever whose results vary would otherwise have rbot commit for ever.
            if not chain or path in (f for _, f in lock_commits(subject.client, chain[-1])):
                return None
            try:
                commit = _commit(scratch, chain[-1], path, content)
                if commit:
                    scratch.git(
                        "push", "--quiet", "origin", f"{commit}:refs/heads/{subject.branch}"
                    )
                return commit
            except GitError as error:
                explain_refusal(
                    error, subject.branch, "The lock was not committed", _BYPASS, _BY_HAND
                )
                if not races_left or scratch.tip(subject.branch) == chain[-1]:
                    raise
    return None


def _commit(scratch: Scratch, parent: str, path: str, content: bytes) -> str | None:
    scratch.fetch(parent, "--filter=blob:none")
    listed = scratch.git("--literal-pathspecs", "ls-tree", parent, "--", path)
    _require_lock(scratch, path, listed)
    blob = scratch.git("hash-object", "-w", "--stdin", stdin=content)
    if blob in listed:
        return None
    tree = _with_file(scratch, f"{parent}^{{tree}}", path.split("/"), blob)
    message = f"Refresh {path}\n\n{LOCK_TRAILER}{path}\n"
    return scratch.git("commit-tree", "-p", parent, tree, stdin=message.encode())


def _require_lock(scratch: Scratch, path: str, listed: str) -> None:
    """The job that named this path ran the pull request's code, so it may only be rbot's lock."""
    hidden = any(part.lower() in ("", "..", ".git") for part in path.split("/"))
    if path.endswith(".lock") and path.isprintable() and not hidden:
        if not listed:
            return
        if listed.startswith("100644 blob "):
            parse_lock(scratch.run("cat-file", "blob", listed.split()[2]), path)
            return
    raise RbotError(
        "is not a place for rbot's lock, so nothing was committed.",
        path=path,
        fix="Run `rbot snapshot` and commit the lock yourself.",
    )


def _with_file(scratch: Scratch, tree: str, parts: list[str], blob: str) -> str:
    """The tree with one file replaced. It needs none of the other files, so none is fetched."""
    rows = filter(None, scratch.run("ls-tree", "-z", tree).split(b"\0"))
    entries = {name: about for about, name in (row.split(b"\t", 1) for row in rows)}
    name = parts[0].encode()
    if len(parts) == 1:
        entries[name] = f"100644 blob {blob}".encode()
    else:
        below = entries[name].split()[2].decode() if name in entries else scratch.git("mktree")
        entries[name] = f"040000 tree {_with_file(scratch, below, parts[1:], blob)}".encode()
    listing = b"".join(about + b"\t" + name + b"\0" for name, about in entries.items())
    return scratch.git("mktree", "-z", "--missing", stdin=listing)
