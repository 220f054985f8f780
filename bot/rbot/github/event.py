"""The event that started a GitHub Actions run, and the commit that it is compared with.

Every `rbot check` imports this module, so it needs only the standard library.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rbot_retrieval.errors import RbotError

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

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> PullRequest:
        """Read the object that both events and the REST API use."""
        return cls(
            number=int(data["number"]),
            title=_text(data, "title"),
            head=_commit(data, "head", "sha"),
            branch=_text(data, "head", "ref"),
            repository=_text(data, "head", "repo", "full_name"),
            base=_commit(data, "base", "sha"),
        )


@dataclass(frozen=True, slots=True)
class EarlierRun:
    """The finished run that a `workflow_run` event tells of."""

    id: str
    event: str
    head: str
    branch: str
    repository: str
    conclusion: str
    actor: str


@dataclass(frozen=True, slots=True)
class Event:
    name: str
    repository: str
    sha: str
    ref: str
    run_id: str
    actor: str
    server_url: str
    api_url: str
    default_branch: str
    """Empty where the payload lacks it, as a schedule's may."""
    title: str
    """The pull request's title, or the first line of the commit's message."""
    before: str
    """The commit that a push replaced or a queue entry builds on. Empty on a new branch."""
    forced: bool
    pull: PullRequest | None
    earlier: EarlierRun | None

    @property
    def head(self) -> str:
        """The commit that a check run belongs on."""
        return self.pull.head if self.pull else self.sha

    @property
    def from_fork(self) -> bool:
        return self.pull is not None and self.pull.repository != self.repository

    @property
    def on_default_branch(self) -> bool:
        return self.name == "schedule" or self.ref == f"refs/heads/{self.default_branch}"

    @property
    def repository_url(self) -> str:
        return f"{self.server_url}/{self.repository}"

    @property
    def run_url(self) -> str:
        """The page that shows the summary of the job that ran the pipeline."""
        run = self.earlier.id if self.earlier else self.run_id
        return f"{self.repository_url}/actions/runs/{run}"


def read_event(environ: Mapping[str, str]) -> Event | None:
    """The event that a runner's environment describes, or None anywhere else."""
    name, path = environ.get("GITHUB_EVENT_NAME"), environ.get("GITHUB_EVENT_PATH")
    if not name or not path:
        return None
    try:
        data = json.loads(Path(path).read_text(encoding="utf-8"))
        has_pull = name in ("pull_request", "pull_request_target")
        pull = PullRequest.from_json(data["pull_request"]) if has_pull else None
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise RbotError(
            f"is not the payload of a `{name}` event ({error}).",
            path=path,
            fix="In a container, mount the file that GITHUB_EVENT_PATH names, or pass --base.",
        ) from error
    message = _text(data, "head_commit", "message")
    return Event(
        name=name,
        repository=environ.get("GITHUB_REPOSITORY") or _text(data, "repository", "full_name"),
        sha=environ.get("GITHUB_SHA") or _commit(data, "after"),
        ref=environ.get("GITHUB_REF") or _text(data, "ref"),
        run_id=environ.get("GITHUB_RUN_ID", ""),
        actor=environ.get("GITHUB_ACTOR", ""),
        server_url=(environ.get("GITHUB_SERVER_URL") or "https://github.com").rstrip("/"),
        api_url=environ.get("GITHUB_API_URL", "").rstrip("/"),
        default_branch=_text(data, "repository", "default_branch"),
        title=pull.title if pull else message.partition("\n")[0],
        before=_commit(data, "merge_group", "base_sha") or _commit(data, "before"),
        forced=_at(data, "forced") is True,
        pull=pull,
        earlier=_earlier_run(data["workflow_run"]) if _at(data, "workflow_run") else None,
    )


def refuse_privileged(event: Event) -> None:
    """Raise on the event that would run a stranger's code with the repository's secrets."""
    if event.name == "pull_request_target":
        raise RbotError(
            "rbot does not run a pipeline on `pull_request_target`, which gives a pull request's "
            "code this repository's secrets and a write token.",
            fix="Use `on: pull_request`. For forks, add the `workflow_run` workflow that "
            "`rbot init` writes.",
        )


def event_base(environ: Mapping[str, str], git_root: Path) -> str | None:
    """The commit that this run's event is compared with, fetched if the checkout lacks it.

    None outside Actions, on an event that has no base, and for a repository's first commit.
    """
    event = read_event(environ)
    if event is None:
        return None
    refuse_privileged(event)
    checkout = _Checkout(git_root, environ)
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


