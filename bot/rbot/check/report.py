"""From a review to its report."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

from rbot.attribution.finding import attribution_finding
from rbot.check.sections import SECTIONS
from rbot.diagnosis.finding import diagnose
from rbot.review.changes import input_changes
from rbot.review.privacy import text_policy, with_text
from rbot.review.reviews import Review, SectionSpec, judge
from rbot.version import __version__
from rbot_analyzers.report import Report
from rbot_analyzers.report.base import worst
from rbot_analyzers.report.change import Version
from rbot_analyzers.report.gates import worst_first
from rbot_analyzers.scoring.sides import Side
from rbot_analyzers.summaries.metrics import context_change, metric_changes, strata, unmeasured
from rbot_analyzers.summaries.queries import query_reports, suite_summary


def build_report(review: Review, sections: Sequence[SectionSpec] = SECTIONS) -> Report:
    head, comparison, options = review.head, review.comparison, review.options
    judgement = judge(review, sections)
    findings = {spec.name: each for spec, each in judgement.findings.items()}
    gates = judgement.gates
    is_news = any(gate.verdict != "pass" or gate.accepted_by for gate in gates)
    is_news |= any(finding.is_news for finding in findings.values())

    # These two explain the verdict, and have no part in it.
    findings["pipeline"], misses = diagnose(review)
    if options.explain:
        findings["attribution"] = attribution_finding(review, judgement)

    limit = head.config.report.max_queries
    queries, passages = query_reports(
        comparison, review.metrics, review.lead, min(limit, options.details or limit), misses
    )
    fields: dict[str, Any] = {key: each.section for key, each in findings.items() if each.section}
    report = Report(
        verdict=worst(gate.verdict for gate in gates),
        strict=options.strict or review.policy.settings.strict,
        rbot=__version__,
        project=head.info,
        base=_base_version(review),
        head=_head_version(review),
        changed=is_news or comparison.base is None or comparison.moved or comparison.edits.any,
        metric=str(review.lead),
        metrics=metric_changes(comparison, review.metrics, review.policy),
        context=context_change(comparison),
        strata=strata(comparison, review.metrics),
        gates=worst_first(gates),
        acceptances=review.acceptances,
        changes=input_changes(review.base) if review.base else None,
        suite=suite_summary(comparison, comparison.edits, queries),
        diff=comparison.diff,
        not_measured=unmeasured(comparison, review.metrics)
        | {key: each.not_measured for key, each in findings.items() if each.not_measured},
        warnings=(*head.warnings, *(review.baseline.warnings if review.baseline else ())),
        queries=queries,
        passages=passages,
        **fields,
    )
    return with_text(report, text_policy(head, review.base, published=options.published))


def _base_version(review: Review) -> Version | None:
    if (baseline := review.baseline) is None:
        return None
    version = _version(baseline.side, review.commit, baseline.source, baseline.note)
    return version.model_copy(update={"error": baseline.error})


def _head_version(review: Review) -> Version:
    commit = review.head.tree.commit
    source: Literal["lock", "run"] = "lock" if review.skipped else "run"
    return _version(review.comparison.head, commit, source, review.skipped)


def _version(
    side: Side, commit: str | None, source: Literal["lock", "run"], note: str | None
) -> Version:
    documents = None if side.corpus is None else len(side.corpus)
    return Version(commit=commit, source=source, note=note, k=side.run.k, documents=documents)
