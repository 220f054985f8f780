"""Everything that needs a token that can write. It runs no code from the repository."""

from __future__ import annotations

import posixpath
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from rbot.config.action import LOCK_TO_COMMIT, ActionInputs, Identity
from rbot.github.blame import annotate
from rbot.github.check_runs import CheckRun
from rbot.github.client import GitHubClient, connect
from rbot.github.comment_commands import Command
from rbot.github.event import Event, read_event
from rbot.github.locks import commit_lock, is_upkeep, wants_lock_commit
from rbot.github.outcome import ReviewResult, read_advice, read_report
from rbot.github.pages import page_url
from rbot.github.posts import keep_comment
from rbot.github.retries import Retries, Unavailable
from rbot.github.runner import SUMMARY_LIMIT, ActionsRunner
from rbot.github.storage import store
from rbot.github.subject import Subject, find_subject
from rbot.github.suggestion import keep_suggestion
from rbot.github.tuning import keep_tuning
from rbot.github.upkeep import keep_up, make_way
from rbot.github.verdicts import Stamp, carry_check_runs, check_run_of, keep_check_runs
from rbot.vcs.remote import Remote
from rbot_analyzers.report import Report
from rbot_reporter.views.links import Links
from rbot_retrieval.system.errors import RbotError

T = TypeVar("T")


def publish(
    path: Path, options: ActionInputs, environ: Mapping[str, str], retries: Retries | None = None
) -> bool:
    """Publish a report for the event of this run. False if running it again could do more.

    Each part is tried whatever became of the others. What the token may not do is a warning.
    """
    event = read_event(environ)
    if event is None:
        raise RbotError(
            "`rbot publish` works only in GitHub Actions.",
            fix="In another CI system, post the output of `rbot check --format md` yourself.",
        )
    runner = ActionsRunner(environ)
    token = environ.get("GITHUB_TOKEN") or environ.get("GH_TOKEN", "")
    remote = Remote(f"{event.repository_url}.git", token)
    if event.comment and options.commands:
        client = connect(event.api_url, event.repository, token, retries)
        Command(event, event.comment, options, client, remote).obey()
        return True
    if not event.is_published:
        runner.say("notice", f"rbot has nothing to publish on this `{event.name}` event.")
        return True
    outcome = _read_outcome(path, options, runner)
    answers = options.commands and event.pull is not None and not event.is_outsider
    links = Links(repository=event.repository_url, summary=event.run_url, commands=answers)
    if options.summary:
        runner.add_summary(outcome.markdown(links, SUMMARY_LIMIT))
    runner.set_outputs({"verdict": outcome.verdict, "url": event.run_url})
    # Dependabot's token can write if the job asks for that, and one job has no second workflow.
    may_write = options.mode == "all" and event.pull and event.pull.repository == event.repository
    if event.pull and event.is_outsider and not may_write:
        runner.say("notice", "This run cannot write, so its review is in the job summary.")
        return True
    publication = _Publication(
        event=event,
        options=options,
        outcome=outcome,
        folder=path.parent,
        links=links,
        runner=runner,
        client=connect(event.api_url, event.repository, token, retries),
        remote=remote,
    )
    if event.is_scheduled:
        publication.scheduled()
    else:
        publication.review()
    return not publication.outages


def _read_outcome(path: Path, options: ActionInputs, runner: ActionsRunner) -> ReviewResult:
    try:
        report = read_report(path)
    except RbotError as error:
        if options.config is None:
            raise
        runner.say("warning", f"There is no report to publish. {error}")
        return ReviewResult(Identity.of(options.config), None, options.informational)
    config = options.config or posixpath.join(report.project.folder, report.project.config)
    return ReviewResult(Identity.of(config), report, options.informational)


