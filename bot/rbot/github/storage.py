"""Which runs go into the history, and with which files."""

from __future__ import annotations

import json
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from rbot.config.action import ActionInputs
from rbot.github.client import GitHubClient
from rbot.github.event import Event
from rbot.github.outcome import read_file
from rbot.history.branch import update_branch
from rbot.history.folder import HistoryFolder, Kind
from rbot.vcs.remote import Remote
from rbot_analyzers.history.runs import FINDINGS, REPORT, Entry, Summary, pull_page, run_page
from rbot_analyzers.report import Report
from rbot_retrieval.system.errors import RbotError

_LARGEST_REPORT = 90_000_000
"""GitHub refuses a push that holds a file above 100 MiB."""
_LARGEST_FINDINGS = 20_000_000


def store(
    event: Event,
    client: GitHubClient,
    remote: Remote,
    options: ActionInputs,
    report: Report,
    folder: Path,
) -> str | None:
    """Add the run to the history if it belongs there. Returns its page on the site, if any."""
    kind = _kind(event)
    if kind is None or report.head is None:
        return None
    project, number = report.project.name, event.pull.number if event.pull else None
    entry = Entry(
        project=project,
        commit=event.head,
        time=datetime.fromisoformat(event.time).astimezone(UTC) if event.time else _now(),
        title=event.title,
        run=event.run_id,
        repository_url=event.repository_url,
        number=number,
        summary=Summary.of(report),
    )
    content = report.model_dump_json().encode()
    files = {REPORT: content} if len(content) <= _LARGEST_REPORT else {}
    if kind == "scheduled":
        files |= {name: _findings(folder / name) for name in FINDINGS if (folder / name).exists()}

    @cache
    def still_open() -> set[int]:
        return {pull.number for pull in client.open_pulls()}

    @cache
    def closed_at(number: int) -> datetime | None:
        return None if number in still_open() else client.closed_at(number)

    def change(history: HistoryFolder) -> bool:
        wanted = _is_worth_keeping(kind, entry, report, history, options)
        if wanted:
            history.add(kind, entry, files)
        if kind != "pulls":
            # What cannot be asked now expires at a later run.
            with suppress(RbotError):
                history.expire_pulls(closed_at, _now())
        return wanted

    if not update_branch(remote, options.history_branch, change) or kind == "scheduled":
        return None
    return pull_page(project, number) if number else run_page(project, entry.commit)


def _kind(event: Event) -> Kind | None:
    if event.is_outsider or event.earlier:
        return None
    if event.pull:
        return "pulls"
    if not event.on_default_branch:
        return None
    return "scheduled" if event.is_scheduled else "runs" if event.name == "push" else None


def _is_worth_keeping(
    kind: Kind, entry: Entry, report: Report, history: HistoryFolder, options: ActionInputs
) -> bool:
    """Most changes of a busy repository leave retrieval alone, and would crowd out the others."""
    if kind == "scheduled" or report.changed or report.verdict != "pass":
        return True
    if kind == "pulls":
        return options.comment == "always" or history.has(entry.project, kind, str(entry.number))
    touched = report.changes is None or report.changes.any
    return touched or not history.has(entry.project, kind)


def _findings(path: Path) -> bytes:
    content = read_file(path, _LARGEST_FINDINGS)
    with suppress(ValueError, RecursionError):
        if isinstance(json.loads(content), dict):
            return content
    raise RbotError("is not a JSON object, so the run was not stored.", path=path.name)


def _now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)
