"""Retrieving the head's results and the base's, by the steps that `plan` chooses."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from math import ceil
from typing import Literal, NamedTuple

from rbot.project.measurement import measure, settled, side_of
from rbot.project.versions import Project
from rbot.review.base import Base
from rbot.review.base_lock import BaseLock
from rbot.review.changes import (
    borrowed_files,
    changed_files,
    changed_submodules,
    is_touched,
    keeps_pipeline,
    reads_unseen,
    why_not_rerun,
)
from rbot.review.plan import BaselineFacts, Plan, plan
from rbot_analyzers.anchors.labels import Anchors
from rbot_analyzers.gates import retrieval_gates
from rbot_analyzers.report.gates import Gate
from rbot_analyzers.scoring.comparison import Comparison
from rbot_analyzers.scoring.diff import Differ
from rbot_analyzers.scoring.faults import FaultError
from rbot_analyzers.scoring.sides import Side
from rbot_analyzers.scoring.suite_edits import SuiteEdits
from rbot_analyzers.wording import some
from rbot_retrieval.model.runs import Result, Run
from rbot_retrieval.model.suite import Query, Suite
from rbot_retrieval.system.errors import RbotError, refuse_full_disk

_MAX_SAMPLE = 200
_SNAPSHOT = "Run `rbot snapshot` on the base branch, and commit the lock there."
_BORROWED = (
    "Git does not track the corpus and the base has no valid lock, so both sides ran on today's "
    "documents. A change to those goes unseen until you commit a lock from `rbot snapshot`."
)


class NoBaselineError(RbotError):
    """Nothing trustworthy says what the base retrieved."""

    def __init__(self, problem: str, *, fix: str, detail: str | None = None) -> None:
        super().__init__(problem, fix=fix)
        self.detail = detail


@dataclass(frozen=True)
class Baseline:
    side: Side
    source: Literal["lock", "run"]
    note: str | None = None
    """Why the results come from there, if that is not the usual place."""
    locked: Side | None = None
    """What the lock says, where a store was asked again."""
    ran: bool = False
    """Whether `side` was retrieved in this job."""
    warnings: tuple[str, ...] = ()
    gates: tuple[Gate, ...] = ()
    """What follows where the lock and a rerun disagree."""
    error: str | None = None
    """What stopped the base from running."""


class Retrieved(NamedTuple):
    comparison: Comparison
    baseline: Baseline | None
    missing: NoBaselineError | None = None
    not_run: str | None = None
    """Why the base's lock stands for the head's results too."""


def retrieve(
    base: Base, lock: BaseLock, anchors: Anchors, edits: SuiteEdits, *, reuse: bool
) -> Retrieved:
    """Both sides' results. Without `reuse` the head runs even if no input changed."""
    head, old, locked = base.head, base.project, lock.side
    grade = old.config.min_grade
    facts = BaselineFacts(
        lock.state,
        covers_head=reuse and lock.covers_head(),
        store=old.file.asks_a_store,
        earlier_terms=lock.has_earlier_terms,
    )
    if (chosen := plan(facts)).step == "skip" and locked and lock.lock:
        side = replace(
            side_of(head, locked.run, anchors), recorded=lock.lock.queries, min_grade=grade
        )
        same = Comparison(locked, side, edits, carried(head, side, old.suite))
        return Retrieved(same, Baseline(locked, "lock"), not_run=chosen.reason)

    side = measure(head, anchors=anchors, like=locked, same_pipeline=keeps_pipeline(base))
    side = replace(side, min_grade=grade)
    comparison = Comparison(locked, side, edits, carried(head, side, old.suite))
    obstacle = lock.why_only_it_knows or why_not_rerun(base)
    differs = locked is None or _head_differs(base, locked, side)
    # User code that disagrees with its lock may read more than anyone has seen.
    doubtful = old.spec.traits.user_code and lock.state == "valid" and differs
    repeats = not (lock.why_only_it_knows or doubtful) and _head_repeats_base(base, side)
    facts = replace(
        facts,
        can_rerun=repeats or obstacle is None,
        touched=is_touched(base),
        unseen=reads_unseen(head) and not head.runner.answers,
        head="differs" if differs else "same",
    )
    rerun, broken, detail = None, None, None
    if plan(facts).step == "run base":
        try:
            rerun = _repeat(base, lock, side) if repeats else _rerun(base, lock)
        except FaultError as error:
            facts, broken, detail = replace(facts, rerun="broken"), error.summary, error.detail
        else:
            facts = replace(
                facts, rerun="same" if locked and not _differ(locked, rerun) else "differs"
            )
    failures = _failures(comparison, base) if facts.rerun == "differs" and locked else []
    chosen = plan(replace(facts, head="fails") if failures else facts)

    if chosen.step == "give up":
        why = f"its rerun broke. {broken}" if broken else f"cannot be rerun: {obstacle}."
        problem = f"The base {lock.problem}, and {why}"
        missing = NoBaselineError(problem, fix=_SNAPSHOT, detail=detail)
        return Retrieved(replace(comparison, base=None, carried={}), None, missing)
    if rerun is None or (chosen.step == "use lock" and facts.rerun == "differs"):
        assert locked is not None, "the plan uses only a lock that is there"
        warnings = (f"The base's rerun broke, so its lock stands in. {broken}",) if broken else ()
        gates = (_lock_stands(chosen),) if rerun is not None else ()
        baseline = Baseline(locked, "lock", warnings=warnings, gates=gates, error=detail)
        return Retrieved(comparison, baseline)
    side = settled(head, side, rerun, same_pipeline=keeps_pipeline(base))
    baseline = _from_rerun(base, lock, rerun, chosen, failures)
    return Retrieved(replace(comparison, base=rerun, head=side), baseline)