@dataclass
class _Publication:
    event: Event
    options: ActionInputs
    outcome: ReviewResult
    folder: Path
    links: Links
    runner: ActionsRunner
    client: GitHubClient
    remote: Remote
    outages: list[Exception] = field(default_factory=list)

    def review(self) -> None:
        subject = self._subject()
        if subject is None:
            self.runner.say("notice", "Found no open pull request that ends in that run's commit.")
            return
        if subject.is_retargeted():
            self.runner.say("notice", "The pull request has another base now, so this is dropped.")
            return
        if self.event.is_outsider:
            self.links = replace(self.links, head_commit=subject.commit)
        self._attempt(lambda: self._store(subject))
        check_run = self._check_run(subject) if self.options.check_run else None
        if check_run:
            self._attempt(lambda: keep_check_runs(subject, subject.commit, [check_run]))
        pushed = self._attempt(lambda: self._commit_lock(subject))
        if check_run and subject.branch:
            self._attempt(lambda: carry_check_runs(subject, check_run, pushed))
        if pushed and self.options.lock == "auto" and (report := self.outcome.report):
            self._attempt(lambda: make_way(subject, self.outcome.identity, report))
        self._attempt(lambda: self._comment(subject, pushed))
        if self.options.comment != "never":
            self._attempt(lambda: keep_suggestion(subject, self.outcome))

    def scheduled(self) -> None:
        if self.outcome.report is None:
            return
        self._attempt(lambda: self._store(None))
        if subject := self._subject():
            self._attempt(lambda: self._commit_lock(subject))
        if self.options.advice_issue:
            self._attempt(self._advise)
        if self.options.advice_pull_request and self.event.on_default_branch:
            self._attempt(self._propose)

    def _subject(self) -> Subject | None:
        base = self.outcome.report and self.outcome.report.base
        return find_subject(self.event, self.client, base.commit if base else None)

    def _attempt(self, part: Callable[[], T]) -> T | None:
        try:
            return part()
        except RbotError as error:
            self.runner.say("warning", str(error))
            if isinstance(error, Unavailable):
                self.outages.append(error)
        except Exception as error:
            # Whatever breaks in one part, the verdict must still reach the pull request.
            self.runner.say("error", traceback.format_exc())
            self.outages.append(error)
        return None

    def _store(self, subject: Subject | None) -> None:
        report = self.outcome.report
        if not self.options.history or report is None:
            return
        if subject and subject.pull and not subject.chain():
            return
        page = store(self.event, self.client, self.remote, self.options, report, self.folder)
        if page and (url := page_url(self.client, self.options.site_url, page)):
            self.links = replace(self.links, page=f"{url}?run={self.event.run_id}")
            self.runner.set_outputs({"url": self.links.page})

    def _check_run(self, subject: Subject) -> CheckRun:
        report, pull = self.outcome.report, subject.pull
        annotations = annotate(report, None) if report and not pull else ()
        if report and pull and self.outcome.is_news:
            patches = self._attempt(lambda: self.client.patches(pull.number))
            annotations = annotate(report, patches, trusted=not self.event.is_outsider)
        summary, url = self.outcome.markdown(self.links), self.links.page or self.event.run_url
        stamp = Stamp.of(self.outcome.identity, self.event.order, pull)
        is_push = self.event.name == "push"
        return check_run_of(self.outcome, stamp, summary, url, annotations, is_push=is_push)

    def _commit_lock(self, subject: Subject) -> str | None:
        report, file = self.outcome.report, self.folder / LOCK_TO_COMMIT
        mode, project = self.options.lock, self.outcome.identity
        if report and is_upkeep(mode, self.event, report):
            commit = keep_up(
                subject,
                self.remote,
                project,
                report,
                self.folder,
                self.runner,
                scheduled=self.event.is_scheduled,
            )
        elif report and file.exists() and wants_lock_commit(mode, self.event, report):
            commit = commit_lock(subject, self.remote, project, report, file)
        else:
            return None
        self.runner.set_outputs({"lock-commit": commit or ""})
        return commit

    def _comment(self, subject: Subject, pushed: str | None) -> None:
        outcome, footnote = self.outcome, ""
        if pushed and outcome.report:
            outcome = replace(outcome, report=_with_current_lock(outcome.report))
            footnote = f"\nrbot refreshed the lock in {pushed}. Pull before you push again.\n"
        body = outcome.markdown(self.links) + footnote
        keep_comment(subject, self.event.order, outcome, body, self.options.comment)

    def _propose(self) -> None:
        branch, project = self.event.ref.removeprefix("refs/heads/"), self.outcome.identity
        if notice := keep_tuning(self.client, self.remote, branch, project, self.folder):
            self.runner.say("notice", notice)

    def _advise(self) -> None:
        identity, advice = self.outcome.identity, read_advice(self.folder)
        marker = f"<!-- {identity.key} advice -->"
        body = f"{marker}\n{advice}\n" if advice else None
        self.client.keep_issue(marker, f"{identity.name}: advice on retrieval", body)


def _with_current_lock(report: Report) -> Report:
    lock = report.lock and report.lock.model_copy(update={"state": "current"})
    return report.model_copy(update={"lock": lock})
