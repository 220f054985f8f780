"""A change made ready for review: both sides retrieved, on the base's terms."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, TypeVar

from rbot.check.base import Base, base_commit, open_base
from rbot.check.base_lock import BaseLock
from rbot.check.baseline import Baseline, NoBaselineError, retrieve
from rbot.check.dependencies import UnusableHeadError
from rbot.check.without_git import baseline_on_disk, edits_since
from rbot.project import Project
from rbot.snapshot import lock_on_disk
from rbot.ties import settled_to_lock
from rbot_analyzers.comparison import Comparison
from rbot_analyzers.gates import retrieval_gates
from rbot_analyzers.gates.policy import Policy
from rbot_analyzers.report.gates import Gate
from rbot_analyzers.scoring.metrics import Metric
from rbot_analyzers.suite_edits import SuiteEdits, suite_edits
from rbot_retrieval.errors import RbotError
from rbot_retrieval.lock.text import NewerLockError

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Finding(Generic[T]):
    """One section of the report, with the gates that it decides."""

    section: T | None = None
    gates: tuple[Gate, ...] = ()
    not_measured: str | None = None
    """Why there is no section."""


@dataclass(frozen=True)
class Review:
    """What every section of a check reads."""

    head: Project
    comparison: Comparison
    policy: Policy
    """The base's gates. The head's only where there is no base to read them from."""
    commit: str | None = None
    """The base commit, even if the project was not there."""
    base: Base | None = None
    """None if the change adds the project, outside git, and if the base cannot be read."""
    baseline: Baseline | None = None
    missing: NoBaselineError | None = None
    """Why there is no baseline, although there should be one."""
    edits: SuiteEdits = field(default_factory=SuiteEdits)
    skipped: str | None = None
    """Why the base's lock stands for the head's run, if it does."""

    @cached_property
    def gates(self) -> list[Gate]:
        """The gates on the two runs themselves."""
        return retrieval_gates(self.comparison, self.policy)

    @cached_property
    def metrics(self) -> tuple[Metric, ...]:
        """Those that the gates name, then the head's others."""
        gated = [rule.metric for rule in self.policy.rules if rule.metric]
        return tuple(dict.fromkeys([*gated, *self.head.metrics]))

    @cached_property
    def lead(self) -> Metric:
        """The metric of the worst quality gate, or else the first."""
        metrics = {rule.text: rule.metric for rule in self.policy.rules}
        for verdict in ("fail", "inconclusive"):
            for gate in self.gates:
                if gate.verdict == verdict and (metric := metrics.get(gate.rule)):
                    return metric
        return self.metrics[0]


@contextmanager
def open_review(head: Project, ref: str | None = None, *, reuse: bool = True) -> Iterator[Review]:
    """Retrieve what has to be retrieved. The base's tree lasts as long as the block.

    Without `reuse` the head runs even if no input changed.
    """
    _ = head.suite, head.corpus
    if head.git is None:
        if ref is not None:
            raise RbotError("`--base` needs a git repository.", fix="Leave it out to use the lock.")
        yield _against_the_lock(head)
        return
    commit = base_commit(head.git, ref)
    with ExitStack() as stack:
        base = None if commit is None else stack.enter_context(open_base(head, head.git, commit))
        yield _alone(head, commit) if base is None else _against(base, reuse=reuse)


def _alone(head: Project, commit: str | None, missing: NoBaselineError | None = None) -> Review:
    comparison = Comparison(None, head.side(head.run()), head.config.min_grade)
    return Review(head, comparison, head.policy, commit, missing=missing)


def _against_the_lock(head: Project) -> Review:
    try:
        baseline, edits = baseline_on_disk(head)
    except NoBaselineError as error:
        return _alone(head, None, error)
    lock = lock_on_disk(head)
    side = head.side(head.run(), head.anchors(lock=lock))
    if lock is not None:
        side = settled_to_lock(head, side, lock)
    comparison = Comparison(baseline.side, side, head.config.min_grade, edits)
    return Review(head, comparison, head.policy, baseline=baseline, edits=edits)


def _against(base: Base, *, reuse: bool) -> Review:
    head = base.head
    try:
        base.dependencies.install()
        old, lock = base.project, BaseLock(base)
    except (NewerLockError, UnusableHeadError):
        raise
    except RbotError as error:
        fix = "If this change mends that, accept it: it could not be compared."
        unreadable = NoBaselineError("The base cannot be read.", fix=fix, detail=str(error))
        return _alone(head, base.commit, unreadable)
    anchors = head.anchors(lock.anchors)
    edits = suite_edits(old.suite, head.suite, anchors)
    if not edits.any and lock.written is not None and base.tree.borrowed(old.suite_files):
        edits = edits_since(lock.written, head.suite)
    comparison, baseline, missing, skipped = retrieve(base, lock, anchors, edits, reuse=reuse)
    return Review(
        head, comparison, old.policy, base.commit, base, baseline, missing, edits, skipped
    )
