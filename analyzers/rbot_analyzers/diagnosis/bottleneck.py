"""Which phase of a pipeline loses most, and what the best alternative gained."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from rbot_analyzers.diagnosis.trail import links_of, ranker
from rbot_analyzers.report.diagnosis import BenchPipeline, BenchReport, Loss, Phase
from rbot_analyzers.report.judgements import Faithfulness
from rbot_analyzers.report.misses import CAUSES, CauseCount
from rbot_analyzers.scoring.metrics import ndcg
from rbot_analyzers.scoring.scores import Scorer
from rbot_analyzers.statistics import ALPHA, Values, interval
from rbot_analyzers.summaries.effects import FEWEST_QUERIES, either_way
from rbot_analyzers.wording import code, count, figure, signed
from rbot_retrieval.model.touches import Found

_WORTH_NAMING = 0.02
# Returning more text buys any metric. This is as much more as the default gates let through.
_MAX_CONTEXT = 1.5


def weigh(
    scorer: Scorer, k: int, causes: Sequence[CauseCount], judged: Faithfulness | None
) -> tuple[tuple[Loss, ...], Phase | None]:
    """Each phase's loss, the largest first, and the phase that stands out, if one does."""
    served, reordered = _ndcg(scorer, k, at_top=False), _ndcg(scorer, k, at_top=True)
    missing, misplaced = 1 - reordered, reordered - served
    rankers = Counter(ranker(links_of(assessment.result)) for assessment in scorer.scored)
    losses = [
        _loss("retrieval", missing, _costliest_stage(causes)),
        _loss("ranking", misplaced, rankers.most_common(1)[0][0]),
    ]
    if judged is not None and (supported := judged.supported) is not None:
        low, high = supported.ci
        losses.append(Loss(phase="generation", value=1 - supported.mean, ci=(1 - high, 1 - low)))
    losses.sort(key=lambda loss: -loss.value)
    first = losses[0]

    def exceeds(other: Loss) -> bool:
        if "generation" in (first.phase, other.phase):
            return first.ci[0] > other.ci[1]
        return either_way(missing - misplaced) <= ALPHA

    clear = len(served) >= FEWEST_QUERIES and first.value >= _WORTH_NAMING
    return tuple(losses), first.phase if clear and all(map(exceeds, losses[1:])) else None


def best_of(
    pipelines: Sequence[BenchPipeline], metric: str, *, at_any_size: bool = False
) -> BenchPipeline | None:
    """The alternative to the first pipeline that gained most, and by more than chance."""
    gainers = [
        each
        for each in pipelines[1:]
        if each.q is not None and each.q <= ALPHA and not each.errors
        if (each.metrics[metric].delta or 0) > 0 and each.metrics[metric].queries >= FEWEST_QUERIES
        if at_any_size or _growth(each, pipelines[0]) <= _MAX_CONTEXT
    ]
    return max(gainers, key=lambda each: each.metrics[metric].delta or 0, default=None)


def conclusion(report: BenchReport) -> str:
    if report.queries < FEWEST_QUERIES:
        return (
            f"With {count(report.queries, 'labelled query')} no bottleneck can be told from "
            f"chance: it takes at least {FEWEST_QUERIES}."
        )
    return f"{_bottleneck(report)}; {_alternative(report)}."


def _bottleneck(report: BenchReport) -> str:
    worst = report.losses[0]
    if report.bottleneck is None:
        each = ", ".join(f"{loss.phase} loses {figure(loss.value, 2)}" for loss in report.losses)
        return f"No stage stands out ({each})"
    if worst.phase == "generation":
        return f"Generation loses most: {worst.value:.0%} of its claims are not in the hits"
    wording = f"{worst.phase.capitalize()} loses most, {figure(worst.value, 2)} of ndcg@{report.k}"
    if worst.phase == "ranking":
        by = f" by {code(worst.stage)}" if worst.stage else ""
        return f"{wording}: answers are returned, but not put first{by}"
    cause = next(each for each in report.causes if each.stage == worst.stage)
    title = CAUSES[cause.cause]
    why = f"{title[0].lower()}{title[1:]}: {count(cause.labels, 'label')}"
    return (
        f"{wording}, chiefly at {code(worst.stage)} ({why})"
        if worst.stage
        else f"{wording} (chiefly {why})"
    )


def _alternative(report: BenchReport) -> str:
    pipelines, metric = report.pipelines, report.metric
    best = best_of(pipelines, metric) or best_of(pipelines, metric, at_any_size=True)
    if best is None:
        others = len(pipelines) - 1
        wording = f"no alternative did measurably better on {metric}, of {others:,} tried"
        return wording if others else "no alternative was run"
    change = best.metrics[metric]
    low, high = change.ci or (None, None)
    gained = f"gained {figure(change.delta)} of {metric} ({signed(low)}, {signed(high)})"
    if best.name == report.best:
        return f"the best alternative, {code(best.name)}, {gained}"
    growth = _growth(best, pipelines[0])
    return f"{code(best.name)} {gained}, but by returning {growth:.1f} times as much text"


def _growth(pipeline: BenchPipeline, current: BenchPipeline) -> float:
    return pipeline.context / current.context if pipeline.context and current.context else 1


def _ndcg(scorer: Scorer, k: int, *, at_top: bool) -> Values:
    """Each query's nDCG as served, or with the answers that it found put first."""
    values = []
    for assessment in scorer.scored:
        found = [evidence.found for evidence in assessment.evidence]
        placed = [each and Found(1, 0) for each in found] if at_top else found
        values.append(ndcg(scorer.tally(assessment, placed), k))
    return np.array(values)


def _loss(phase: Phase, values: Values, stage: str | None) -> Loss:
    return Loss(phase=phase, value=float(values.mean()), ci=interval(values), stage=stage)


def _costliest_stage(causes: Sequence[CauseCount]) -> str | None:
    lost: dict[str | None, float] = defaultdict(float)
    for cause in causes:
        lost[cause.stage] += cause.recall
    return max(lost, key=lost.__getitem__, default=None)
