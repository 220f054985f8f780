"""A check from start to end, even of a change that removes the config, and its acceptance."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from rbot.check.report import build_report
from rbot.config.file import CONFIG, DEFAULT_LOCK, PYPROJECT, NoConfigError, folders_to_search
from rbot.labels.retirement import retire_labels
from rbot.project.snapshot import (
    lock_of,
    lock_on_disk,
    lock_path,
    take_snapshot,
    unfit_for_lock,
    write_lock,
)
from rbot.project.versions import open_project
from rbot.review.acceptances import base_mark, new_acceptances, write_acceptance
from rbot.review.base import base_commit, stored_config
from rbot.review.reviews import ReviewOptions, open_review
from rbot.vcs.git import Git
from rbot.version import __version__
from rbot_analyzers.gates.grading import apply_acceptances, to_accept
from rbot_analyzers.report import Report
from rbot_analyzers.report.base import Location
from rbot_analyzers.report.change import ProjectInfo, Version
from rbot_analyzers.report.gates import Gate
from rbot_analyzers.wording import code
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


class Accepted(NamedTuple):
    report: Report
    """The review as it stood."""
    path: Path | None = None
    """The file that accepts its failures, if it had any that can be accepted."""
    rewritten: tuple[str, ...] = ()
    """The files in which the labels of removed answers were retired."""


def accept_failures(
    config: Path | None, ref: str | None, reason: str, progress: Progress = no_progress
) -> Accepted:
    """Accept what fails, and retire the labels of the answers that the change removes."""
    if not (reason := reason.strip()):
        raise RbotError("The reason is empty.", fix="Say why the change is intended.")
    try:
        project = open_project(config, progress=progress)
    except NoConfigError:
        if (removal := review_removal(config, ref)) is None:
            raise
        return _accept(removal.report, removal.root, removal.suite, removal.commit, reason)
    with project, open_review(project, ReviewOptions(ref, details=1, explain=False)) as review:
        report, lock = build_report(review), project.file.lock_name
        base = base_mark(review.commit, project.git, lock_path(project))
        accepted = _accept(report, project.root, lock, base, reason)
        rewritten = retire_labels(review, reason) if accepted.path else ()
    if rewritten and report.lock is not None and report.lock.state == "current":
        # The lock names the labels, and one that was current must stay so.
        with open_project(config, progress=progress) as project:
            rewritten += (lock,) * take_snapshot(project).changed
    return accepted._replace(rewritten=rewritten)


def _accept(report: Report, root: Path, suite: str, base: str | None, reason: str) -> Accepted:
    failures = to_accept(report.gates)
    # What a broken run measured is not the change's effect, and accepting it would cover anything.
    broken = any(gate.verdict == "fail" and not gate.acceptable for gate in report.gates)
    if broken or not failures:
        return Accepted(report)
    return Accepted(report, write_acceptance(root, suite, base, reason, failures))


class Removal(NamedTuple):
    report: Report
    root: Path
    suite: str
    commit: str


def review_removal(config: Path | None, ref: str | None) -> Removal | None:
    """For a working tree without a config: None if the base has none either."""
    if config is None:
        paths = [folder / name for folder in folders_to_search() for name in (CONFIG, PYPROJECT)]
    else:
        paths = [config.resolve()]
    git = Git.find(next(folder for folder in paths[0].parents if folder.is_dir()))
    commit = None if git is None else base_commit(git, ref)
    if git is None or commit is None:
        return None
    inside = [path.relative_to(git.root) for path in paths if path.is_relative_to(git.root)]
    stored = stored_config(git, commit, [path.as_posix() for path in inside])
    if stored is None:
        return None
    name = stored.path.rpartition("/")[2]
    try:
        file = stored.parsed()
        info, suite, k = file.info(stored.folder), file.lock_name, file.config.k
    except RbotError:
        info = ProjectInfo(name=stored.path, folder=stored.folder, config=name)
        suite, k = DEFAULT_LOCK, 10
    root = git.root / stored.folder
    acceptances = new_acceptances(root, suite, git, commit)
    gate = Gate(
        rule="config",
        verdict="fail",
        reason=f"This change removes rbot's config from {code(stored.path)}, and so every gate.",
        title="This change turns the review off",
        fix="If that is intended, accept it. If not, restore the config.",
        locations=(Location(path=name, side="base"),),
    )
    gates = apply_acceptances([gate], acceptances)
    report = Report(
        verdict=gates[0].verdict,
        rbot=__version__,
        project=info,
        base=Version(commit=commit, source="lock", k=k),
        changed=True,
        gates=tuple(gates),
        acceptances=tuple(acceptances),
    )
    return Removal(report, root, suite, commit)
