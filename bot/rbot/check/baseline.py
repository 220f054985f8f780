"""Retrieving the head's results and the base's, by the steps that `plan` chooses."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from math import ceil
from typing import Literal, NamedTuple

from rbot.check.base import Base
from rbot.check.base_lock import BaseLock
from rbot.check.changes import (
    borrowed_files,
    changed_files,
    changed_submodules,
    is_touched,
    keeps_pipeline,
    why_not_rerun,
)
from rbot.check.plan import Facts, Plan, plan
from rbot.project import Project
from rbot.ties import settled
from rbot_analyzers.comparison import Comparison
from rbot_analyzers.diff import Differ
from rbot_analyzers.drift.anchors import Anchors
from rbot_analyzers.gates import retrieval_gates
from rbot_analyzers.report.gates import Gate
from rbot_analyzers.scoring.sides import Side
from rbot_analyzers.suite_edits import SuiteEdits
from rbot_analyzers.wording import clip, count, some
from rbot_retrieval.errors import RbotError, refuse_full_disk
from rbot_retrieval.queries import Query, Suite
from rbot_retrieval.runs import Result, Run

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


class Sides(NamedTuple):
    comparison: Comparison
    baseline: Baseline | None
    missing: NoBaselineError | None = None
    not_run: str | None = None
    """Why the base's lock stands for the head's results too."""


class _BrokenRerunError(Exception):
    """What follows "The base", and the error behind it."""

    def __init__(self, problem: str, detail: str | None = None) -> None:
        self.problem, self.detail = problem, detail


def retrieve(
    base: Base, lock: BaseLock, anchors: Anchors, edits: SuiteEdits, *, reuse: bool
) -> Sides:
    """Both sides' results. Without `reuse` the head runs even if no input changed."""
    head, old, locked = base.head, base.project, lock.side
    facts = Facts(lock.state, covers_head=reuse and lock.covers_head(), store=old.asks_a_store)
    if (chosen := plan(facts)).step == "skip" and locked and lock.lock:
        side = replace(head.side(locked.run, anchors), recorded=lock.lock.queries)
        same = Comparison(locked, side, old.config.min_grade, edits, carried(head, side, old.suite))
        return Sides(same, Baseline(locked, "lock"), not_run=chosen.reason)

    side = head.side(head.run(), anchors)
    if locked is not None:
        side = settled(head, side, locked, same_pipeline=keeps_pipeline(base))
    comparison = Comparison(
        locked, side, old.config.min_grade, edits, carried(head, side, old.suite)
    )
    obstacle = lock.why_only_it_knows or why_not_rerun(base)
    differs = locked is None or _head_differs(base, locked, side)
    # User code that disagrees with its lock may read more than anyone has seen.
    doubtful = old.spec.traits.user_code and lock.state == "valid" and differs
    repeats = not (lock.why_only_it_knows or doubtful) and _head_repeats_base(base, side)
    facts = replace(
        facts,
        can_rerun=repeats or obstacle is None,
        touched=is_touched(base),
        head="differs" if differs else "same",
    )
    rerun, broken, detail = None, None, None
    if plan(facts).step == "run base":
        try:
            run = _repeat(base, side) if repeats else _rerun(base)
        except _BrokenRerunError as error:
            facts, broken, detail = replace(facts, rerun="broken"), error.problem, error.detail
        else:
            rerun = old.side(run, locked.anchors if locked and lock.whole_corpus else None)
            rerun = settled(old, rerun, locked, same_pipeline=True) if locked else rerun
            facts = replace(
                facts, rerun="same" if locked and not _differ(locked, rerun) else "differs"
            )
    failures = _failures(comparison, base) if facts.rerun == "differs" and locked else []
    chosen = plan(replace(facts, head="fails") if failures else facts)

    if chosen.step == "give up":
        why = broken or f"cannot be rerun: {obstacle}"
        problem = f"The base {lock.problem}, and {why}."
        missing = NoBaselineError(problem, fix=_SNAPSHOT, detail=detail)
        return Sides(replace(comparison, base=None, carried={}), None, missing)
    if rerun is None or (chosen.step == "use lock" and facts.rerun == "differs"):
        assert locked is not None, "the plan uses only a lock that is there"
        warnings = [chosen.reason, broken and f"The base {broken}. Its lock stands in."]
        said = tuple(filter(None, warnings))
        return Sides(comparison, Baseline(locked, "lock", warnings=said, error=detail))
    side = settled(head, side, rerun, same_pipeline=keeps_pipeline(base))
    baseline = _from_rerun(base, lock, rerun, chosen, failures)
    return Sides(replace(comparison, base=rerun, head=side), baseline)


def _from_rerun(
    base: Base, lock: BaseLock, rerun: Side, chosen: Plan, failures: list[Gate]
) -> Baseline:
    vouched = lock.written is not None and (lock.whole_corpus or lock.lock is not None)
    return Baseline(
        rerun,
        "lock" if chosen.step == "use lock" else "run",
        chosen.reason.format(problem=lock.problem) or None,
        lock.side if base.project.asks_a_store else None,
        ran=True,
        warnings=(_BORROWED,) if base.borrowed_documents and not vouched else (),
        gates=() if chosen.verdict == "pass" else (_disagreement(chosen, failures[0]),),
    )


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
    gates = retrieval_gates(against_lock, base.project.policy)
    return [gate for gate in gates if gate.verdict == "fail" and gate.acceptable]


def _head_differs(base: Base, locked: Side, head: Side) -> bool:
    """A suite that needs shards is too large to rerun, unless a sample shows its lock to be off."""
    project = base.project
    if not base.head.answered or why_not_rerun(base):
        return _differ(locked, head)
    if not (moved := list(_moved(locked, head))):
        return False
    sample = Suite(moved[:: ceil(len(moved) / _MAX_SAMPLE)])
    try:
        side = project.side(project.run(sample.queries), locked.anchors, sample)
    except RbotError:
        return True
    return _differ(locked, settled(project, side, locked, same_pipeline=True))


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
        or changed_submodules(base, project.inputs)
        or any(result.error for result in head.run.results.values())
        or (project.asks_a_store and not project.spec.traits.replayable)
    )


def _repeat(base: Base, head: Side) -> Run:
    suite = base.project.suite
    more = carried(base.head, head, suite)
    return Run(head.run.k, {query.id: more.get(query.id) or head.run[query.id] for query in suite})


def _rerun(base: Base) -> Run:
    project = base.project
    try:
        run = project.run()
    except RbotError as error:
        refuse_full_disk(str(error))
        raise _BrokenRerunError("does not run", str(error)) from None
    errors = [result.error for result in run.results.values() if result.error]
    if run.failed_build is not None:
        raise _BrokenRerunError("does not build", f"{errors[0]}\n{run.failed_build}")
    if len(errors) > project.config.gates.max_error_rate * len(run.results):
        refuse_full_disk(errors[0])
        problem = f"fails on {count(len(errors), 'query')} when it is rerun"
        raise _BrokenRerunError(problem, clip(errors[0], 600))
    if any(result.unknown_ids for result in run.results.values()):
        raise _BrokenRerunError("returns unknown ids when it is rerun")
    if heads := sorted(project.reads.escaped & base.changed):
        raise _BrokenRerunError(f"reads this change's {some(heads)}, by an absolute path")
    return run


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
    asked = head.run(gone).results if gone else {}
    return {query.id: asked.get(query.id) or renamed[query.fingerprint] for query in lacking}
