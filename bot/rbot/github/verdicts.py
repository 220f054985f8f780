"""The check run. A verdict belongs to one pull request and its base; the run, to a commit.

So each run is stamped with what it judged, and the name that branch rules require shows the worst
verdict of the open pull requests that end in the commit.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from rbot.config.action import Identity
from rbot.github.blame import Annotation
from rbot.github.check_runs import RUNNING, CheckRun, check_runs, write_check_run, write_status
from rbot.github.client import GitHubClient
from rbot.github.event import Event, PullRequest
from rbot.github.outcome import ReviewResult
from rbot.github.retries import Refused, Unavailable
from rbot.github.subject import Subject
from rbot_retrieval.system.digests import digest

_STAMP = re.compile(r"(rbot-\w+) run (\d+)\.(\d+)(?: pull (\d+) into (\w+))?(?: report (\w+))?")
_ASIDE = re.compile(r" \(#\d+\)$")
_BEST_FIRST = ("success", "neutral", RUNNING, "failure")
_RACES = 3


class Stamp(NamedTuple):
    """What a check run judged. It is the run's `external_id`."""

    key: str
    order: tuple[int, int]
    """The id and attempt of the workflow run."""
    pull: int = 0
    base: str = ""
    """A digest of the base branch's name."""
    report: str = ""
    """A digest of the report that the run shows."""

    @classmethod
    def of(cls, project: Identity, order: tuple[int, int], pull: PullRequest | None) -> Stamp:
        return cls(project.key, order, *((pull.number, digest(pull.target, 8)) if pull else ()))

    @classmethod
    def on(cls, run: CheckRun) -> Stamp:
        found = _STAMP.fullmatch(run.external_id)
        assert found, "only rbot's own runs are read"
        key, number, attempt, pull, base, report = found.groups("")
        return cls(key, (int(number), int(attempt)), int(pull or 0), base, report)

    def judges(self, pull: PullRequest) -> bool:
        return (self.pull, self.base) == (pull.number, digest(pull.target, 8))

    def __str__(self) -> str:
        scope = f" pull {self.pull} into {self.base}" * bool(self.pull)
        report = f" report {self.report}" * bool(self.report)
        return f"{self.key} run {self.order[0]}.{self.order[1]}{scope}{report}"


def check_run_of(
    outcome: ReviewResult,
    stamp: Stamp,
    summary: str,
    url: str,
    annotations: tuple[Annotation, ...] = (),
    *,
    is_push: bool = False,
) -> CheckRun:
    # A push is compared with the commit before it. Under the required name, its pass would stand
    # in for the review of a whole pull request that ends in the same commit.
    return CheckRun(
        name=outcome.identity.name + " (push)" * is_push,
        conclusion=outcome.conclusion,
        title=outcome.title,
        summary=summary,
        details_url=url,
        external_id=str(stamp._replace(report=outcome.fingerprint)),
        annotations=annotations,
    )


def show_running(client: GitHubClient, event: Event, project: Identity) -> None:
    """Put a running check in the place of the head's verdict, which may be on another base."""
    stamp = Stamp.of(project, event.order, event.pull)
    present = [run for run in rbot_runs(client, event.head) if required_name(run) == project.name]
    if not any(s.pull == stamp.pull and s.order >= stamp.order for s in map(Stamp.on, present)):
        summary = "The result will appear here. If the workflow was cancelled, run it again."
        run = CheckRun(project.name, RUNNING, "Reviewing", summary, event.run_url, str(stamp))
        _write(client, event.head, run, present)
        write_status(client, event.head, run)


def keep_check_runs(subject: Subject, commit: str, runs: Sequence[CheckRun]) -> None:
    """Put the finished runs on the commit, unless that has them already, or newer ones."""
    try:
        present, rivals = rbot_runs(subject.client, commit), subject.rivals(commit)
    except Unavailable:
        # A pass might cover a newer failure. A failure can only hold a merge up.
        for run in runs[:1]:
            if run.conclusion == "failure":
                write_check_run(subject.client, commit, run)
                write_status(subject.client, commit, run)
        raise
    names = dict.fromkeys(map(required_name, runs))
    shown = {name: _Check(subject, commit, name, rivals).keep(runs, present) for name in names}
    for name, each in shown.items():
        if each and subject.pull:
            write_status(subject.client, commit, replace(each, name=name))


