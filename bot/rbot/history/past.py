"""A project's past runs: finding the history, a run in it, and the advice given last."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from rbot.history import DATA_BRANCH, read_history
from rbot.project.versions import Project
from rbot.vcs.trees import state_folder
from rbot_analyzers.advisor.series import Observation, reference
from rbot_analyzers.history.runs import ProjectHistory, Summary, project_slug
from rbot_analyzers.report.advisor import SCHEMA, Advice, RunRef
from rbot_analyzers.report.base import Model
from rbot_analyzers.report.stored import parse_report, parse_stored
from rbot_analyzers.wording import code, some
from rbot_retrieval.system.atomic import write_atomically
from rbot_retrieval.system.errors import RbotError

M = TypeVar("M", bound=Model)
_SHORTEST_COMMIT = 4


def has_data_branch(project: Project) -> bool:
    git, names = project.git, (f"refs/remotes/origin/{DATA_BRANCH}", DATA_BRANCH)
    return git is not None and any(map(git.commit, names))


def past_of(project: Project, source: str | None) -> ProjectHistory | None:
    """Without a `source`, the data branch is read if there is one."""
    if source is None and not has_data_branch(project):
        return None
    history = read_history(source or DATA_BRANCH, project.root)
    past = history.project(project.info.name)
    if past is None and history.projects:
        project.warnings.add(f"The history has no runs of {code(project.info.name)}.")
    return past


def latest(past: ProjectHistory | None, name: str, model: type[M]) -> M | None:
    """A file of findings from the latest scheduled run that has it."""
    entries = (entry for entry in reversed(past.scheduled if past else ()) if entry.has(name))
    return next((entry.findings(name, model) for entry in entries), None)


def remember(project: Project, advice: Advice) -> None:
    """Keep the advice for `rbot explain`, where the checkout can be written to."""
    with suppress(OSError, RbotError):
        write_atomically(state_folder(project.root) / _file(project), advice.model_dump_json())


def last_advice(project: Project, past: ProjectHistory | None) -> Advice | None:
    """The advice of `rbot advise` at this commit, or else of the latest scheduled run."""
    path = project.root / ".rbot" / _file(project)
    commit = project.git and project.git.commit("HEAD")
    # A scratch file that is absent or damaged is no reason to stop.
    with suppress(OSError, RbotError):
        own = parse_stored(
            Advice, path.read_bytes(), path.name, what="advice", newest=SCHEMA, fix=""
        )
        if own.commit == commit:
            return own
    return latest(past, "advice.json", Advice)


def _file(project: Project) -> str:
    return f"advice-{project_slug(project.info.name)}.json"


def saved_run(path: Path) -> Observation:
    report = parse_report(path.read_bytes(), str(path))
    commit = (report.head and report.head.commit) or ""
    return Observation(RunRef(commit=commit, title=path.name), Summary.of(report))


def find_run(project: Project, past: ProjectHistory | None, name: str) -> Observation:
    """By `#NUMBER`, a workflow run's id, a commit, or any name that git has for one."""
    if past is None:
        raise RbotError(
            f"{code(name)} is not a file, and there is no history to find it in.",
            fix=f"Run `git fetch origin {DATA_BRANCH}`, or name a folder with `--history`.",
        )
    entries = [*past.with_origin[:1], *past.pulls, *past.scheduled, *past.runs]
    found = [e for e in entries if name in (f"#{e.number}", e.run and str(e.run))]
    if not found:
        known = project.git.commit(name) if project.git and not name.startswith("-") else None
        commit = known or name.lower()
        found = [
            e for e in entries if len(commit) >= _SHORTEST_COMMIT and e.commit.startswith(commit)
        ]
    if len(commits := sorted({entry.commit[:12] for entry in found})) > 1:
        raise RbotError(f"{code(name)} could be {some(commits)}.", fix="Give more of the commit.")
    if not found:
        recent = [entry.commit[:7] for entry in reversed(past.runs or past.entries)]
        raise RbotError(
            f"The history has no run of {code(name)}. A commit that touched no input has none.",
            fix=f"Name a commit, `#NUMBER` or a saved report. The latest runs are {some(recent)}.",
        )
    entry = found[-1]
    scheduled = any(entry is each for each in past.scheduled)
    return Observation(reference(entry, scheduled=scheduled), entry.summary)
