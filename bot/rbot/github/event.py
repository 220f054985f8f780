"""The event that started a GitHub Actions run, and the commit that it is compared with.

Every `rbot check` imports this module, so it needs only the standard library.
"""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rbot.github.checkout import Checkout
from rbot.vcs.git import Git
from rbot_retrieval.system.errors import RbotError

_COMMIT = re.compile(r"(?!0+$)(?:[0-9a-f]{40}|[0-9a-f]{64})")


@dataclass(frozen=True, slots=True)
class PullRequest:
    number: int
    title: str
    head: str
    branch: str
    repository: str
    """Where the branch lives, as `owner/name`. Empty once a fork is deleted."""
    base: str
    """The base branch's commit as the event has it, which can lag behind the merge commit's."""
    target: str = ""
    """The base branch's name."""
    has_new_target: bool = False
    """Whether the event is that it got this base branch."""

    @classmethod
    def from_event(cls, event: Mapping[str, Any], home: str) -> PullRequest:
        """A branch is taken to be in the repository `home` unless the event tells of a fork."""
        data = event["pull_request"]
        source = data["head"].get("repo", {})
        is_fork = source is None or source.get("fork")
        return cls(
            number=int(data.get("number") or event["number"]),
            title=_text(data, "title"),
            head=_commit(data, "head", "sha"),
            branch=_text(data, "head", "ref"),
            repository=_text(source, "full_name") or ("" if is_fork else home),
            base=_commit(data, "base", "sha"),
            target=_text(data, "base", "ref"),
            has_new_target=bool(_at(event, "changes", "base")),
        )


@dataclass(frozen=True, slots=True)
class Comment:
    """A new comment on a pull request."""

    id: int
    number: int
    author: str
    body: str
    time: str


@dataclass(frozen=True, slots=True)
class EarlierRun:
    """The finished run that a `workflow_run` event tells of."""

    id: int
    attempt: int
    event: str
    head: str
    branch: str
    repository: str
    actor: str


@dataclass(frozen=True, slots=True)
class Event:
    name: str
    repository: str
    sha: str
    ref: str
    run_id: int
    attempt: int
    actor: str
    server_url: str
    api_url: str
    default_branch: str
    """Empty where the payload lacks it, as a schedule's may."""
    title: str
    """The pull request's title, or the first line of the commit's message."""
    time: str
    """When a pushed commit was made, in ISO 8601. Empty on other events."""
    before: str
    """The commit that a push replaced or a queue entry builds on. Empty on a new branch."""
    forced: bool
    pull: PullRequest | None
    earlier: EarlierRun | None
    comment: Comment | None = None

    @property
    def head(self) -> str:
        """The commit that a check run belongs on."""
        return (self.pull and self.pull.head) or self.sha

    @property
    def is_outsider(self) -> bool:
        """Whether the code under review is a fork's or Dependabot's, whose runs cannot write."""
        source = self.earlier or self.pull
        actor = self.earlier.actor if self.earlier else self.actor
        return source is not None and (
            source.repository != self.repository or actor == "dependabot[bot]"
        )

    @property
    def is_reviewed(self) -> bool:
        return self.name in ("pull_request", "merge_group", "push")

    @property
    def is_scheduled(self) -> bool:
        return self.name in ("schedule", "workflow_dispatch")

    @property
    def is_published(self) -> bool:
        if self.earlier:
            # Any other run has published its own report.
            return self.earlier.event == "pull_request" and self.is_outsider
        return self.is_reviewed or (self.is_scheduled and self.on_default_branch)

    @property
    def order(self) -> tuple[int, int]:
        """The id and attempt of the run that ran the pipeline. A newer result sorts later."""
        return (
            (self.earlier.id, self.earlier.attempt) if self.earlier else (self.run_id, self.attempt)
        )

    @property
    def on_default_branch(self) -> bool:
        return self.name == "schedule" or self.ref == f"refs/heads/{self.default_branch}"

    @property
    def repository_url(self) -> str:
        return f"{self.server_url}/{self.repository}"

    @property
    def run_url(self) -> str:
        """The page with the summary of the job that ran the pipeline. Empty without a run id."""
        return f"{self.repository_url}/actions/runs/{self.order[0]}" if self.order[0] else ""