def _from_rerun(
    base: Base, lock: BaseLock, rerun: Side, chosen: Plan, failures: list[Gate]
) -> Baseline:
    vouched = lock.written is not None and (lock.whole_corpus or lock.lock is not None)
    return Baseline(
        rerun,
        "lock" if chosen.step == "use lock" else "run",
        chosen.reason.format(problem=lock.problem) or None,
        lock.side if base.project.file.asks_a_store else None,
        ran=True,
        warnings=(_BORROWED,) if base.borrowed_documents and not vouched else (),
        gates=() if chosen.verdict == "pass" else (_disagreement(chosen, failures[0]),),
    )


def _lock_stands(chosen: Plan) -> Gate:
    fix = f"If retrieval had moved before this change: {_SNAPSHOT}"
    return Gate(rule="baseline", verdict=chosen.verdict, reason=chosen.reason, fix=fix)


def _disagreement(chosen: Plan, failure: Gate) -> Gate:
    alone = chosen.verdict == "inconclusive"
    cause = (
        "This change touches nothing that the pipeline reads."
        if alone
        else "This change touches what the pipeline reads, and may have altered the store."
    )
    return Gate(
        rule="baseline",
        verdict=chosen.verdict,
        reason=f"The base, run now, differs from its own lock. Against that lock: {failure.reason} "
        + cause,
        title="Retrieval moved on its own" if alone else "Retrieval is worse than the lock says",
        fix="Find what moved, such as a store, a hosted model or a package. If that is intended, "
        "run `rbot snapshot` on the base branch, and commit the lock there.",
        size=failure.size,
    )


def _failures(against_lock: Comparison, base: Base) -> list[Gate]:
    gates = retrieval_gates(against_lock, base.project.file.policy)
    return [gate for gate in gates if gate.verdict == "fail" and gate.acceptable]


def _head_differs(base: Base, locked: Side, head: Side) -> bool:
    """A suite that needs shards is too large to rerun, unless a sample shows its lock to be off."""
    project = base.project
    if not base.head.runner.answers or why_not_rerun(base):
        return _differ(locked, head)
    if not (moved := list(_moved(locked, head))):
        return False
    sample = Suite(moved[:: ceil(len(moved) / _MAX_SAMPLE)])
    try:
        side = measure(project, sample, anchors=locked.anchors, like=locked, same_pipeline=True)
    except RbotError:
        return True
    return _differ(locked, side)


def _differ(old: Side, new: Side) -> bool:
    return old.run.k != new.run.k or next(_moved(old, new), None) is not None


def _moved(old: Side, new: Side) -> Iterator[Query]:
    """A lock that does not count what lies beyond `k` cannot vouch for a run that has some."""
    for query in (query for query in old.suite if query.id in new.suite):
        before, after = old.run[query.id], new.run[query.id]
        uncounted = before.surplus is None and after.surplus is not None and after.surplus.hits
        reranked = Differ.ranks(before.hits, old) != Differ.ranks(after.hits, new)
        if reranked or uncounted or before.surplus_differs(after):
            yield query


def _head_repeats_base(base: Base, head: Side) -> bool:
    """Whether the change touched no input, so that the base would give the head's results."""
    project = base.project
    return not (
        project.fingerprints != base.head.fingerprints
        or changed_files(base)
        or borrowed_files(base)
        or changed_submodules(base, project.file.inputs)
        or head.faults.errors
        or (project.file.asks_a_store and not project.spec.traits.replayable)
    )


def _repeat(base: Base, lock: BaseLock, head: Side) -> Side:
    project = base.project
    more = carried(base.head, head, project.suite)
    results = {query.id: more.get(query.id) or head.run[query.id] for query in project.suite}
    side = side_of(project, Run(head.run.k, results), lock.anchors_for_a_run)
    return settled(project, side, lock.side, same_pipeline=True) if lock.side else side


def _rerun(base: Base, lock: BaseLock) -> Side:
    """Raises `FaultError`."""
    project = base.project
    try:
        side = measure(
            project,
            anchors=lock.anchors_for_a_run,
            like=lock.side,
            same_pipeline=True,
            max_error_rate=project.config.gates.max_error_rate,
        )
    except RbotError as error:
        refuse_full_disk(str(error))
        raise (
            error if isinstance(error, FaultError) else FaultError("It does not run.", str(error))
        ) from None
    if heads := sorted(project.runner.reads.escaped & base.changed):
        raise FaultError(f"It reads this change's {some(heads)}, by an absolute path.")
    return side


def carried(head: Project, side: Side, suite: Suite) -> Mapping[str, Result]:
    """The head's results for those of the base's queries that it removed or rewrote."""

    def is_asked(query: Query) -> bool:
        return query.id in side.suite and side.suite[query.id].fingerprint == query.fingerprint

    lacking = [query for query in suite if not is_asked(query)]
    if not lacking:
        return {}
    if side.recorded:
        return {query.id: side.run[query.id] for query in lacking}
    # A saved run knows a renamed query only by its new id.
    renamed = {query.fingerprint: side.run[query.id] for query in side.suite}
    gone = [query for query in lacking if query.fingerprint not in renamed]
    asked = head.runner.run(gone).results if gone else {}
    return {query.id: asked.get(query.id) or renamed[query.fingerprint] for query in lacking}
