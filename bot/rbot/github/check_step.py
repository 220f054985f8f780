"""The Action's step that runs the pipeline. It has no token."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from rbot.config.action import (
    DRAFTS_FILE,
    FIXED_REPORT,
    FRESH_LOCK,
    LOCK_TO_COMMIT,
    REPORT_FILE,
    ActionInputs,
    Identity,
)
from rbot.github.blame import annotate
from rbot.github.caches import cache_key, models_folder, models_prefix
from rbot.github.drafts import applied, read_drafts
from rbot.github.event import Event, foreign_output
from rbot.github.locks import is_upkeep, wants_lock_commit
from rbot.github.outcome import ReviewResult, read_advice, read_report
from rbot.github.runner import SUMMARY_LIMIT, ActionsRunner, run_rbot
from rbot.github.steps import (
    cache_folder,
    config_folder,
    history_folder,
    output_folder,
    repository_of,
    required_event,
)
from rbot_analyzers.report import Report
from rbot_reporter.comment import review_blocks
from rbot_reporter.render.terminal import print_blocks
from rbot_reporter.views.links import Links
from rbot_retrieval.system.atomic import write_atomically
from rbot_retrieval.system.errors import RbotError


def run_check(options: ActionInputs, environ: Mapping[str, str]) -> None:
    """Leave the report, the job summary and the outputs. A later step fails the job."""
    event, runner = required_event(environ), ActionsRunner(environ)
    folder = output_folder(options, environ)
    report = None
    try:
        report = _run(event, options, folder, environ)
    except RbotError as error:
        (folder / REPORT_FILE).unlink(missing_ok=True)
        runner.say("warning" if options.informational else "error", str(error))
    outcome = ReviewResult(Identity.of(options.config), report, options.informational)
    # A scheduled run gives advice: only its breaking down is worth a red mark.
    fails = (report is None if event.is_scheduled else outcome.blocks) and not options.informational
    links = Links(repository=event.repository_url, summary=None if report else event.run_url)
    advice = read_advice(folder) if report and event.is_scheduled else ""
    runner.add_summary(advice or outcome.markdown(links, SUMMARY_LIMIT))
    if report and not event.is_scheduled:
        _announce(event, outcome, report, runner, fails=fails)
    if report:
        for draft in (_draft_labels, _draft_lock):
            try:
                draft(event, options, report, environ)
            except RbotError as error:
                runner.say("warning", str(error))
    runner.set_outputs(
        {
            "verdict": outcome.verdict,
            "fail": fails,
            "report": folder / REPORT_FILE if report else "",
            "url": event.run_url,
            "cache-key": cache_key(outcome.identity.key, cache_folder(options)),
            "models-key": cache_key(models_prefix(outcome.identity, event), models_folder(environ)),
        }
    )


def _run(event: Event, options: ActionInputs, folder: Path, environ: Mapping[str, str]) -> Report:
    path = folder / REPORT_FILE
    if event.is_scheduled:
        history = str(history_folder(environ))
        arguments = ["scheduled", "--output", str(folder), "--history", history]
    else:
        arguments = [*_check_command(options, path), "--save-lock", str(folder / FRESH_LOCK)]
    finished = run_rbot([*arguments, *_config_option(options)], environ)
    if finished.code not in (0, 1) or not path.exists():
        raise RbotError(finished.error)
    report = _publishable(event, path)
    # Python also exits 1 when it crashes.
    if finished.code == 1 and not report.blocks:
        raise RbotError(finished.error)
    return report


def _publishable(event: Event, path: Path) -> Report:
    """GitHub lacks a commit that this job made, so the report names the pull request's head."""
    report = read_report(path)
    if event.pull and report.head and report.head.commit not in (None, event.sha, event.head):
        head = report.head.model_copy(update={"commit": event.head})
        report = report.model_copy(update={"head": head})
        write_atomically(path, report.model_dump_json())
    return report


def _check_command(options: ActionInputs, report: Path) -> list[str]:
    arguments = ["check", "--format", "json", "--output", str(report)]
    arguments += [f"--shards={options.shards}"] if options.shards else []
    return arguments + ["--locked"] * (options.lock == "verify")


