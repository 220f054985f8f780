"""Outside git, the lock on disk is all that is known of the base."""

from __future__ import annotations

from dataclasses import replace

from rbot.project.measurement import anchors_of, side_of
from rbot.project.snapshot import lock_path
from rbot.project.versions import Project
from rbot.review.base_lock import recorded_side
from rbot.review.baseline import Baseline, NoBaselineError
from rbot_analyzers.anchors.labels import Anchors
from rbot_analyzers.scoring.sides import Side
from rbot_analyzers.scoring.suite_edits import SuiteEdits
from rbot_retrieval.lock import Lock
from rbot_retrieval.lock.text import read_lock
from rbot_retrieval.model.suite import Suite


def baseline_on_disk(head: Project) -> tuple[Baseline, SuiteEdits]:
    """The lock's results for the queries that the suite still has, and what else it names."""
    if not lock_path(head).is_file():
        raise NoBaselineError(
            "This folder is not in git and has no lock, so there is nothing to compare with.",
            fix="Run `rbot snapshot` before you change anything.",
        )
    lock = read_lock(lock_path(head), head.file.lock_name)
    anchors = anchors_of(head, lock=lock)
    lock = _after_repairs(lock, head.suite, anchors)
    known = [query for query in head.suite if query.id in lock.queries]
    kept = [query for query in known if query.fingerprint == lock.queries[query.id].fingerprint]
    same_corpus = head.corpus is not None and lock.inputs.corpus == head.fingerprints.corpus
    if same_corpus and all(entry.located for entry in lock.queries.values()):
        side = side_of(head, lock.run(), anchors, Suite(kept))
    else:
        # Without the old text, only the labels that the lock recorded can be scored.
        suite = Suite(
            replace(q, labels=tuple(x for x in q.labels if x.key in lock.queries[q.id].labels))
            for q in kept
        )
        side = recorded_side(lock, Side(suite, lock.run(), min_grade=head.config.min_grade))
    return Baseline(side, "lock"), edits_since(lock, head.suite)


def _after_repairs(lock: Lock, suite: Suite, anchors: Anchors) -> Lock:
    """The lock with each label that `labels fix` has repaired under its new key."""
    if (recorded := anchors.recorded) is None:
        return lock
    queries = dict(lock.queries)
    for query in suite:
        if (entry := queries.get(query.id)) is not None:
            keys = {label.key for label in query.labels}
            labels = {
                key
                if key in keys
                else recorded.repaired_key(query, key, lambda old: anchors.of(old).doc): label
                for key, label in entry.labels.items()
            }
            queries[query.id] = replace(entry, labels=labels)
    return replace(lock, queries=queries)


def edits_since(lock: Lock, suite: Suite) -> SuiteEdits:
    """What the lock can tell of a suite whose earlier version is not at hand."""
    hashes = {query: entry.fingerprint for query, entry in lock.queries.items()}
    kept = {query.id for query in suite if hashes.get(query.id) == query.fingerprint}
    lost = [
        (query, key)
        for query in sorted(kept)
        for key, label in lock.queries[query].labels.items()
        if not label.evidence.orphaned
        and (key, label.evidence.grade) not in {(x.key, x.grade) for x in suite[query].labels}
    ]
    return SuiteEdits(
        added=tuple(query.id for query in suite if query.id not in lock.queries),
        removed=tuple(query for query in sorted(lock.queries) if query not in suite),
        rewritten=tuple(q.id for q in suite if q.id in lock.queries and q.id not in kept),
        labels_changed=tuple(dict.fromkeys(query for query, _ in lost)),
        changed_labels=tuple(f"{query}:{key}" for query, key in lost),
    )
