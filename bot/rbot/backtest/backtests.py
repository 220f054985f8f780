"""A backtest from start to end, and the history that it writes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

from rbot.backtest.commits import Commit, last_commits
from rbot.backtest.replay import replay
from rbot.history import DATA_BRANCH, read_history
from rbot.history.branch import update_branch
from rbot.history.folder import HistoryFolder
from rbot.project.versions import Project
from rbot.review.reviews import ReviewOptions
from rbot.vcs.git import Git
from rbot.vcs.remote import Remote
from rbot_analyzers.history.runs import REPORT, Entry, Summary
from rbot_analyzers.report.backtest import Backtest, BacktestCommit
from rbot_retrieval.system.errors import RbotError


def run_backtest(
    today: Project,
    last: int,
    *,
    branch: str | None = None,
    history: Path | None = None,
    push: bool = False,
) -> Backtest:
    """The runs are added to the folder `history` and, with `push`, to origin's data branch."""
    git = _repository(today)
    remote = _origin(git) if push else None
    if history is not None and history.is_dir():
        read_history(history)
    _ = today.suite, today.corpus
    commits = last_commits(git, branch, last)
    stored = history is not None or push
    options = ReviewOptions(explain=False, details=None if stored else 1)
    outcomes: list[BacktestCommit] = []
    runs = []

    def progress(*step: object) -> None:
        today.workspace.progress("Commits", len(outcomes), len(commits))

    counting = today.derive(workspace=replace(today.workspace, progress=progress))
    replayed = replay(counting, git, commits, options)
    for commit, time, (outcome, report) in zip(commits, _times(commits), replayed, strict=True):
        outcomes.append(outcome)
        progress()
        if stored and report is not None:
            entry = Entry(
                project=report.project.name,
                commit=commit.id,
                time=time,
                title=commit.title,
                summary=Summary.of(report),
            )
            runs.append((entry, {REPORT: report.model_dump_json().encode()}))
            if history is not None:
                HistoryFolder(history).add("runs", *runs[-1])

    def add_all(folder: HistoryFolder) -> None:
        for entry, files in runs:
            folder.add("runs", entry, files)

    if remote is not None and runs:
        update_branch(remote, DATA_BRANCH, add_all)
    return Backtest.of(outcomes, queries=len(today.suite))


def _repository(today: Project) -> Git:
    if today.git is None:
        raise RbotError(
            "A backtest replays commits, and this folder is not in git.",
            fix="Run it in a clone that has the history.",
        )
    for name, stage in today.spec.stages.items():
        if stage.traits.saved or not stage.traits.replayable:
            place = today.file.place(("stages", name))
            raise RbotError(
                f"The stage `{name}` cannot be run on earlier versions.",
                path=place.path,
                line=place.line,
                fix="A saved run holds one version. Connect the retriever that made it."
                if stage.traits.saved
                else "Set `replay = true` on it, and `build` if it reads an index.",
            )
    return today.git


def _origin(git: Git) -> Remote:
    if (url := git.attempt("remote", "get-url", "--push", "origin")) is None:
        raise RbotError(
            "`--push` needs a remote named origin.", fix="Add one, or use `--history FOLDER`."
        )
    local = git.root / url
    return Remote(str(local.resolve()) if local.is_dir() else url)


def _times(commits: Sequence[Commit]) -> Iterator[datetime]:
    """A history is ordered by time, and a rebase gives many commits the same."""
    time = commits[0].time
    for commit in commits:
        time = max(commit.time, time + timedelta(microseconds=1))
        yield time
