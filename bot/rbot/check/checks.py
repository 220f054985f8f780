"""A check from start to end, and the acceptance of what it found."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from rbot.check.removal import review_removal
from rbot.check.report import build_report
from rbot.config.file import NoConfigError
from rbot.project.snapshot import lock_of, lock_on_disk, lock_path, unfit_for_lock, write_lock
from rbot.project.versions import open_project
from rbot.review.acceptances import base_mark, write_acceptance
from rbot.review.reviews import ReviewOptions, open_review
from rbot_analyzers.gates.grading import to_accept
from rbot_analyzers.report import Report
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.system.workspace import Progress, no_progress


def run_check(
    config: Path | None,
    options: ReviewOptions,
    progress: Progress = no_progress,
    *,
    save_lock: Path | None = None,
    shards: Sequence[Path] = (),
) -> Report:
    """Review the working tree, or the `shards` that ran it. Without `reuse`, nothing is cached.

    `save_lock` gets its fresh lock, unless the run was broken.
    """
    try:
        project = open_project(config, cache=options.reuse, progress=progress)
    except NoConfigError:
        if (removal := review_removal(config, options.base)) is None:
            raise
        return removal.report
    with project, ExitStack() as stack:
        if shards:
            from rbot.project.shards import merge_shards

            project = stack.enter_context(merge_shards(project, shards))
            options = replace(options, reuse=False)
        review = stack.enter_context(open_review(project, options))
        head, side = review.head, review.comparison.head
        if save_lock is not None and not unfit_for_lock(head, side):
            lock = lock_of(head, side, lock_on_disk(head))
            if review.skipped and review.base and review.base.lock:
                lock = replace(lock, reads=review.base.lock.reads)
            write_lock(lock, save_lock)
        return build_report(review)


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
        with project, open_review(project, ReviewOptions(ref, details=1, explain=False)) as review:
            report = build_report(review)
        root, suite = project.root, project.file.lock_name
        base = base_mark(review.commit, project.git, lock_path(project))
    failures = to_accept(report.gates)
    # What a broken run measured is not the change's effect, and accepting it would cover anything.
    broken = any(gate.verdict == "fail" and not gate.acceptable for gate in report.gates)
    if broken or not failures:
        return report, None
    return report, write_acceptance(root, suite, base, reason.strip(), failures)
