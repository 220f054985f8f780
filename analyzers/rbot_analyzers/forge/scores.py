"""From the stress sets and a run of them to findings."""

from __future__ import annotations

from collections.abc import Sequence
from math import sqrt
from statistics import NormalDist, fmean
from typing import NamedTuple

import numpy as np

from rbot_analyzers.forge.sets import StressSet
from rbot_analyzers.report.base import Interval, Location
from rbot_analyzers.report.forge import (
    Example,
    ForgeReport,
    ForgeScan,
    ShapeResult,
    ShapeSet,
    Skipped,
)
from rbot_analyzers.scoring.metrics import Metric
from rbot_analyzers.scoring.scores import Assessment
from rbot_analyzers.scoring.sides import Side
from rbot_analyzers.statistics import ALPHA, NEGLIGIBLE, Values, drop_p_value, holm, interval
from rbot_retrieval.model.runs import Hit
from rbot_retrieval.model.suite import Query
from rbot_retrieval.system.errors import RbotError

_EXAMPLES = 5
_FAILING_EXAMPLES = 100
_MIN_TESTED = 5
"""With fewer queries than this, an unpaired shape is not tested against the suite."""


class _Outcome(NamedTuple):
    assessment: Assessment
    score: float
    original: Query | None
    original_score: float | None
    missed: int | None
    """The position of the first positive label that was not found."""
    confused: bool

    @property
    def id(self) -> str:
        return self.assessment.query.id

    @property
    def loss(self) -> float:
        return (1.0 if self.original_score is None else self.original_score) - self.score

    @property
    def failing(self) -> bool:
        if self.original is not None:
            return self.loss > NEGLIGIBLE
        return self.missed is not None or self.confused


def scan(sets: Sequence[StressSet], seed: int) -> ForgeScan:
    """What was built, with a few queries of each shape."""
    shapes = tuple(
        _summary(each).model_copy(
            update={"examples": tuple(_unscored(query) for query in each.queries[:_EXAMPLES])}
        )
        for each in sets
        if each.queries
    )
    return ForgeScan(seed=seed, shapes=shapes, skipped=_skipped(sets))


def score(
    sets: Sequence[StressSet],
    forged: Side,
    team: Side,
    metric: Metric,
    *,
    seed: int,
    previous: ForgeReport | None = None,
) -> ForgeReport:
    """Hold a run of the sets against a run of the team's own queries, and the last report."""
    values, own = _values(forged, metric), _values(team, metric)
    real = np.array([value for query, value in own.items() if not is_forged(team.suite[query])])
    previous = previous if previous and previous.metric == str(metric) else None
    before = {shape.shape: shape for shape in previous.shapes} if previous else {}
    results = []
    for each in (each for each in sets if each.queries):
        outcomes = []
        for query in each.queries:
            assessment = forged.assessments[query.id].without_orphans()
            original = team.suite.get(query.origin.get("original", ""))
            scores = values[query.id], original, None if original is None else own[original.id]
            outcomes.append(_Outcome(assessment, *scores, *_faults(assessment, forged.min_grade)))
        results.append(_result(each, outcomes, real, before.get(each.shape.name), forged))
    everything = np.array(list(values.values()))
    return ForgeReport(
        seed=seed,
        metric=str(metric),
        queries=len(values),
        score=float(everything.mean()) if values else None,
        ci=interval(everything) if values else None,
        real_queries=len(real),
        real_score=float(real.mean()) if len(real) else None,
        compared=previous is not None,
        shapes=_ranked(results),
        skipped=_skipped(sets),
    )


def is_forged(query: Query) -> bool:
    return query.origin.get("kind") == "forge"


def _values(side: Side, metric: Metric) -> dict[str, float]:
    scores = side.scores(metric)
    if scores is None and side.scorer.scored:
        raise RbotError(
            f"{metric} cannot be measured, because the hits have no text.",
            fix="Set `forge.metric` to a metric over ranks, such as `recall@10`.",
        )
    return {} if scores is None else scores.by_query()


def _faults(assessment: Assessment, min_grade: float) -> tuple[int | None, bool]:
    """The first answer that was missed, and whether a distractor came before every answer."""
    ranks = [found.rank if (found := label.found) else np.inf for label in assessment.evidence]
    answers = [at for at, label in enumerate(assessment.evidence) if label.grade >= min_grade]
    wrong = [ranks[at] for at, label in enumerate(assessment.evidence) if label.grade <= 0]
    confused = min(wrong, default=np.inf) < min(ranks[at] for at in answers)
    return next((at for at in answers if ranks[at] == np.inf), None), confused


