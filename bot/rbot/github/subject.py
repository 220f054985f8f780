"""The commit and pull request that a report is about, as the event and the API tell them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from rbot.github.client import GitHubClient
from rbot.github.event import Event, PullRequest
from rbot.github.retries import Refused, Unavailable

LOCK_TRAILER = "Rbot-Lock: "
_LONGEST_CHAIN = 50


@dataclass(frozen=True, slots=True)
class Subject:
    client: GitHubClient
    commit: str
    pull: PullRequest | None
    branch: str | None
    """The branch of this repository that a lock may be committed to."""

    def chain(self) -> list[str]:
        """The commit, then the lock commits that rbot has put on it since.

        Empty once anything else has been pushed: that has a run of its own, with a newer result.
        """
        chain = [self._tip()]
        if chain != [self.commit]:
            for parent, _ in lock_commits(self.client, chain[0]):
                chain.insert(0, parent)
                if parent == self.commit:
                    break
        return chain if chain[0] == self.commit else []

    def is_superseded(self) -> bool:
        """Whether something newer is known to have been pushed."""
        with suppress(Unavailable):
            return not self.chain()
        return False

    def _tip(self) -> str:
        # A pull request's `head` lags behind a push, so the branch is asked first.
        with suppress(Refused):
            if self.branch:
                return self.client.branch_head(self.branch)
        with suppress(Refused):
            if self.pull:
                return self.client.pull_head(self.pull.number)
        return self.commit


def find_subject(event: Event, client: GitHubClient) -> Subject | None:
    """None for a fork's run whose commit no open pull request has as its head any more."""
    if run := event.earlier:
        owner = run.repository.partition("/")[0]
        for pull in client.open_pulls(f"{owner}:{run.branch}"):
            if (pull.repository, pull.branch, pull.head) == (run.repository, run.branch, run.head):
                return Subject(client, run.head, pull, None)
        return None
    if event.pull:
        return Subject(client, event.head, event.pull, event.pull.branch)
    on_default = event.name == "push" and event.on_default_branch
    return Subject(client, event.head, None, event.default_branch if on_default else None)


def lock_commits(client: GitHubClient, tip: str) -> Iterator[tuple[str, str]]:
    """The parent and the file of each lock commit that a branch ends in, newest first."""
    with suppress(Refused):
        for _ in range(_LONGEST_CHAIN):
            commit = client.commit(tip)
            if len(commit.parents) != 1 or len(commit.files) != 1:
                return
            (tip,), (file,) = commit.parents, commit.files
            if not file.endswith(".lock") or LOCK_TRAILER + file not in commit.message.splitlines():
                return
            yield tip, file
