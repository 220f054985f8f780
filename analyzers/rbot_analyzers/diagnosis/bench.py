"""Pipelines side by side, each against the first, on the same queries and labels."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from rbot_analyzers.diagnosis.bottleneck import best_of, conclusion, weigh
from rbot_analyzers.report.diagnosis import BenchPipeline, BenchReport, Kind, MissRecord
from rbot_analyzers.report.judgements import Faithfulness
from rbot_analyzers.report.metrics import MetricChange
from rbot_analyzers.report.misses import CauseCount, Misses
from rbot_analyzers.scoring.comparison import Comparison
from rbot_analyzers.scoring.metrics import Metric
from rbot_analyzers.scoring.scores import Paired
from rbot_analyzers.scoring.sides import Side
from rbot_analyzers.statistics import ALPHA, NEGLIGIBLE, benjamini_hochberg
from rbot_analyzers.summaries.effects import either_way, latency_of
from rbot_analyzers.summaries.metrics import difference

# Timings this close differ by chance: a share of the longer one, or seconds.
_LIKE_SHARE, _LIKE_SECONDS = 0.25, 0.001
_LIKE_CONTEXT = 0.1
_MAX_RIVALS = 100


def frontier(
    pipelines: Sequence[BenchPipeline], metric: str, p_value: Callable[[str, str], float]
) -> tuple[str, ...]:
    """The names on the Pareto frontier, the best first, without pipelines that had errors.

    `p_value` is that of the difference in the metric between two named pipelines.
    """
    quality = {p.name: p.metrics[metric].head or 0 for p in pipelines if metric in p.metrics}
    fit = [p for p in pipelines if p.name in quality and not p.errors]
    # Each rival is another chance to be beaten by luck.
    alpha = ALPHA / min(max(1, len(fit) - 1), _MAX_RIVALS)

    def beats(one: BenchPipeline, other: BenchPipeline) -> bool:
        better = _lower(quality[other.name], quality[one.name])
        leads = [
            _lower(one.context, other.context, _LIKE_CONTEXT * (other.context or 0)),
            _faster(one, other),
            _lower(one.cost or 0, other.cost or 0),
        ]
        if min(better, *leads) < 0:
            return False
        return max(leads) > 0 or (better > 0 and p_value(one.name, other.name) <= alpha)

    kept = [p.name for p in fit if not any(beats(other, p) for other in fit)]
    return tuple(sorted(kept, key=lambda name: -quality[name]))


def _lower(one: float | None, other: float | None, slack: float = NEGLIGIBLE) -> int:
    """1 if the first is lower, −1 if the second is, and 0 if they are alike or one is unknown."""
    if one is None or other is None or abs(one - other) <= slack:
        return 0
    return 1 if one < other else -1


def _faster(one: BenchPipeline, other: BenchPipeline) -> int:
    if one.latency is None or other.latency is None:
        return 0
    times = one.latency.p50, other.latency.p50
    return _lower(*times, max(_LIKE_SECONDS, _LIKE_SHARE * max(times)))


_MAX_STRATA = 100


@dataclass(frozen=True)
class Entrant:
    name: str
    kind: Kind
    side: Side
    settings: Mapping[str, str | None] = field(default_factory=dict)
    extends: str | None = None
    faithfulness: Faithfulness | None = None


class Bench:
    """The first entrant is the current pipeline. It must have a value of `metric`."""

    def __init__(self, entrants: Sequence[Entrant], metric: Metric, more: Sequence[Metric]) -> None:
        self._entrants = {entrant.name: entrant for entrant in entrants}
        self._current, self._metric = entrants[0], metric
        self._k = self._current.side.run.k
        usual = Metric("recall", self._k), Metric("ndcg", self._k)
        self._metrics = tuple(dict.fromkeys([metric, *usual, *more]))
        self._comparisons = {
            entrant.name: Comparison(self._current.side, entrant.side) for entrant in entrants
        }

    def report(self, causes: Sequence[CauseCount]) -> BenchReport:
        q_values = self._q_values()
        rows = [self._row(entrant, q_values.get(name)) for name, entrant in self._entrants.items()]
        metric, current = str(self._metric), self._current
        scorer = self._comparisons[current.name].head.scorer
        losses, bottleneck = weigh(scorer, self._k, causes, current.faithfulness)
        best = best_of(rows, metric)
        report = BenchReport(
            k=self._k,
            metric=metric,
            queries=len(scorer.scored),
            pipelines=tuple(rows),
            frontier=frontier(rows, metric, self._p_between),
            losses=losses,
            causes=tuple(causes),
            bottleneck=bottleneck,
            best=best.name if best else None,
            conclusion="",
        )
        return report.model_copy(update={"conclusion": conclusion(report)})

    def records(self, misses: Misses) -> Iterator[MissRecord]:
        """The current pipeline's misses, each with the pipelines that did not share it."""
        for query_id, missed in misses.items():
            assessment = self._current.side.assessments[query_id]
            for miss in missed:
                yield MissRecord(
                    **dict(miss),
                    query=query_id,
                    text=assessment.query.text,
                    stratum=assessment.query.stratum,
                    quote=assessment.anchors[miss.label].text
                    or assessment.labels[miss.label].quote,
                    rescued_by=tuple(
                        name
                        for name, entrant in self._entrants.items()
                        if entrant.side.assessments[query_id].evidence[miss.label].found
                    ),
                )

    def _p_between(self, one: str, other: str) -> float:
        sides = self._entrants[one].side, self._entrants[other].side
        paired = Comparison(*sides).paired(self._metric)
        return _p_value(paired) if paired else 1.0

    def _q_values(self) -> dict[str, float]:
        p_values = {
            name: _p_value(paired)
            for name, comparison in self._comparisons.items()
            if name != self._current.name and (paired := comparison.paired(self._metric))
        }
        return dict(zip(p_values, benjamini_hochberg(list(p_values.values())), strict=True))

    def _row(self, entrant: Entrant, q: float | None) -> BenchPipeline:
        comparison, results = self._comparisons[entrant.name], entrant.side.run.results.values()
        pairs = {str(metric): comparison.paired(metric) for metric in self._metrics}
        usages = [result.usage for result in results if result.usage is not None]
        context, step = comparison.context[1], self._step(entrant)
        return BenchPipeline(
            name=entrant.name,
            kind=entrant.kind,
            settings=dict(entrant.settings),
            extends=entrant.extends if step else None,
            step=step,
            metrics={name: difference(paired) for name, paired in pairs.items() if paired},
            q=q,
            ndcg_given_hit=self._ndcg_given_hit(comparison),
            context=context.mean if context else None,
            latency=latency_of([result.seconds for result in results if result.error is None]),
            tokens=_mean([usage.tokens for usage in usages]),
            cost=_mean([usage.cost for usage in usages]),
            errors=sum(result.error is not None for result in results),
            strata=self._strata(comparison),
            faithfulness=entrant.faithfulness,
        )

    def _step(self, entrant: Entrant) -> MetricChange | None:
        if entrant.extends is None or entrant.extends not in self._entrants:
            return None
        before = self._entrants[entrant.extends].side
        paired = Comparison(before, entrant.side).paired(self._metric)
        return difference(paired) if paired else None

    def _ndcg_given_hit(self, comparison: Comparison) -> float | None:
        hit, ndcg = (comparison.paired(Metric(name, self._k)) for name in ("hit_rate", "ndcg"))
        return _mean(ndcg.head.values[hit.head.values > 0].tolist()) if hit and ndcg else None

    def _strata(self, comparison: Comparison) -> dict[str, MetricChange]:
        if (paired := comparison.paired(self._metric)) is None:
            return {}
        masks = comparison.strata(paired.ids, self._current.side)
        largest = sorted(masks, key=lambda name: -masks[name].sum())[:_MAX_STRATA]
        return {name: difference(paired.select(masks[name])) for name in sorted(largest)}


def _p_value(paired: Paired) -> float:
    """Two-sided. Split labels must give the same sign at both of their bounds."""
    agree = paired.lowest.sum() * paired.highest.sum() > 0
    return max(map(either_way, (paired.lowest, paired.highest))) if agree else 1.0


def _mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None