def _result(
    built: StressSet, outcomes: list[_Outcome], real: Values, before: ShapeResult | None, side: Side
) -> ShapeResult:
    values = np.array([outcome.score for outcome in outcomes])
    baseline = delta_ci = p = None
    if built.source == "queries":
        deltas = -np.array([outcome.loss for outcome in outcomes])
        baseline, delta_ci = float((values - deltas).mean()), interval(deltas)
        p = drop_p_value(deltas)
    elif len(real):
        baseline = float(real.mean())
        if min(len(values), len(real)) >= _MIN_TESTED:
            delta_ci, p = _against(values, real)
    failing = {outcome.id for outcome in outcomes if outcome.failing}
    failed = set(before.failing) if before else set()
    new = failing & (before.scores.keys() - failed) if before else set()
    worst = sorted(outcomes, key=lambda o: (o.id not in new, -o.loss, o.id))
    distracted = built.source != "queries" and any(
        label.grade <= 0 for query in built.queries for label in query.labels
    )
    scores = {outcome.id: round(outcome.score, 4) for outcome in outcomes}
    return ShapeResult(
        **_summary(built).model_dump(exclude={"examples"}),
        examples=tuple(
            _example(o, side, o.id in new)
            for o in [o for o in worst if o.failing][:_FAILING_EXAMPLES]
        ),
        score=float(values.mean()),
        ci=interval(values),
        baseline=baseline,
        delta=None if baseline is None else float(values.mean()) - baseline,
        delta_ci=delta_ci,
        p=p,
        confused=sum(outcome.confused for outcome in outcomes) if distracted else None,
        errors=sum(outcome.assessment.result.error is not None for outcome in outcomes),
        scores=dict(sorted(scores.items())),
        failing=tuple(sorted(failing)),
        newly_failing=tuple(sorted(new)),
        fixed=tuple(sorted((failed & scores.keys()) - failing)),
    )


def _against(values: Values, others: Values) -> tuple[Interval, float]:
    """The interval of a difference between unpaired means, and the p-value of a drop.

    The spread is the larger of the pooled one and the samples' own, so that neither a handful of
    equal scores nor a large suite of easy queries makes a few misses look certain.
    """
    delta = float(values.mean() - others.mean())
    pooled = np.concatenate([values, others]).var() * (1 / len(values) + 1 / len(others))
    spread = sqrt(max(pooled, values.var() / len(values) + others.var() / len(others)))
    if spread < NEGLIGIBLE:
        return (delta, delta), 1.0
    reach = spread * NormalDist().inv_cdf(1 - ALPHA / 2)
    ends = max(delta - reach, -float(others.max())), min(delta + reach, 1 - float(others.min()))
    return ends, NormalDist(0, spread).cdf(delta)


def _ranked(results: list[ShapeResult]) -> tuple[ShapeResult, ...]:
    tested = {result.shape: result.p for result in results if result.p is not None}
    corrected = dict(zip(tested, holm(list(tested.values())), strict=True))
    marked = [
        result.model_copy(update={"p": p, "weak": p <= ALPHA})
        if (p := corrected.get(result.shape)) is not None
        else result
        for result in results
    ]
    return tuple(sorted(marked, key=lambda r: (not r.weak, r.delta or 0.0, r.score, r.shape)))


def _example(outcome: _Outcome, side: Side, new: bool) -> Example:
    query, result, _, anchors, evidence = outcome.assessment
    best = max(range(len(evidence)), key=lambda at: evidence[at].grade)
    anchor = anchors[best if outcome.missed is None else outcome.missed]
    answered = any(touch.rank == 1 for e in evidence if e.grade > 0 for touch in e.touches)
    return Example(
        id=query.id,
        text=query.text,
        original=outcome.original.text if outcome.original else None,
        doc=anchor.doc,
        quote=anchor.text,
        location=Location.of(side.anchors.place(anchor)),
        score=outcome.score,
        original_score=outcome.original_score,
        found_instead=_where(result.hits[0], side) if result.hits and not answered else None,
        confused=outcome.confused,
        new=new,
    )


def _where(hit: Hit, side: Side) -> str:
    return str((hit.start is not None and side.place(hit)) or hit.name)


def _unscored(query: Query) -> Example:
    label = max(query.labels, key=lambda label: label.grade)
    return Example(id=query.id, text=query.text, doc=label.doc, quote=label.quote)


def _summary(built: StressSet) -> ShapeSet:
    shares = [query.origin["giveaway"] for query in built.queries if "giveaway" in query.origin]
    return ShapeSet(
        shape=built.shape.name,
        title=built.shape.title,
        description=built.shape.description,
        source=built.source,
        queries=len(built.queries),
        dropped=dict(sorted(built.dropped.items())),
        giveaway=round(fmean(shares), 2) if shares else None,
    )


def _skipped(sets: Sequence[StressSet]) -> tuple[Skipped, ...]:
    return tuple(
        Skipped(shape=each.shape.name, title=each.shape.title, reason=each.why_empty)
        for each in sets
        if not each.queries
    )
