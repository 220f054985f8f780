"""The changes that a branch took in, and the files that each is replayed on."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from rbot.project.versions import Project
from rbot.vcs.git import Git
from rbot.vcs.trees import Revision, from_top
from rbot_retrieval.system import globs
from rbot_retrieval.system.errors import RbotError

_MERGED_PULL = re.compile(r"Merge pull request (#\d+) from \S+")


@dataclass(frozen=True, slots=True)
class Commit:
    id: str
    parent: str
    """The first parent, so that a merge counts as one change."""
    title: str
    time: datetime


def last_commits(git: Git, ref: str | None, most: int) -> list[Commit]:
    """Oldest first. A commit whose parent is not in the clone is left out."""
    tip = _default_tip(git) if ref is None else git.commit(ref)
    if tip is None:
        raise RbotError(
            "There is no default branch here to replay."
            if ref is None
            else f"`--branch` names {ref!r}, which is no commit of this repository.",
            fix="Name a branch with `--branch`, and fetch it if it is not here.",
        )
    options = "--first-parent", "--reverse", "--no-show-signature", "--encoding=UTF-8", "-z"
    log = git.run("log", *options, f"--max-count={most}", "--format=%H %ct %P%n%s%n%b", tip, "--")
    commits = []
    for record in filter(None, log.decode("utf-8", "replace").split("\0")):
        header, subject, body, *_ = f"{record}\n\n".split("\n")
        name, seconds, *parents = header.split()
        if body and (pull := _MERGED_PULL.fullmatch(subject)):
            subject = f"{body} ({pull[1]})"
        if parents:
            time = datetime.fromtimestamp(int(seconds), UTC)
            commits.append(Commit(name, parents[0], subject, time))
    if not commits:
        raise RbotError(
            "The branch has only one commit here, so there is no change to replay.",
            fix="In a shallow clone, run `git fetch --unshallow`.",
        )
    return commits


def _default_tip(git: Git) -> str | None:
    """The local branch, unless the remote one is ahead of it."""
    if (branch := git.default_branch()) is None:
        return None
    local, remote = git.commit(f"refs/heads/{branch}"), git.commit(f"refs/remotes/origin/{branch}")
    behind = local is None or (remote and git.attempt("merge-base", local, remote) == local)
    return remote if behind else local


def revisions(today: Project, git: Git, commits: Sequence[str]) -> Iterator[Revision]:
    """Each commit's files, with today's questions.

    A file that a stage names, such as an adapter written for rbot, may be younger than the
    commits. Until it appears, it is taken as it first appeared.
    """
    known, folder = today.tree.known or frozenset(), today.tree.folder
    patterns = [*today.file.suite_files, *filter(None, [today.config.workload])]
    questions = frozenset(path for path in known if globs.matches(path, patterns))
    awaited = set(known.intersection(today.spec.traits.reads))
    lacking, first_contents = [], {}
    for commit in commits:
        for name in [n for n in awaited if git.has(commit, from_top(n, folder))]:
            first_contents[name] = git.read(commit, from_top(name, folder))
            awaited.remove(name)
        lacking.append(frozenset(awaited))
    for commit, names in zip(commits, lacking, strict=True):
        yield Revision(commit, folder, questions | names, first_contents if names else {})