def _pull_base(event: Event, pull: PullRequest, checkout: _Checkout) -> str:
    head, parents = checkout.head()
    is_merge = head == event.sha or parents[1:] == [pull.head]
    if is_merge and head != pull.head and parents:
        return checkout.require(parents[0])
    base = checkout.merge_base(pull.base)
    if checkout.git("merge-base", "--is-ancestor", pull.head, head) is None:
        # Comparing the base branch with itself would pass any change.
        raise RbotError(
            f"The checkout, {head[:7]}, does not hold pull request {pull.number}.",
            fix="Remove `ref:` from the actions/checkout step.",
        )
    return base


def _push_base(event: Event, checkout: _Checkout) -> str | None:
    if event.before and not event.forced:
        return checkout.require(event.before)
    if event.default_branch and not event.on_default_branch:
        # A new or rebased branch: what it replaced says nothing of what it changes.
        return checkout.merge_base(f"refs/heads/{event.default_branch}")
    if event.before and checkout.fetch(event.before):
        return event.before
    _, parents = checkout.head()
    return checkout.require(parents[0]) if parents else None


@dataclass(frozen=True, slots=True)
class _Checkout:
    root: Path
    environ: Mapping[str, str]

    def git(self, *arguments: str) -> str | None:
        """A command's output, or None if it fails."""
        done = subprocess.run(
            ["git", *arguments],
            cwd=self.root,
            env={**os.environ, **self.environ, "GIT_TERMINAL_PROMPT": "0"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
        )
        return None if done.returncode else done.stdout.decode("utf-8", "replace").strip()

    def head(self) -> tuple[str, list[str]]:
        """HEAD and its parents, read from the object because a shallow clone hides them."""
        header = (self.git("cat-file", "commit", "HEAD") or "").partition("\n\n")[0]
        parents = re.findall(r"^parent (\w+)$", header, re.MULTILINE)
        return self.git("rev-parse", "HEAD") or "", parents

    def is_shallow(self) -> bool:
        return self.git("rev-parse", "--is-shallow-repository") == "true"

    def has(self, commit: str) -> bool:
        return self.git("cat-file", "-e", f"{commit}^{{commit}}") is not None

    def fetch(self, commit: str) -> bool:
        if not self.has(commit):
            depth = ["--depth=1"] if self.is_shallow() else []
            self.git("fetch", "--no-tags", "--no-recurse-submodules", *depth, "origin", commit)
        return self.has(commit)

    def require(self, commit: str) -> str:
        if not commit or not self.fetch(commit):
            raise _not_fetched(f"The base commit {commit[:7]}")
        return commit

    def merge_base(self, wanted: str) -> str:
        """The merge base of HEAD and a commit or branch. Only whole histories can tell it."""
        local = wanted.replace("refs/heads/", "refs/remotes/origin/", 1)
        if self.is_shallow() or not self.has(local):
            deepen = ["--unshallow"] if self.is_shallow() else []
            refspec = wanted if local == wanted else f"+{wanted}:{local}"
            head, _ = self.head()
            self.git(
                "fetch", "--no-tags", "--no-recurse-submodules", *deepen, "origin", refspec, head
            )
        base = self.git("merge-base", "HEAD", local)
        if not base:
            raise _not_fetched("The history that this branch shares with its base")
        return base


def _not_fetched(what: str) -> RbotError:
    return RbotError(
        f"{what} is not in this checkout and could not be fetched.",
        fix="Give actions/checkout `fetch-depth: 0`, or use rbot's Action, which fetches the base "
        "with a token that has `contents: read`.",
    )


def _earlier_run(data: Mapping[str, Any]) -> EarlierRun:
    return EarlierRun(
        id=str(data.get("id", "")),
        event=_text(data, "event"),
        head=_commit(data, "head_sha"),
        branch=_text(data, "head_branch"),
        repository=_text(data, "head_repository", "full_name"),
        conclusion=_text(data, "conclusion"),
        actor=_text(data, "actor", "login"),
    )


def _at(data: object, *keys: str) -> object:
    for key in keys:
        data = data.get(key) if isinstance(data, Mapping) else None
    return data


def _text(data: object, *keys: str) -> str:
    value = _at(data, *keys)
    return value if isinstance(value, str) else ""


def _commit(data: object, *keys: str) -> str:
    """A commit id, or nothing for the zeros that stand for a branch that did not exist."""
    value = _text(data, *keys)
    return value if _COMMIT.fullmatch(value) else ""
