"""A commit's check runs, as GitHub's API reads and writes them."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from github import UnknownObjectException

from rbot.github.blame import Annotation
from rbot.github.client import GitHubClient
from rbot.github.retries import Invalid, Refused

RUNNING = "in_progress"
"""Stands for the conclusion of a check run that has none yet."""
_STATES = {RUNNING: "pending", "success": "success", "neutral": "success"}


@dataclass(frozen=True, slots=True)
class CheckRun:
    name: str
    conclusion: str
    title: str
    summary: str
    details_url: str
    external_id: str
    annotations: tuple[Annotation, ...] = ()
    id: int = 0
    completed_at: str = ""
    """By GitHub's clock, in a form that sorts. Only a run that was read has these two."""

    def has_same_result(self, other: CheckRun) -> bool:
        return (self.external_id, self.conclusion) == (other.external_id, other.conclusion)


def check_runs(client: GitHubClient, sha: str) -> list[CheckRun]:
    """Every check run on a commit, the latest first, without its annotations."""
    return client.call("list check runs", "checks: write", lambda: _listed(client, sha))


def write_check_run(client: GitHubClient, sha: str, run: CheckRun, over: int | None = None) -> None:
    """Add a check run, or update the one whose id is `over`."""
    output: dict[str, Any] = {"title": run.title, "summary": run.summary}
    output["annotations"] = [
        {
            "path": annotation.path,
            "start_line": annotation.line,
            "end_line": annotation.line,
            "annotation_level": annotation.level,
            "title": annotation.title,
            "message": annotation.message,
        }
        for annotation in run.annotations
    ]
    body = {"name": run.name, "external_id": run.external_id, "output": output}
    body |= {"details_url": run.details_url} if run.details_url else {}
    finished = {"status": "completed", "conclusion": run.conclusion}
    body |= {"status": RUNNING} if run.conclusion == RUNNING else finished
    tried = False

    def add() -> None:
        nonlocal tried
        with suppress(UnknownObjectException):
            if tried and any(map(run.has_same_result, _listed(client, sha))):
                return
        tried = True
        if over is None:
            client.rest("POST", "/check-runs", {**body, "head_sha": sha})
        else:
            client.rest("PATCH", f"/check-runs/{over}", body)

    try:
        client.call("write the check run", "checks: write", add)
    except Invalid:
        if not run.annotations:
            raise
        write_check_run(client, sha, replace(run, annotations=()), over)


def write_status(client: GitHubClient, sha: str, run: CheckRun) -> None:
    """Repeat a check run as a commit status, if the token may. A rule on the name then takes both.

    GitHub files a check run from `github.token` under the commit's first workflow run, and stops
    counting it when that workflow runs again, as it does for any edit of the description.
    """
    state = _STATES.get(run.conclusion, "failure")
    body = {"context": run.name, "state": state, "description": "The check run has the report."}
    body |= {"target_url": run.details_url} if run.details_url else {}
    with suppress(Refused):
        client.call(
            "set the status",
            "statuses: write",
            lambda: client.rest("POST", f"/statuses/{sha}", body),
        )


def _listed(client: GitHubClient, sha: str) -> list[CheckRun]:
    runs = client.listed(f"/commits/{sha}/check-runs", "check_runs", filter="all")
    return [
        CheckRun(
            name=run["name"],
            conclusion=run["conclusion"] or RUNNING,
            title=run["output"]["title"] or "",
            summary=run["output"]["summary"] or "",
            details_url=run["details_url"] or "",
            external_id=run["external_id"] or "",
            id=run["id"],
            completed_at=run.get("completed_at") or "",
        )
        for run in sorted(runs, key=lambda run: -run["id"])
    ]
