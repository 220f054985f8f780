"""Missing evidence fails: crashes, ids that match nothing, and nothing to score.

No acceptance lifts these, since a run that is broken says nothing about the change.
"""

from __future__ import annotations

from collections import Counter
from itertools import islice

from rbot_analyzers.comparison import Comparison
from rbot_analyzers.gates.policy import Policy
from rbot_analyzers.report.gates import Gate
from rbot_analyzers.statistics import NEGLIGIBLE
from rbot_analyzers.wording import clip, count, some

_MAX_ERROR = 600


def evidence_gates(comparison: Comparison, policy: Policy) -> list[Gate]:
    if (output := comparison.head.run.failed_build) is not None:
        return [_failed_build(comparison, output)]
    errors = _errors(comparison, policy.settings.max_error_rate)
    unknown = _unknown_ids(comparison)
    if unknown is None and errors.verdict == "pass":
        unknown = _nothing_scored(comparison)
    return [errors] if unknown is None else [errors, unknown]


def _failed_build(comparison: Comparison, output: str) -> Gate:
    return Gate(
        rule="errors",
        verdict="fail",
        reason=next(result.error or "" for _, result in comparison.results),
        title="The index could not be built",
        fix="Make the command work in a fresh clone. `rbot doctor` names what is missing there.",
        detail=output or None,
        acceptable=False,
    )


def _errors(comparison: Comparison, allowed: float) -> Gate:
    failed = [(query, result.error) for query, result in comparison.results if result.error]
    if not failed:
        return Gate(rule="errors", verdict="pass", reason="Every query ran.")
    ids = tuple(dict.fromkeys(query for query, _ in failed))
    share = len(failed) / len(comparison.results)
    told = f"{len(failed):,} of {count(len(comparison.results), 'query')}"
    reason = f"{told} failed and scored 0: {some(ids)}."
    detail = clip(Counter(error for _, error in failed).most_common(1)[0][0], _MAX_ERROR)
    if share <= allowed + NEGLIGIBLE:
        reason = f"{reason} `max_error_rate` allows that."
        return Gate(rule="errors", verdict="pass", reason=reason, detail=detail)
    # A query may go together with the feature that answered it.
    head = comparison.head
    only_removed = not any(head.run[query.id].error for query in head.suite)
    return Gate(
        rule="errors",
        verdict="fail",
        reason=reason,
        title=f"The retriever failed on {told}",
        fix="Only the base asks these. Fix the error, or accept it with the edits to the suite."
        if only_removed
        else "Fix the error. For a flaky service, set `gates.max_error_rate`.",
        detail=detail,
        size=share,
        ids=ids,
        acceptable=only_removed,
    )


def _unknown_ids(comparison: Comparison) -> Gate | None:
    unknown = list(dict.fromkeys(i for _, result in comparison.results for i in result.unknown_ids))
    if not unknown:
        return None
    known = [document.id for document in islice(comparison.head.corpus or (), 3)]
    return Gate(
        rule="unknown-ids",
        verdict="fail",
        reason=f"The retriever returned {some(unknown)}, which the corpus does not have. "
        f"Its ids look like {some(known)}.",
        title=f"{count(len(unknown), 'returned id')} cannot be found in the corpus",
        fix="Return the corpus's ids, or each hit's `doc` and `text`.",
        size=len(unknown),
        acceptable=False,
    )


def _nothing_scored(comparison: Comparison) -> Gate | None:
    head = comparison.head
    returned = [hit.name for _, result in comparison.results for hit in result.hits[:1]]
    labels = [
        (label, evidence)
        for assessment in head.assessments.values()
        for label, evidence in zip(assessment.labels, assessment.evidence, strict=True)
    ]
    named = list(dict.fromkeys(label.doc or label.chunk_id or "a quote" for label, _ in labels))
    title = "Nothing could be scored"
    if not returned:
        reason = "No query returned any hit."
        fix = "Check that the retriever's index is built, and that it returns its hits."
    elif not labels:
        return None
    elif all(evidence.orphaned for _, evidence in labels):
        known = [document.id for document in islice(head.corpus or (), 3)]
        reason = f"No label is in the corpus. They name {some(named)}; it has {some(known)}."
        fix = "Make the labels' ids match the corpus's. `rbot labels check` lists them."
    elif not comparison.scorer.scored:
        reason = f"No label has a grade of {comparison.min_grade:g} or more."
        fix = "Lower `min_grade`, or add positive labels."
    elif not any(evidence.touches for _, evidence in labels):
        reason = (
            f"No hit matches any label. The retriever returned "
            f"{some(list(dict.fromkeys(returned)))}; the labels name {some(named)}."
        )
        fix = "Use the same ids on both sides. To match quotes, return each hit's `text`."
        if _is_located(comparison):
            title = "No query finds its answer"
            fix = "See why with `rbot explain QUERY`."
    else:
        return None
    return Gate(
        rule="scored",
        verdict="fail",
        reason=reason,
        title=title,
        fix=fix,
        acceptable=False,
    )


def _is_located(comparison: Comparison) -> bool:
    """Whether every hit has its place in the corpus, so that ids cannot be the trouble."""
    hits = (hit for _, result in comparison.results for hit in result.hits)
    return comparison.head.corpus is not None and all(hit.start is not None for hit in hits)