def carry_check_runs(subject: Subject, own: CheckRun, pushed: str | None) -> None:
    """Repeat every project's check run on the commit of rbot's that the branch now ends in.

    No workflow may run on that commit, and it must not look cleaner than the one below it. Each
    publisher looks at the branch again after it writes, so none that races is missed.
    """
    done = subject.commit
    chain = subject.chain()
    if pushed and pushed not in chain and chain:
        chain.append(pushed)
    while chain and chain[-1] != done:
        done = chain[-1]
        below = (run for commit in chain[:-1] for run in rbot_runs(subject.client, commit))
        keep_check_runs(subject, done, [own, *(r for r in below if r.conclusion != RUNNING)])
        if done not in (chain := subject.chain()):
            return


def rbot_runs(client: GitHubClient, commit: str) -> list[CheckRun]:
    """All of rbot's check runs on a commit, the latest first."""
    with suppress(Refused):
        return [run for run in check_runs(client, commit) if _STAMP.fullmatch(run.external_id)]
    return []


def required_name(run: CheckRun) -> str:
    return _ASIDE.sub("", run.name)


def newest_first(runs: Iterable[CheckRun]) -> list[CheckRun]:
    """Within one workflow run, a result comes before its start, and otherwise the order stays."""
    return sorted(
        runs, key=lambda run: (Stamp.on(run).order, run.conclusion != RUNNING), reverse=True
    )


class _Check(NamedTuple):
    """One project's check on one commit."""

    subject: Subject
    commit: str
    name: str
    rivals: Sequence[PullRequest]

    def keep(self, runs: Sequence[CheckRun], present: Sequence[CheckRun]) -> CheckRun | None:
        """Returns the run that the required name now shows, if any does."""
        client = self.subject.client
        present = self._named(present)
        recorded = self._verdicts(present)
        verdicts = self._verdicts([*self._named(runs), *present])
        shown = self._worst(verdicts)
        for pull, run in verdicts.items():
            if pull not in recorded or not recorded[pull].has_same_result(run):
                name = self.name if run is shown else f"{self.name} (#{pull})"
                present = _write(client, self.commit, replace(run, name=name), present)
        for _ in range(_RACES):
            if self.rivals:
                # A rival's publisher may have written meanwhile, and have missed these writes.
                present = self._named(rbot_runs(client, self.commit))
                shown = self._worst(self._verdicts(present))
            latest = next((run for run in present if run.name == self.name), None)
            if shown is None or (latest and latest.has_same_result(shown)):
                break
            present = _write(client, self.commit, self._explained(shown), present)
        return shown

    def _named(self, runs: Iterable[CheckRun]) -> list[CheckRun]:
        return [run for run in runs if required_name(run) == self.name]

    def _verdicts(self, runs: Iterable[CheckRun]) -> dict[int, CheckRun]:
        """The newest run of the subject's pull request and of each rival, by number."""
        own = self.subject.pull.number if self.subject.pull else 0
        verdicts: dict[int, CheckRun] = {}
        for run in newest_first(runs):
            stamp = Stamp.on(run)
            if stamp.pull in (0, own) or any(map(stamp.judges, self.rivals)):
                verdicts.setdefault(stamp.pull or own, run)
        return verdicts

    def _worst(self, verdicts: dict[int, CheckRun]) -> CheckRun | None:
        """None if a pass would speak for an unreviewed pull request into the default branch."""
        worst = max(verdicts.values(), key=_severity, default=None)
        default, own = self.subject.default_branch, self.subject.pull
        awaited = any(
            pull.target == default and pull.number not in verdicts for pull in self.rivals
        )
        passes = worst is not None and worst.conclusion in ("success", "neutral")
        return None if passes and awaited and own and own.target != default else worst

    def _explained(self, run: CheckRun) -> CheckRun:
        pull = Stamp.on(run).pull
        prefix = f"In #{pull}, which has the same head: " if self.rivals else ""
        return replace(run, name=self.name, title=prefix + run.title.removeprefix(prefix))


def _severity(run: CheckRun) -> tuple[int, tuple[int, int]]:
    known = run.conclusion in _BEST_FIRST
    return _BEST_FIRST.index(run.conclusion if known else "failure"), Stamp.on(run).order


def _write(
    client: GitHubClient, commit: str, run: CheckRun, present: Sequence[CheckRun]
) -> list[CheckRun]:
    """Write the run over its pull request's running ones, or else afresh. Returns all runs."""
    pull = Stamp.on(run).pull
    running = [r for r in present if r.conclusion == RUNNING and Stamp.on(r).pull == pull]
    # Branch rules read the latest run, so a start must come after any verdict.
    if running and (run.conclusion != RUNNING or present[0] in running):
        # Only the App that started a run may end it.
        with suppress(Refused):
            for old in running:
                write_check_run(client, commit, run, over=old.id)
            return [replace(run, id=old.id) if old in running else old for old in present]
    write_check_run(client, commit, run)
    return [run, *present]
