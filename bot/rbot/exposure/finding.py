"""The check's section on exposure."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from rbot.exposure.sides import answers_new_queries, sides_of
from rbot.review.reviews import Finding, Review
from rbot_analyzers.exposure.audit import LISTED, audit
from rbot_analyzers.exposure.gates import exposure_gates
from rbot_analyzers.report.exposure import ExposureSection
from rbot_analyzers.report.gates import Gate
from rbot_retrieval.model.suite import Query
from rbot_retrieval.system import globs
from rbot_retrieval.system.errors import RbotError


def exposure_finding(review: Review) -> Finding[ExposureSection]:
    options = review.options
    with_map = options.page or (options.details is None and not review.skipped)
    sides, notes = sides_of(review, _workload(review))
    section, why = None, None
    if not sides.has_corpus:
        why = "Exposure is a share of the corpus, and the config has none."
    elif not sides.head.queries:
        why = "No query was answered."
    else:
        section = audit(sides, with_map=with_map)
        added = {"notes": (*section.notes, *notes), **_changed_text(review)}
        section = section.model_copy(update=added)
    gates = *exposure_gates(sides, section, review.policy), *_workload_removed(review)
    return Finding(section, gates, why, is_news=section is not None and section.has_advice)


def _workload_removed(review: Review) -> Iterator[Gate]:
    if review.base and review.base.project.config.workload and not review.head.config.workload:
        yield Gate(
            rule="workload",
            verdict="fail",
            reason="`workload` is removed, which leaves the exposure gates fewer queries.",
            title="This change removes the workload",
            fix="If that is intended, accept it. If not, restore `workload`.",
        )


def _workload(review: Review) -> list[Query]:
    """The base's where it has one, since a change may not choose what it is graded on."""
    head, base = review.head, review.base
    old = head.config if base is None else base.project.config
    if head.config.workload is None and old.workload is None:
        return []
    from rbot.exposure.workload import configured_workload

    own = configured_workload(head)
    if base is None or old.workload is None:
        return own
    same = (old.workload, old.exposure) == (head.config.workload, head.config.exposure)
    if not same or any(globs.matches(path, [old.workload]) for path in base.changed):
        # A change must be able to mend a workload that the base cannot read.
        with suppress(RbotError):
            return configured_workload(base.project)
    return own


def _changed_text(review: Review) -> dict[str, Any]:
    """The section's fields on the text that the change adds or edits."""
    head, base = review.head, review.comparison.base
    if base is None or head.corpus is None or base.corpus is head.corpus:
        return {}
    from rbot_analyzers.exposure.changes import changed_text, edited_passages, find_edits
    from rbot_analyzers.exposure.self_query import self_query

    edits, limit = find_edits(base, head.corpus), head.config.exposure.max_self_queries
    targets = edited_passages(edits, head.chunks()) if limit and answers_new_queries(head) else []
    return {
        "changed_text": changed_text(edits, review.comparison, LISTED),
        "self_query": self_query(
            head.chunks(), head.runner.run, targets, limit=limit, listed=LISTED
        )
        if targets
        else None,
    }