def _announce(
    event: Event, outcome: ReviewResult, report: Report, runner: ActionsRunner, *, fails: bool
) -> None:
    with foreign_output(runner.environ):
        print_blocks(review_blocks(report), sys.stderr, verbose=False)
    if report.verdict != "pass":
        gates = [gate for gate in report.gates if gate.verdict == report.verdict][:3]
        reasons = "\n".join(" ".join(filter(None, [gate.reason, gate.fix])) for gate in gates)
        runner.say("error" if fails else "warning", reasons, title=outcome.title)
    if event.is_outsider:
        # Such a run can write no check run. A step may show ten annotations of each level.
        for note in annotate(report, None)[:9]:
            runner.say("warning", note.message, title=note.title, file=note.path, line=note.line)


def _draft_labels(
    event: Event, options: ActionInputs, report: Report, environ: Mapping[str, str]
) -> None:
    """Leave what a command or the upkeep would do to the labels. Neither can run the code."""
    answers = options.commands and event.pull is not None and not event.is_outsider
    # A draft holds the labels' text, and the artifact is published.
    if not (answers or is_upkeep(options.lock, event, report)) or report.text != "show":
        return
    labels, folder = report.labels, output_folder(options, environ)
    if labels is None or not any(label.certain or label.new for label in labels.findings):
        return
    base = report.base.commit if report.base else None
    arguments = ["action", "draft", str(folder), *[f"--base={base}"] * bool(base)]
    finished = run_rbot([*arguments, *_config_option(options)], environ)
    if finished.code:
        (folder / DRAFTS_FILE).unlink(missing_ok=True)
        raise RbotError(f"The label repairs were not drafted: {finished.error}")
    fixes = read_drafts(folder).fix
    # Repairs change the verdict only where a gate asks for them, or for a current lock.
    gates = (
        gate for gate in report.gates if gate.rule == "lock" or "labels fix" in (gate.fix or "")
    )
    if answers and fixes and any(gates):
        with applied(config_folder(options), fixes):
            command = _check_command(options, folder / FIXED_REPORT)
            run_rbot([*command, *_config_option(options)], environ)
        _publishable(event, folder / FIXED_REPORT)


def _draft_lock(
    event: Event, options: ActionInputs, report: Report, environ: Mapping[str, str]
) -> None:
    """Leave the lock that is to be committed, if one is."""
    folder = output_folder(options, environ)
    has_lock = (folder / FRESH_LOCK).exists()
    if report.lock and is_upkeep(options.lock, event, report):
        fixes, is_stale = read_drafts(folder).fix, report.lock.state != "current"
        if fixes or (is_stale and event.is_scheduled):
            with applied(config_folder(options), fixes):
                _snapshot(options, environ)
        elif is_stale and has_lock:
            shutil.copyfile(folder / FRESH_LOCK, folder / LOCK_TO_COMMIT)
    elif report.lock and has_lock and wants_lock_commit(options.lock, event, report):
        _lock_of_branch(event, options, report.lock.path, environ)


def _lock_of_branch(
    event: Event, options: ActionInputs, lock: str, environ: Mapping[str, str]
) -> None:
    """The check saw the merge commit, and the lock that is committed must describe the branch."""
    git, folder = repository_of(options), output_folder(options, environ)
    checked = git.text("rev-parse", "HEAD")

    def is_same(*paths: str) -> bool:
        return git.attempt("diff", "--quiet", checked, event.head, "--", *paths) is not None

    if is_same():
        shutil.copyfile(folder / FRESH_LOCK, folder / LOCK_TO_COMMIT)
        return
    if options.lock == "auto" and not is_same(str((config_folder(options) / lock).resolve())):
        # The base's lock has moved since the branch began, so a new one here would conflict.
        return
    # In place, because an editable install leads back to this folder from any other.
    git.run("checkout", "--quiet", "--detach", event.head)
    try:
        _snapshot(options, environ)
    finally:
        git.run("checkout", "--quiet", "--detach", checked)


def _snapshot(options: ActionInputs, environ: Mapping[str, str]) -> None:
    file = output_folder(options, environ) / LOCK_TO_COMMIT
    finished = run_rbot(["snapshot", "--output", str(file), *_config_option(options)], environ)
    if finished.code:
        file.unlink(missing_ok=True)
        raise RbotError(
            f"The branch's lock was not refreshed: {finished.error}",
            fix="Run `rbot snapshot` and commit the lock.",
        )


def _config_option(options: ActionInputs) -> list[str]:
    return [f"--config={options.config}"] if options.config else []
