"""A change made ready for review: both sides retrieved, on the base's terms."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Generic, Literal, NamedTuple, TypeVar

from rbot.project.measurement import anchors_of, measure, settled_to_lock
from rbot.project.snapshot import lock_on_disk, lock_path
from rbot.project.versions import Project
from rbot.review.acceptances import base_mark, new_acceptances
from rbot.review.base import Base, base_commit, open_base
from rbot.review.base_lock import BaseLock
from rbot.review.baseline import Baseline, NoBaselineError, retrieve
from rbot.review.packages import UnusableHeadError
from rbot.review.without_git import baseline_on_disk, edits_since
from rbot.vcs.git import GitError
from rbot_analyzers.gates import retrieval_gates
from rbot_analyzers.gates.grading import apply_acceptances
from rbot_analyzers.gates.policy import Policy
from rbot_analyzers.gates.unjudged import unjudged_gates
from rbot_analyzers.report.gates import Acceptance, Gate
from rbot_analyzers.scoring.comparison import Comparison
from rbot_analyzers.scoring.metrics import Metric
from rbot_analyzers.scoring.suite_edits import suite_edits
from rbot_retrieval.lock.text import NewerLockError
from rbot_retrieval.system.errors import RbotError

T_co = TypeVar("T_co", covariant=True)


@dataclass(frozen=True, slots=True)
class ReviewOptions:
    base: str | None = None
    """The commit to compare with, if not the usual one."""
    reuse: bool = True
    """Whether the base's lock may stand for the head's run, where no input changed."""
    strict: bool = False
    locked: bool = False
    """Whether a stale lock fails."""
    published: bool = True
    """False for output that stays on this machine, which may show passages that git lacks."""
    details: int | None = None
    """How many queries keep their hits, if fewer than the config allows will do."""
    explain: bool = True
    """Whether to look for causes, which never changes the verdict."""
    page: bool = False
    """Whether a page is drawn from the report, which then has a map even if nothing changed."""
    repeat: int | None = None
    """How often to run each side to measure its noise."""


@dataclass(frozen=True)
class Review:
    """What every section of a check reads."""

    head: Project
    comparison: Comparison
    policy: Policy
    """The base's gates. The head's only where there is no base to read them from."""
    options: ReviewOptions = field(default_factory=ReviewOptions)
    commit: str | None = None
    """The base commit, even if the project was not there."""
    base: Base | None = None
    """None if the change adds the project, outside git, and if the base cannot be read."""
    baseline: Baseline | None = None
    missing: NoBaselineError | None = None
    """Why there is no baseline, although there should be one."""
    skipped: str | None = None
    """Why the base's lock stands for the head's run, if it does."""
    is_first: bool = False
    """Whether the change adds the project, and so has no base by its nature."""
    acceptances: tuple[Acceptance, ...] = ()
    """The acceptances that the change adds."""

    @cached_property
    def gates(self) -> list[Gate]:
        """The gates on the two runs themselves."""
        return retrieval_gates(self.comparison, self.policy)

    @cached_property
    def metrics(self) -> tuple[Metric, ...]:
        """The metrics that the gates name, then the head's others."""
        gated = [rule.metric for rule in self.policy.rules if rule.metric]
        return tuple(dict.fromkeys([*gated, *self.head.file.metrics]))

    @cached_property
    def lead(self) -> Metric:
        """The metric of the worst quality gate, or else the first."""
        metrics = {rule.text: rule.metric for rule in self.policy.rules}
        for verdict in ("fail", "inconclusive"):
            for gate in self.gates:
                if gate.verdict == verdict and (metric := metrics.get(gate.rule)):
                    return metric
        return self.metrics[0]


@dataclass(frozen=True, slots=True)
class Finding(Generic[T_co]):
    """One section of the report, with the gates that it decides."""

    section: T_co | None = None
    gates: tuple[Gate, ...] = ()
    not_measured: str | None = None
    """Why there is no section."""
    is_news: bool = False
    """Whether the section deserves a comment although its gates pass."""


