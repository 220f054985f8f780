"""The commit and pull request that a report is about, as the event and the API tell them."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from rbot.github.client import GitHubClient
from rbot.github.event import Event, PullRequest
from rbot.github.retries import Refused, Unavailable

LOCK_TRAILER = "Rbot-Lock: "
REPAIR_TRAILER = "Rbot-Repair: "
_LONGEST_CHAIN = 50


@dataclass(frozen=True)
class Subject:
    client: GitHubClient
    commit: str
    pull: PullRequest | None
    branch: str | None
    """The branch of this repository that a lock may be committed to."""
    default_branch: str

    def chain(self) -> list[str]:
        """The commit, then the lock commits that rbot has put on it since.

        Empty once anything else has been pushed: that has a run of its own, with a newer result.
        """
        chain = [self._tip()]
        if chain != [self.commit]:
            for parent, _ in self.lock_commits(chain[0]):
                chain.insert(0, parent)
                if parent == self.commit:
                    break
        return chain if chain[0] == self.commit else []

    def is_superseded(self) -> bool:
        """Whether something newer is known to have been pushed."""
        with suppress(Unavailable):
            return not self.chain()
        return False

    def is_retargeted(self) -> bool:
        """Whether the pull request is known to have another base branch than it was reviewed on."""
        if (own := self.pull) is not None and own.target:
            with suppress(Unavailable):
                return any(p.number == own.number and p.target != own.target for p in self._pulls)
        return False

    def rivals(self, commit: str) -> list[PullRequest]:
        """The other open pull requests that end in the commit, and so share its check runs."""
        if (own := self.pull) is None:
            return []
        return [
            pull
            for pull in self._pulls
            if pull.number != own.number
            and (
                pull.head == commit
                or (pull.repository, pull.branch) == (own.repository, own.branch)
            )
        ]

    def lock_commits(self, tip: str) -> Iterator[tuple[str, Collection[str]]]:
        """The parent and the files of each lock commit that a branch ends in, newest first."""
        with suppress(Refused):
            for _ in range(_LONGEST_CHAIN):
                commit = self.client.commit(tip)
                lines = commit.message.splitlines()
                locks = {
                    f for f in commit.files if f.endswith(".lock") and LOCK_TRAILER + f in lines
                }
                # Anyone can write a trailer, and a pull request's pass must not cover other labels.
                repairs = {f for f in commit.files if not self.pull and REPAIR_TRAILER + f in lines}
                if (
                    len(commit.parents) != 1
                    or not commit.files
                    or commit.files.keys() - locks - repairs
                ):
                    return
                (tip,) = commit.parents
                yield tip, commit.files.keys()

    @cached_property
    def _pulls(self) -> list[PullRequest]:
        with suppress(Refused):
            return self.client.open_pulls()
        return []

    def _tip(self) -> str:
        # A pull request's `head` lags behind a push, so the branch is asked first.
        with suppress(Refused):
            if self.branch:
                return self.client.branch_head(self.branch)
        with suppress(Refused):
            if self.pull:
                return self.client.pull_head(self.pull.number)
        return self.commit


def find_subject(event: Event, client: GitHubClient, base: str | None) -> Subject | None:
    """None for a fork's run whose commit no open pull request has as its head any more.

    `base` is the commit that the report compares with, if it names one.
    """
    default = event.default_branch
    if run := event.earlier:
        owner = run.repository.partition("/")[0]
        pulls = [
            pull
            for pull in client.open_pulls(f"{owner}:{run.branch}")
            if (pull.repository, pull.branch, pull.head) == (run.repository, run.branch, run.head)
        ]
        pull = _reviewed_against(base, pulls, client) if pulls[1:] else next(iter(pulls), None)
        return Subject(client, run.head, pull, None, default) if pull else None
    if event.pull:
        return Subject(client, event.head, event.pull, event.pull.branch, default)
    branch = event.ref.removeprefix("refs/heads/") if event.on_default_branch else None
    return Subject(client, event.head, None, branch, default)


def _reviewed_against(
    base: str | None, pulls: list[PullRequest], client: GitHubClient
) -> PullRequest | None:
    """Of one branch's pull requests, that whose base branch is nearest to the report's base."""
    if base is None or not base.isalnum():
        return pulls[0]
    distances = {pull: client.commits_since(base, pull.target) for pull in pulls}
    known = {pull: distance for pull, distance in distances.items() if distance is not None}
    return min(known, key=known.__getitem__, default=None)
