"""`lock: auto` on the default branch: its lock and its certain label repairs, kept up to date."""

from __future__ import annotations

from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from pathlib import Path

from rbot.config.action import LOCK_TO_COMMIT, Identity
from rbot.github.commits import Protected, stored_files
from rbot.github.drafts import read_drafts
from rbot.github.locks import commit_on_branch
from rbot.github.runner import ActionsRunner
from rbot.github.standing import Proposal, StandingPull
from rbot.github.subject import Subject
from rbot.github.writable import fitting_files, lock_file
from rbot.vcs.remote import Remote
from rbot_analyzers.report import Report
from rbot_retrieval.system.digests import digest, digest_of

_ACTIVE = timedelta(days=14)
_MOST_PULLS = 30
"""How many pull requests are asked for their files, at one request or more each."""

_NOT_NEEDED = "The lock is current, so this is no longer needed."
_IN_THE_WAY = "This would conflict with #{}. rbot opens another afterwards, if one is needed."
_BODY = """\
This brings rbot's lock up to date with the branch, and makes the label repairs that are certain. \
It does not change retrieval.

rbot keeps this one pull request current, and closes it when it is no longer needed. \
If its checks wait for approval, approve them.
"""


def keep_up(
    subject: Subject,
    remote: Remote,
    project: Identity,
    report: Report,
    folder: Path,
    runner: ActionsRunner,
    *,
    scheduled: bool,
) -> str | None:
    """Commit what the check left in the folder, and return the commit; or else propose it."""
    assert subject.branch and report.lock
    if not subject.chain():
        return None
    standing = _standing(subject, project, subject.branch)
    if not (folder / LOCK_TO_COMMIT).exists():
        if report.lock.state == "current":
            standing.withdraw(_NOT_NEEDED)
        return None
    with stored_files(remote, subject.commit) as stored:
        files = fitting_files(read_drafts(folder).fix, project, stored, stored)
        files |= lock_file(stored, project, report, folder / LOCK_TO_COMMIT)
        versions = {path: [digest(stored.read(path) or ""), digest(files[path])] for path in files}
    may_wait = files and not report.lock.needed
    if may_wait and (number := _pull_that_edits(subject, files, standing.branch)):
        runner.say("notice", f"The lock is left as it is, so as not to conflict with #{number}.")
        standing.withdraw(_IN_THE_WAY.format(number))
        return None
    try:
        commit = commit_on_branch(subject, files, again=scheduled)
    except Protected:
        title = f"Refresh the lock of {project.name}"
        proposal = Proposal(digest_of(versions), title, _BODY, subject.commit, files)
        if number := standing.propose(proposal):
            runner.say("notice", f"The branch is protected, so #{number} refreshes the lock.")
        return None
    if commit or not files:
        standing.withdraw(_NOT_NEEDED)
    return commit


def make_way(subject: Subject, project: Identity, report: Report) -> None:
    """Close the standing pull request, which would conflict with one that now has the lock."""
    pull = subject.pull
    if pull and pull.target == subject.default_branch and report.lock and not report.lock.needed:
        standing = _standing(subject, project, pull.target)
        if pull.branch != standing.branch:
            standing.withdraw(_IN_THE_WAY.format(pull.number))


def _standing(subject: Subject, project: Identity, base: str) -> StandingPull:
    name = f"{project.key}-upkeep" if project.path else "rbot-upkeep"
    return StandingPull(subject.client, name, base)


def _pull_that_edits(subject: Subject, paths: Collection[str], own_branch: str) -> int | None:
    """An active pull request that a change to these files could give a merge conflict."""
    client = subject.client

    def active() -> list[int]:
        pulls = client.listed("/pulls", base=subject.branch, sort="updated", direction="desc")
        return [
            pull["number"]
            for pull in pulls
            if pull["head"]["ref"] != own_branch
            and datetime.now(UTC) - datetime.fromisoformat(pull["updated_at"]) < _ACTIVE
        ]

    numbers = client.call("list pull requests", "pull-requests: read", active)[:_MOST_PULLS]
    return next((n for n in numbers if not client.patches(n).keys().isdisjoint(paths)), None)