def read_event(environ: Mapping[str, str]) -> Event | None:
    """The event that a runner's environment describes, or None anywhere else."""
    name, path = environ.get("GITHUB_EVENT_NAME"), environ.get("GITHUB_EVENT_PATH")
    if not name or not path:
        return None
    try:
        data = json.loads(Path(path).read_text(encoding="utf-8"))
        repository = environ.get("GITHUB_REPOSITORY") or _text(data, "repository", "full_name")
        has_pull = name in ("pull_request", "pull_request_target")
        pull = PullRequest.from_event(data, repository) if has_pull else None
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise RbotError(
            f"is not the payload of a `{name}` event ({error}).",
            path=path,
            fix="In a container, mount the file that GITHUB_EVENT_PATH names, or pass --base.",
        ) from error
    message = _text(data, "head_commit", "message")
    return Event(
        name=name,
        repository=repository,
        sha=environ.get("GITHUB_SHA") or _commit(data, "after"),
        ref=environ.get("GITHUB_REF") or _text(data, "ref"),
        run_id=_number(environ.get("GITHUB_RUN_ID")),
        attempt=_number(environ.get("GITHUB_RUN_ATTEMPT")),
        actor=environ.get("GITHUB_ACTOR", ""),
        server_url=(environ.get("GITHUB_SERVER_URL") or "https://github.com").rstrip("/"),
        api_url=environ.get("GITHUB_API_URL", "").rstrip("/"),
        default_branch=_text(data, "repository", "default_branch"),
        title=pull.title if pull else message.partition("\n")[0],
        time=_text(data, "head_commit", "timestamp"),
        before=_commit(data, "merge_group", "base_sha") or _commit(data, "before"),
        forced=_at(data, "forced") is True,
        pull=pull,
        earlier=_earlier_run(data["workflow_run"]) if _at(data, "workflow_run") else None,
        comment=_new_comment(data) if name == "issue_comment" else None,
    )


def refuse_privileged(environ: Mapping[str, str]) -> None:
    """Raise on the event that would run a stranger's code with the repository's secrets."""
    if environ.get("GITHUB_EVENT_NAME") == "pull_request_target":
        raise RbotError(
            "rbot does not run a pipeline on `pull_request_target`, which gives a pull request's "
            "code this repository's secrets and a write token.",
            fix="Use `on: pull_request`. For forks, add the `workflow_run` workflow that "
            "`rbot init` writes.",
        )


def default_base(environ: Mapping[str, str], config: Path | None) -> str | None:
    """The event's base in the repository of a config, which may not exist, or of this folder."""
    if "GITHUB_EVENT_NAME" not in environ:
        return None
    folders = (Path.cwd() / (config or "rbot.toml")).resolve().parents
    git = Git.find(next(folder for folder in folders if folder.is_dir()))
    return None if git is None else event_base(environ, git.root)


def event_base(environ: Mapping[str, str], git_root: Path) -> str | None:
    """The commit that this run's event is compared with, fetched if the checkout lacks it.

    None outside Actions, on an event that has no base, and for a repository's first commit.
    """
    event = read_event(environ)
    if event is None:
        return None
    refuse_privileged(environ)
    checkout = Checkout(Git(git_root), environ)
    if event.pull:
        return _pull_base(event, event.pull, checkout)
    if event.name == "merge_group":
        return checkout.require(event.before)
    if event.name == "push":
        return _push_base(event, checkout)
    return None


@contextmanager
def foreign_output(environ: Mapping[str, str]) -> Iterator[None]:
    """Keep a runner from obeying workflow commands in whatever is printed inside the block.

    The markers go to standard error, so that standard output stays a valid report.
    """
    if environ.get("GITHUB_ACTIONS") != "true":
        yield
        return
    token = os.urandom(16).hex()
    print(f"::stop-commands::{token}", file=sys.stderr, flush=True)
    try:
        yield
    finally:
        sys.stdout.flush()
        print(f"\n::{token}::", file=sys.stderr, flush=True)


