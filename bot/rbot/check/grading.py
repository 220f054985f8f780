"""The gates that keep a change from grading itself: on its lock, baseline, suite and policy."""

from __future__ import annotations

from dataclasses import replace

from rbot.project.snapshot import lock_of, lock_path
from rbot.project.versions import Project
from rbot.review.changes import changed_documents
from rbot.review.reviews import Finding, Review
from rbot_analyzers.gates.grading import policy_gate, suite_gate
from rbot_analyzers.gates.quality import quality_gates
from rbot_analyzers.report.base import Location
from rbot_analyzers.report.change import LockInfo, LockState
from rbot_analyzers.report.gates import Gate
from rbot_analyzers.scoring.comparison import Comparison
from rbot_analyzers.scoring.diff import Differ
from rbot_analyzers.scoring.sides import Side
from rbot_analyzers.wording import code
from rbot_retrieval.lock import Lock
from rbot_retrieval.lock.text import NewerLockError, read_lock
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.text.forms import EDITION

_WORDS = {"stale": "is stale", "absent": "does not exist", "unreadable": "cannot be read"}


def lock_finding(review: Review) -> Finding[LockInfo]:
    """With the option `locked`, a lock that is not current fails."""
    head, name = review.head, review.head.file.lock_name
    lock, state = lock_state(head, review.comparison.head)
    info = LockInfo(
        path=name, state=state, in_change=_is_in_change(review), needed=_is_needed(head)
    )
    if lock is not None and state == "stale" and _understates(lock, review):
        reason = f"{code(name)} matches the inputs, but records worse results than they give."
        return Finding(info, (_failure(head, reason, "The lock would lower the next baseline"),))
    if not review.options.locked:
        return Finding(info)
    if state == "current":
        return Finding(info, (Gate(rule="lock", verdict="pass", reason="The lock is current."),))
    if lock is not None and _only_predates(lock, review):
        reason = "The lock is from another version of rbot or its readers, and no result moved."
        return Finding(info, (Gate(rule="lock", verdict="pass", reason=reason),))
    words = _WORDS[state]
    return Finding(info, (_failure(head, f"{code(name)} {words}.", f"The lock {words}"),))


def lock_state(project: Project, side: Side) -> tuple[Lock | None, LockState]:
    """The lock on disk, compared with a run of the project."""
    if not lock_path(project).is_file():
        return None, "absent"
    try:
        lock = read_lock(lock_path(project), project.file.lock_name)
    except NewerLockError:
        raise
    except RbotError:
        return None, "unreadable"
    if lock.inputs != project.fingerprints:
        return lock, "stale"
    if project.file.asks_a_store:
        # A store moves between any two runs, and no lock could stay current.
        asked = {query.id: query.fingerprint for query in side.suite}
        same = asked == {query: entry.fingerprint for query, entry in lock.queries.items()}
    else:
        same = lock.records(lock_of(project, side, lock).queries)
    return lock, "current" if same else "stale"


def _only_predates(lock: Lock, review: Review) -> bool:
    """Whether the lock is stale only because an earlier release read the same text otherwise."""
    head, old, new = review.head, review.comparison.base, review.comparison.head
    extractors = () if head.corpus is None else head.corpus.extractors
    upgraded = bool(lock.extractors and extractors) and lock.extractors != extractors
    if not (upgraded or lock.edition < EDITION) or not (review.base and old):
        return False
    # Another version of a reader may give the same files another text.
    same_files = upgraded and review.base.project.fingerprints == head.fingerprints
    if set(lock.inputs.differences(head.fingerprints)) - ({"corpus"} if same_files else set()):
        return False
    if not review.base.changed.isdisjoint((head.file.lock_name, *head.file.suite_files)):
        return False
    return all(
        query.id in lock.queries
        and lock.queries[query.id].fingerprint == query.fingerprint
        and Differ.ranks(old.run[query.id].hits, old) == Differ.ranks(new.run[query.id].hits, new)
        for query in new.suite
    )


def _is_in_change(review: Review) -> bool:
    if (base := review.base) is None:
        return True
    head = review.head
    read = {head.file.lock_name, *((base.lock and base.lock.reads) or ())}
    read.update(head.runner.reads.files if head.spec.traits.user_code else ())
    # A built app opens its documents too.
    files = (read & base.changed).difference(changed_documents(base), head.file.suite_files)
    return bool(files) or not base.project.fingerprints.is_same_pipeline(head.fingerprints)


def _is_needed(project: Project) -> bool:
    """Whether git cannot bring this version back for a later change to be compared with."""
    traits, corpus = project.spec.traits, project.corpus
    inputs = {*project.watched.files, *(corpus.paths if corpus else ())}
    is_tracked = inputs <= (project.tree.known or frozenset())
    return not (traits.replayable and is_tracked) or (traits.store and corpus is not None)


def _understates(lock: Lock, review: Review) -> bool:
    """A lock that this change wrote becomes the baseline, so a poor one would excuse the next."""
    head, side = review.head, review.comparison.head
    if review.base is None or head.file.lock_name not in review.base.changed:
        return False
    asked = all(
        query.id in lock.queries and lock.queries[query.id].fingerprint == query.fingerprint
        for query in side.suite
    )
    if lock.inputs != head.fingerprints or not asked or head.file.asks_a_store:
        return False
    recorded = replace(side, run=lock.run(), recorded=lock.queries)
    gates = quality_gates(Comparison(side, recorded), review.policy)
    return any(gate.verdict == "fail" for gate in gates)


def _failure(head: Project, reason: str, title: str) -> Gate:
    return Gate(
        rule="lock",
        verdict="fail",
        reason=reason,
        title=title,
        fix=f"Run {code(f'rbot snapshot{head.info.option}')} and commit the lock.",
        locations=(Location(path=head.file.lock_name, line=1),) * lock_path(head).is_file(),
        acceptable=False,
    )


def grading_finding(review: Review) -> Finding[None]:
    head, gates = review.head, list(review.baseline.gates if review.baseline else ())
    if review.missing is not None:
        gates.append(
            Gate(
                rule="baseline",
                verdict="fail",
                reason=review.missing.problem,
                title="There is no baseline to compare with",
                fix=review.missing.fix,
                detail=review.missing.detail,
            )
        )
    if review.base is not None or review.baseline is not None:
        gates.append(suite_gate(review.comparison.edits, head.suite, review.policy))
    if review.base is not None:
        gates.append(
            policy_gate(review.policy, head.file.policy, Location.of(head.file.place(("gates",))))
        )
    return Finding(gates=tuple(gates))
