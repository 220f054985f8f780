"""A check from start to end, and the acceptance of what it found."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from rbot.acceptances import base_mark, write_acceptance
from rbot.check.removal import review_removal
from rbot.check.report import Options, build_report
from rbot.check.review import open_review
from rbot.config.file import NoConfigError
from rbot.project import open_project
from rbot.snapshot import faults_of, lock_of, lock_on_disk, write_lock
from rbot_analyzers.gates.acceptance import to_accept
from rbot_analyzers.report import Report
from rbot_retrieval.errors import RbotError
from rbot_retrieval.workspace import Progress, no_progress


def run_check(
    config: Path | None,
    options: Options,
    progress: Progress = no_progress,
    save_lock: Path | None = None,
) -> Report:
    """Review the working tree. `save_lock` gets its fresh lock, unless the run was broken."""
    try:
        project = open_project(config, cache=options.cache, progress=progress)
    except NoConfigError:
        if (removal := review_removal(config, options.base)) is None:
            raise
        return removal.report
    with project, ExitStack() as stack:
        if options.shards:
            from rbot.shards import merge_shards

            merge_shards(project, options.shards)
        reuse = options.cache and not options.shards
        review = stack.enter_context(open_review(project, options.base, reuse=reuse))
        side = review.comparison.head
        if save_lock is not None and not faults_of(project, side):
            lock = lock_of(project, side, lock_on_disk(project))
            if review.skipped and review.base and review.base.lock:
                lock = replace(lock, reads=review.base.lock.reads)
            write_lock(lock, save_lock)
        return build_report(review, options)


def accept_failures(
    config: Path | None, ref: str | None, reason: str, progress: Progress = no_progress
) -> tuple[Report, Path | None]:
    """The review as it stood, and the file that accepts its failures, if it had any."""
    if not reason.strip():
        raise RbotError("The reason is empty.", fix="Say why the change is intended.")
    try:
        project = open_project(config, progress=progress)
    except NoConfigError:
        if (removal := review_removal(config, ref)) is None:
            raise
        report, root, suite = removal.report, removal.root, removal.suite
        base: str | None = removal.commit
    else:
        with project, open_review(project, ref) as review:
            report = build_report(review, Options(details=1, explain=False))
        root, suite = project.root, project.file.lock_name
        base = base_mark(review.commit, project.git, project.lock_path)
    failures = to_accept(report.gates)
    # What a broken run measured is not the change's effect, and accepting it would cover anything.
    broken = any(gate.verdict == "fail" and not gate.acceptable for gate in report.gates)
    if broken or not failures:
        return report, None
    return report, write_acceptance(root, suite, base, reason.strip(), failures)