class SectionSpec(NamedTuple):
    name: str
    """The report's field that takes the section, if it gives one."""
    find: Callable[[Review], Finding[object]]
    needs: Literal["runs", "corpus", "files", "job"]
    """What it looks at: only the two `runs`, or also their `corpus`; the project's `files`; or
    what only the `job` itself can see. A revert has to pass the first two kinds, is judged on the
    third, and cannot be on the last."""


class Judgement(NamedTuple):
    findings: Mapping[SectionSpec, Finding[object]]
    gates: list[Gate]
    """The gates of the findings and of the rules that none judged, with acceptances applied."""


def judge(review: Review, sections: Sequence[SectionSpec]) -> Judgement:
    findings = {section: section.find(review) for section in sections}
    gates = [gate for finding in findings.values() for gate in finding.gates]
    gates += unjudged_gates(gates, review.comparison, review.policy, first=review.is_first)
    return Judgement(findings, apply_acceptances(gates, review.acceptances))


@contextmanager
def open_review(head: Project, options: ReviewOptions) -> Iterator[Review]:
    """Retrieve what has to be retrieved. The base's tree lasts as long as the block."""
    _ = head.suite, head.corpus
    if head.git is None and options.base is not None:
        raise RbotError("`--base` needs a git repository.", fix="Leave it out to use the lock.")
    commit = None if head.git is None else base_commit(head.git, options.base)
    with ExitStack() as stack:
        if head.git is None:
            review = _against_the_lock(head)
        else:
            review = _alone(head) if commit is None else _against(head, commit, options, stack)
        mark = base_mark(commit, head.git, lock_path(head))
        added = new_acceptances(head.root, head.file.lock_name, head.git, mark)
        yield replace(review, options=options, commit=commit, acceptances=tuple(added))


def _alone(head: Project, missing: NoBaselineError | None = None) -> Review:
    comparison = Comparison(None, measure(head))
    return Review(head, comparison, head.file.policy, missing=missing, is_first=missing is None)


def _against_the_lock(head: Project) -> Review:
    try:
        baseline, edits = baseline_on_disk(head)
    except NoBaselineError as error:
        return _alone(head, error)
    lock = lock_on_disk(head)
    side = measure(head, anchors=anchors_of(head, lock=lock))
    if lock is not None:
        side = settled_to_lock(head, side, lock)
    return Review(head, Comparison(baseline.side, side, edits), head.file.policy, baseline=baseline)


def _against(head: Project, commit: str, options: ReviewOptions, stack: ExitStack) -> Review:
    try:
        base = stack.enter_context(open_base(head, commit, own_packages=True))
        lock = None if base is None else BaseLock(base)
    except (NewerLockError, UnusableHeadError, GitError):
        raise
    except RbotError as error:
        fix = "If this change mends that, accept it: it could not be compared."
        return _alone(head, NoBaselineError("The base cannot be read.", fix=fix, detail=str(error)))
    if base is None or lock is None:
        return _alone(head)
    return review_against(base, lock, options)


def review_against(base: Base, lock: BaseLock, options: ReviewOptions) -> Review:
    """Retrieve both sides of a base that is open. Its head may be any version of the project."""
    old, head = base.project, base.head
    anchors = anchors_of(head, lock.anchors)
    edits = suite_edits(old.suite, head.suite, anchors)
    if not edits.any and lock.written is not None and base.tree.borrowed(old.file.suite_files):
        edits = edits_since(lock.written, head.suite)
    comparison, baseline, missing, skipped = retrieve(
        base, lock, anchors, edits, reuse=options.reuse
    )
    return Review(
        head,
        comparison,
        old.file.policy,
        options,
        base.commit,
        base=base,
        baseline=baseline,
        missing=missing,
        skipped=skipped,
    )
