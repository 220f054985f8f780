"""A review's headline, and the short facts below its metrics."""

from __future__ import annotations

from collections.abc import Iterator

from rbot_analyzers.report import Report
from rbot_analyzers.report.metrics import MetricChange
from rbot_analyzers.wording import clip, count, figure
from rbot_reporter.views.gates import deciding_gates
from rbot_reporter.views.labels import news


def lead_change(report: Report) -> MetricChange:
    return report.metrics.get(report.metric or "") or MetricChange()


def was_not_run(report: Report) -> bool:
    """Whether the head was skipped, and the base's lock taken as its results."""
    return report.head is not None and report.head.source == "lock"


def headline(report: Report) -> str:
    """The review in one sentence, in which backticks mark code."""
    if gates := deciding_gates(report):
        return clip(gates[0].title or gates[0].reason, 200)
    if accepted := [gate for gate in report.gates if gate.accepted_by]:
        return f"Accepted: {clip(accepted[0].title or accepted[0].reason, 200)}"
    lead = lead_change(report)
    if report.base is None:
        value = "" if lead.head is None else f": {report.metric} {figure(lead.head)}"
        return f"First review, with no base to compare with{value}"
    if was_not_run(report):
        return "Retrieval was not run" + _suite_news(report)
    if not report.changed:
        return "Retrieval did not change"
    if report.diff is not None and not report.diff.changed and not lead.delta:
        return "Retrieval holds: the same results" + _suite_news(report)
    if report.noise and report.noise.explains_change:
        return "Retrieval holds: results differ only by the retriever's own noise"
    if lead.delta is None:
        diff = report.diff
        return f"Results changed for {count(diff.changed, 'query')}" if diff else "The gates pass"
    values = f"{report.metric} {figure(lead.base)} → {figure(lead.head)}"
    better = lead.ci is not None and lead.ci[0] > 0
    return f"Retrieval got better: {values}" if better else f"Retrieval holds: {values}"


def _suite_news(report: Report) -> str:
    added = report.suite.added
    return f", and {count(len(added), 'new query')}" if added else ""


def facts(report: Report) -> Iterator[str]:
    """Short sentences on the queries, the labels and what the suite can detect."""
    lead, suite, diff = lead_change(report), report.suite, report.diff
    if lead.worse or lead.better:
        yield (
            f"{lead.worse:,} of {count(lead.queries, 'query')} got worse on {report.metric}, "
            f"{lead.better:,} better."
        )
    elif diff is not None and diff.changed:
        yield f"{diff.changed:,} of {count(diff.queries, 'query')} got other results."
    if report.noise and report.noise.explains_change:
        yield "That is within the retriever's own noise."
    if suite.added:
        now = "" if lead.suite is None else f" With them, {report.metric} is {figure(lead.suite)}."
        yield f"{count(len(suite.added), 'new query')} will gate from the next change on.{now}"
    if report.base and report.head and report.base.k != report.head.k:
        yield f"The base returns {count(report.base.k, 'hit')} and this change {report.head.k}."
    unlabelled = suite.unlabelled - (report.labels.unscored if report.labels else 0)
    if unlabelled > 0 and suite.compared:
        yield f"{count(unlabelled, 'query')} without a positive label went unscored."
    elif unlabelled > 0:
        yield "No query has labels, so rbot sees what moved and not whether it is better."
    yield from _label_facts(report)
    if lead.detectable is not None:
        yield f"This suite can detect drops of about {figure(max(lead.detectable, 0.01), 2)}."


def _label_facts(report: Report) -> Iterator[str]:
    if report.labels is None or not (total := report.labels.counts.total):
        return
    holds = "The label holds." if total == 1 else f"All {total:,} labels hold."
    yield from list(news(report.labels)) or [holds]
