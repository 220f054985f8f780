"""When a refreshed lock is committed, and how: fast-forward, and once."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from rbot.config.action import Identity, LockMode
from rbot.github.commits import (
    BranchMoved,
    commit_files,
    stored_files,
)
from rbot.github.event import Event
from rbot.github.subject import LOCK_TRAILER, REPAIR_TRAILER, Subject
from rbot.github.writable import lock_file
from rbot.vcs.remote import Remote
from rbot_analyzers.report import Report

_RACES = 10


def is_upkeep(mode: LockMode, event: Event, report: Report) -> bool:
    """Whether this run looks after the default branch's lock and labels."""
    is_usable = report.lock is not None and not report.suite.errors
    return (
        mode == "auto"
        and is_usable
        and event.on_default_branch
        and not (event.pull or event.earlier)
    )


def wants_lock_commit(mode: LockMode, event: Event, report: Report) -> bool:
    if report.lock is None or report.lock.state == "current" or report.suite.errors:
        return False
    if mode == "on-merge":
        return event.name == "push" and event.on_default_branch
    # A commit on top of a failure would take its red mark off the pull request.
    if event.name != "pull_request" or event.is_outsider or report.blocks:
        return False
    # A lock that was stale before is left to a pull request that touches the pipeline.
    touches = report.changed or report.changes is None or report.changes.any
    if mode == "auto":
        return report.lock.in_change or (report.lock.needed and touches)
    # If the base's lock is good, this one is left over from an edit that was taken back.
    return mode == "commit" and (touches or bool(report.base and report.base.source == "lock"))


def commit_lock(
    subject: Subject, remote: Remote, project: Identity, report: Report, file: Path
) -> str | None:
    """Put the lock on top of the branch, and return the commit. None if it needs none now."""
    if not subject.chain():
        return None
    with stored_files(remote, subject.commit) as stored:
        files = lock_file(stored, project, report, file)
    return commit_on_branch(subject, files)


def commit_on_branch(
    subject: Subject, files: Mapping[str, bytes], *, again: bool = False
) -> str | None:
    """Commit after any other project's lock commit. None if anything else was pushed.

    With `again` it may follow its own last commit, which is safe for a run that no push started.
    """
    assert subject.branch
    trailers = ((LOCK_TRAILER if f.endswith(".lock") else REPAIR_TRAILER) + f for f in files)
    message = "\n".join([f"Refresh {', '.join(files)}", "", *trailers, ""])
    for _ in range(_RACES if files else 0):
        chain = subject.chain()
        # A retriever whose results vary would otherwise have rbot commit for ever.
        earlier = subject.lock_commits(chain[-1]) if chain and not again else ()
        if not chain or any(files.keys() & done for _, done in earlier):
            return None
        with suppress(BranchMoved):
            return commit_files(subject.client, subject.branch, chain[-1], files, message)
    return None
