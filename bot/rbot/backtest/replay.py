"""Reviewing each commit against the one before it, under today's config and questions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from rbot.backtest.commits import Commit, revisions
from rbot.check.report import build_report
from rbot.check.sections import SECTIONS
from rbot.project.measurement import measure
from rbot.project.snapshot import unfit_for_lock
from rbot.project.versions import Given, Project
from rbot.review.base import Base
from rbot.review.base_lock import BaseLock
from rbot.review.changes import is_touched, why_not_rerun
from rbot.review.packages import Dependencies
from rbot.review.reviews import ReviewOptions, review_against
from rbot.vcs.git import Git
from rbot.vcs.trees import Revision, ScratchTree, from_folder, scratch_tree
from rbot_analyzers.report import Report
from rbot_analyzers.report.backtest import BacktestCommit
from rbot_analyzers.scoring.sides import Side
from rbot_analyzers.wording import some
from rbot_retrieval.system.errors import RbotError, refuse_full_disk

# An old lock belongs to an old config, and timing would run both sides again.
_SECTIONS = tuple(section for section in SECTIONS if section.name not in ("lock", "latency"))
_LATENCY = ("latency-p50", "latency-p95")


class Replayed(NamedTuple):
    summary: BacktestCommit
    report: Report | None = None


@dataclass(frozen=True)
class _Version:
    project: Project
    tree: ScratchTree
    problem: str | None = None
    """Why it cannot serve as a baseline."""


def replay(
    today: Project, git: Git, commits: Sequence[Commit], options: ReviewOptions
) -> Iterator[Replayed]:
    """Each version runs once: as the head of its commit, whose answers serve the next as a base."""
    versions = list(revisions(today, git, [commits[0].parent, *(each.id for each in commits)]))
    with ExitStack() as held:
        last = _measured(_open(today, git, versions[0], held))
        for commit, (before, after) in zip(commits, pairwise(versions), strict=True):
            changed = from_folder(git.changed_between(commit.parent, commit.id), after.folder)
            changed -= before.working
            with ExitStack() as opened:
                earlier = None if last.problem else last.project
                new = _open(today, git, after, opened, earlier, changed)
                replayed, run = _review(last, new, commit, changed, options)
                if run is not None:
                    held.close()
                    held.enter_context(opened.pop_all())
                    last = run
            yield replayed


def _open(
    today: Project,
    git: Git,
    revision: Revision,
    stack: ExitStack,
    earlier: Project | None = None,
    changed: frozenset[str] = frozenset(),
) -> _Version:
    """It shares the `earlier` version's documents, but for those that `changed`."""
    tree = stack.enter_context(scratch_tree(git, revision))
    tree.expect(today.file.inputs)
    tree.provide(sorted(changed & tree.known))
    project = (earlier or today).derive(
        tree=tree,
        given=Given(suite=lambda: today.suite),
        changed=None if earlier is None else changed,
    )
    return _Version(stack.enter_context(project), tree)


def _review(
    last: _Version, new: _Version, commit: Commit, changed: frozenset[str], options: ReviewOptions
) -> tuple[Replayed, _Version | None]:
    """The commit's outcome, and its version if that was run. `last` is the latest that was."""
    told = partial(BacktestCommit, commit=commit.id, title=commit.title)
    unknown = last.problem and f"The version before it cannot be measured: {last.problem}"
    try:
        base, packages = _base(last, new.project, commit.parent, changed)
        if not is_touched(base) and base.project.runner.reads.files.isdisjoint(base.changed):
            unknown = unknown or (_unreplayed(packages) if packages else None)
            cause = unknown or "It changes no input."
            return Replayed(told(verdict="unknown" if unknown else "pass", cause=cause)), None
        if not unknown and (obstacle := why_not_rerun(base)):
            unknown = f"The version before it cannot be replayed: {obstacle}."
        if not unknown:
            report, side = _report(base, options, packages)
            summary = BacktestCommit.of(commit.id, commit.title, report)
            return Replayed(summary, report), _held(new, side)
    except RbotError as error:
        refuse_full_disk(str(error))
        if not unknown:
            return Replayed(told(verdict="fail", blocks=True, cause=_said(error))), _measured(new)
    return Replayed(told(verdict="unknown", cause=unknown)), _measured(new)


def _base(
    last: _Version, head: Project, commit: str, changed: frozenset[str]
) -> tuple[Base, list[str]]:
    """The base, and the changed lists of packages, which it leaves out: all run on today's."""
    old = last.project.derive(given=Given(answers=last.project.runner.answered()))
    packages = Dependencies(old, last.tree, head, changed).files
    same_packages = Dependencies(old, last.tree, head, frozenset())
    changed = changed.difference(packages)
    return Base(commit, last.tree, old, head, changed, same_packages, has_lock=False), packages


def _report(base: Base, options: ReviewOptions, packages: list[str]) -> tuple[Report, Side]:
    if packages:
        base.head.warnings.add(_unreplayed(packages))
    with base.project:
        review = review_against(base, BaseLock(base), options)
        untimed = tuple(rule for rule in review.policy.rules if rule.measure not in _LATENCY)
        review = replace(review, policy=replace(review.policy, rules=untimed))
        return build_report(review, _SECTIONS), review.comparison.head


def _measured(version: _Version) -> _Version:
    try:
        return _held(version, measure(version.project))
    except RbotError as error:
        refuse_full_disk(str(error))
        return replace(version, problem=_said(error))


def _held(version: _Version, side: Side) -> _Version:
    """A version that has run, with its processes stopped."""
    version.project.runner.stop()
    faults = unfit_for_lock(version.project, side)
    return replace(version, problem=faults[0].reason if faults else None)


def _said(error: RbotError) -> str:
    return str(error).partition("\n")[0]


def _unreplayed(packages: list[str]) -> str:
    return f"Its change to {some(packages)} is not replayed: every version ran on today's packages."
