"""Each query's outcome, the worst first."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from pydantic import Field

from rbot_analyzers.report.base import Location, Model
from rbot_analyzers.report.metrics import MetricChange, Stratum
from rbot_analyzers.report.misses import Misses, main_cause
from rbot_analyzers.report.queries import Fate, Movement, Outcome, QueryReport, SuiteSummary
from rbot_analyzers.scoring.comparison import Comparison
from rbot_analyzers.scoring.metrics import Metric
from rbot_analyzers.scoring.scores import Assessment, Scores
from rbot_analyzers.scoring.suite_edits import SuiteEdits
from rbot_analyzers.statistics import NEGLIGIBLE
from rbot_analyzers.summaries.answers import answer_change
from rbot_analyzers.summaries.details import Details
from rbot_analyzers.summaries.metrics import metric_changes, strata, unmeasured
from rbot_retrieval.model.suite import labels_fingerprint

_ORDER: tuple[Outcome, ...] = ("error", "worse", "better", "changed", "new", "same")
_FATES: tuple[Fate | None, ...] = ("failed", "lost", "lower", "removed", "gained", "higher", None)
_DIGITS = 6
Values = dict[str, float]


class _Row(NamedTuple):
    old: Assessment | None
    new: Assessment
    base: Values | None
    head: Values
    movement: Movement | None

    def deltas(self, names: Sequence[str]) -> list[float]:
        base = self.base or {}
        return [self.head[name] - base[name] for name in names if name in base]

    def outcome(self, names: Sequence[str]) -> Outcome:
        """By the first of the metrics that moved."""
        if self.new.result.error is not None:
            return "error"
        if self.old is None:
            return "new"
        if moved := [delta for delta in self.deltas(names) if abs(delta) > NEGLIGIBLE]:
            return "worse" if moved[0] < 0 else "better"
        return "changed" if self.movement and self.movement.changed else "same"


def query_reports(
    comparison: Comparison,
    metrics: Sequence[Metric],
    lead: Metric,
    detailed: int,
    misses: Misses | None = None,
) -> tuple[tuple[QueryReport, ...], dict[str, str]]:
    """Every query, of which the first `detailed` keep their hits; and the text of those hits."""
    names = [str(metric) for metric in dict.fromkeys([lead, *metrics])]

    rows = _rows(comparison, metrics)
    answers = {
        row.new.query.id: answer_change(comparison, row.new.query.id, row.outcome(names))
        for row in rows
    }

    def position(row: _Row) -> tuple[object, ...]:
        outcome, query = row.outcome(names), row.new.query.id
        fate = answer.fate if (answer := answers[query]) else None
        sizes = [delta if outcome != "better" else -delta for delta in row.deltas(names)]
        kept = 1.0 if row.movement is None else row.movement.text_kept
        value = row.head.get(names[0], 2.0)
        return _FATES.index(fate), _ORDER.index(outcome), sizes, kept, value, query

    details = Details(comparison)
    reports = []
    for place, row in enumerate(sorted(rows, key=position)):
        query, result = row.new.query, row.new.result
        written = comparison.head.suite.get(query.id)
        missed = (misses or {}).get(query.id, ())
        reports.append(
            QueryReport(
                id=query.id,
                text=query.text,
                stratum=query.stratum,
                origin=None if "kind" not in query.origin else str(query.origin["kind"]),
                fingerprint=query.fingerprint,
                labels_fingerprint=labels_fingerprint(row.new.labels),
                location=Location.of(written.source)
                if written
                else Location.of(query.source, "base"),
                outcome=row.outcome(names),
                answer=answers[query.id],
                base=row.base and _rounded(row.base),
                head=_rounded(row.head),
                movement=row.movement,
                error=result.error,
                tied=result.tied,
                cause=main_cause(missed),
                misses=missed,
                detail=details.of(row.old, row.new, missed) if place < detailed else None,
            )
        )
    return tuple(reports), details.passages


def _rows(comparison: Comparison, metrics: Sequence[Metric]) -> list[_Row]:
    pairs = {str(metric): comparison.paired(metric) for metric in metrics}
    base = by_query({name: paired.base for name, paired in pairs.items() if paired})
    head = by_query({name: paired.head for name, paired in pairs.items() if paired})
    whole = by_query({str(metric): comparison.head.scores(metric) for metric in metrics})
    compared = [
        _Row(
            old, new, base.get(id_), head.get(id_) or whole.get(id_, {}), comparison.movements[id_]
        )
        for id_, (old, new) in comparison.pairs.items()
    ]
    return compared + [
        _Row(None, new, None, whole.get(id_, {}), None)
        for id_, new in comparison.head.assessments.items()
        if id_ not in comparison.pairs
    ]


def by_query(scores: Mapping[str, Scores | None]) -> dict[str, Values]:
    values: dict[str, Values] = {}
    for name, each in scores.items():
        if each is not None:
            for query, value in each.by_query().items():
                values.setdefault(query, {})[name] = value
    return values


def _rounded(values: Values) -> Values:
    return {name: round(value, _DIGITS) for name, value in values.items()}


def suite_summary(
    comparison: Comparison, edits: SuiteEdits, queries: Sequence[QueryReport]
) -> SuiteSummary:
    outcomes = [query.outcome for query in queries]
    scored, suite = len(comparison.head.scorer.scored), comparison.head.suite
    # A query whose answer this change removed has no label left, and still counts as a loss.
    counted = {each.query.id for each in comparison.head.scorer.scored}
    counted.update(query.id for query in queries if query.base is not None)
    return SuiteSummary(
        queries=len(suite),
        compared=sum(query.base is not None for query in queries) if comparison.base else scored,
        unlabelled=sum(query.id not in counted for query in suite),
        errors=outcomes.count("error"),
        worse=outcomes.count("worse"),
        better=outcomes.count("better"),
        answers=Counter(query.answer.fate for query in queries if query.answer),
        added=edits.added,
        removed=edits.removed,
        rewritten=edits.rewritten,
        labels_added=edits.labels_added,
        labels_changed=edits.labels_changed,
        labels_replaced=tuple(edits.replacements),
    )


class Scored(Model):
    schema_version: Literal[1] = Field(default=1, alias="schema")
    metrics: dict[str, MetricChange]
    """As in a report: the value is `head`, and its interval `suite_ci`."""
    strata: dict[str, Stratum]
    unlabelled: int
    queries: dict[str, dict[str, float]]
    """Each metric's value for each query that has a positive label."""
    not_measured: dict[str, str]


def scored(comparison: Comparison, metrics: Sequence[Metric]) -> Scored:
    return Scored(
        metrics=metric_changes(comparison, metrics),
        strata=strata(comparison, metrics),
        unlabelled=len(comparison.head.suite) - len(comparison.head.scorer.scored),
        queries=by_query({str(metric): comparison.head.scores(metric) for metric in metrics}),
        not_measured={k: v for k, v in unmeasured(comparison, metrics).items() if k != "context"},
    )
