"""One figure for how far retrieval can be relied on, from only what was measured."""

from __future__ import annotations

from rbot_analyzers.advisor.trends import Trends
from rbot_analyzers.report import Report
from rbot_analyzers.report.advisor import Reliability, ScorePart
from rbot_analyzers.report.forge import ForgeReport
from rbot_analyzers.report.traces import TrafficReport

FORMULA = "100 × Σ(weight × value) ÷ Σ weight, over the parts that were measured"
_FEWEST_IN_STRATUM = 10
_FEWEST_RUNS = 5


def reliability(
    report: Report, trends: Trends, forge: ForgeReport | None, traffic: TrafficReport | None
) -> Reliability:
    metric, labels, suite = report.metric or "", report.labels, report.suite
    quality = report.metrics[metric].suite if metric in report.metrics else None
    strata = [
        value
        for stratum in report.strata.values()
        if stratum.queries >= _FEWEST_IN_STRATUM and metric in stratum.metrics
        if (value := stratum.metrics[metric].head) is not None
    ]
    no_traces = "There are no production traces."
    rows = (
        ("quality", "Quality", 30, f"{metric} on the suite", quality, "No query can be scored."),
        (
            "stratum",
            "Weakest stratum",
            10,
            f"the lowest {metric} of a stratum",
            min(strata) if len(strata) > 1 else None,
            f"It needs two strata of {_FEWEST_IN_STRATUM} queries.",
        ),
        (
            "stress",
            "Under stress",
            15,
            f"{forge.metric if forge else metric} on Forge's queries",
            forge.score if forge else None,
            "Forge gave no score.",
        ),
        (
            "labels",
            "Label health",
            10,
            "valid labels ÷ labels",
            1 - labels.counts.decayed if labels and labels.counts.total else None,
            "No label could be checked against a corpus.",
        ),
        (
            "answered",
            "Answered",
            10,
            "1 − failed queries ÷ queries",
            1 - suite.errors / suite.queries if suite.queries else None,
            "The suite is empty.",
        ),
        (
            "stability",
            "Stability",
            10,
            f"{metric} ÷ ({metric} + its standing drops)",
            _stability(trends, metric),
            f"It needs a history of {_FEWEST_RUNS} runs.",
        ),
        (
            "production",
            "Production",
            10,
            "1 − traces with a suspected failure ÷ traces",
            1 - traffic.suspected / traffic.traces if traffic and traffic.traces else None,
            no_traces,
        ),
        (
            "likeness",
            "Likeness to traffic",
            5,
            "the share of traffic that resembles a query of the suite",
            traffic.suite.represented if traffic and traffic.suite else None,
            "The traces hold no query text." if traffic and traffic.traces else no_traces,
        ),
    )
    parts = tuple(
        ScorePart(
            key=key,
            title=title,
            weight=weight,
            value=value,
            formula=formula,
            reason=reason if value is None else None,
        )
        for key, title, weight, formula, value, reason in rows
    )
    known = [(part.weight, part.value) for part in parts if part.value is not None]
    total = sum(weight for weight, _ in known)
    return Reliability(
        # The other parts can all be perfect while nothing relevant is retrieved.
        score=None if quality is None else 100 * sum(w * value for w, value in known) / total,
        measured=total / sum(part.weight for part in parts),
        formula=FORMULA,
        parts=parts,
    )


def _stability(trends: Trends, metric: str) -> float | None:
    trend = next((trend for trend in trends.trends if trend.key == metric), None)
    if trend is None or len(trend.values) < _FEWEST_RUNS:
        return None
    lost = sum(
        max(0, s.before - s.after) for s in trends.shifts if s.standing and s.trend == metric
    )
    return trend.values[-1] / (trend.values[-1] + lost) if lost else 1.0