def renew_merge(event: Event, checkout: Checkout) -> None:
    """Make the pull request's merge commit here, if the one that GitHub gave is out of date."""
    if pull := event.pull:
        if pull.has_new_target:
            checkout.tip(pull.target, afresh=True)
        if _is_outdated(_merged(event, pull, checkout), pull, checkout):
            checkout.merge(pull.head, pull.target)


def _merged(event: Event, pull: PullRequest, checkout: Checkout) -> list[str]:
    """The parents of the checkout, if that is the pull request's merge commit."""
    head, parents = checkout.head()
    is_merge = head == event.sha or parents[1:] == [pull.head]
    return parents if is_merge and head != pull.head else []


def _is_outdated(parents: list[str], pull: PullRequest, checkout: Checkout) -> bool:
    """GitHub merges in the background, and starts a new base's run with the old base's merge."""
    return len(parents) == 2 and (
        parents[1] != pull.head or (pull.has_new_target and parents[0] != checkout.tip(pull.target))
    )


def _pull_base(event: Event, pull: PullRequest, checkout: Checkout) -> str:
    parents = _merged(event, pull, checkout)
    if _is_outdated(parents, pull, checkout):
        raise RbotError(
            f"The checkout is not pull request {pull.number} merged into `{pull.target}`: GitHub "
            "gave this run an earlier merge, or the two conflict.",
            fix=f"Merge `{pull.target}` into the branch, or push another commit.",
        )
    if parents:
        return checkout.require(parents[0])
    base = checkout.merge_base(f"refs/heads/{pull.target}" if pull.has_new_target else pull.base)
    if not checkout.holds(pull.head):
        # Comparing the base branch with itself would pass any change.
        raise RbotError(
            f"The checkout, {checkout.head()[0][:7]}, does not hold pull request {pull.number}.",
            fix="Remove `ref:` from the actions/checkout step.",
        )
    return base


def _push_base(event: Event, checkout: Checkout) -> str | None:
    if event.before and not event.forced:
        return checkout.require(event.before)
    if event.default_branch and not event.on_default_branch:
        # A new or rebased branch: what it replaced says nothing of what it changes.
        return checkout.merge_base(f"refs/heads/{event.default_branch}")
    if event.before and checkout.fetch(event.before):
        return event.before
    _, parents = checkout.head()
    return checkout.require(parents[0]) if parents else None


def _earlier_run(data: Mapping[str, Any]) -> EarlierRun:
    return EarlierRun(
        id=_number(data.get("id")),
        attempt=_number(data.get("run_attempt")),
        event=_text(data, "event"),
        head=_commit(data, "head_sha"),
        branch=_text(data, "head_branch"),
        repository=_text(data, "head_repository", "full_name"),
        actor=_text(data, "actor", "login"),
    )


def _new_comment(data: object) -> Comment | None:
    """An edit is no command: whoever edited the comment may not be its author."""
    if _text(data, "action") != "created" or not _at(data, "issue", "pull_request"):
        return None
    return Comment(
        id=_number(_at(data, "comment", "id")),
        number=_number(_at(data, "issue", "number")),
        author=_text(data, "comment", "user", "login"),
        body=_text(data, "comment", "body"),
        time=_text(data, "comment", "created_at"),
    )


def _at(data: object, *keys: str) -> object:
    for key in keys:
        data = data.get(key) if isinstance(data, Mapping) else None
    return data


def _text(data: object, *keys: str) -> str:
    value = _at(data, *keys)
    return value if isinstance(value, str) else ""


def _number(value: object) -> int:
    return int(str(value)) if str(value).isdecimal() else 0


def _commit(data: object, *keys: str) -> str:
    """A commit id, or nothing for the zeros that stand for a branch that did not exist."""
    value = _text(data, *keys)
    return value if _COMMIT.fullmatch(value) else ""
