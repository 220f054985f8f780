"""What each stage of a pipeline adds, on a run of the suite."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

import numpy as np

from rbot_analyzers.diagnosis.reruns import Reruns, downstream, upstream
from rbot_analyzers.diagnosis.trail import links_of
from rbot_analyzers.report.attribution import Tier
from rbot_analyzers.report.pipeline import Contribution, Effect, StageView
from rbot_analyzers.scoring.metrics import Metric
from rbot_analyzers.scoring.sides import Side
from rbot_analyzers.statistics import Values
from rbot_analyzers.summaries.effects import effects, latency_of
from rbot_analyzers.traces.ablation import alternatives
from rbot_analyzers.wording import count
from rbot_retrieval.model.runs import Result, Run, StageRecord
from rbot_retrieval.pipeline import PipelineSpec

_MAX_STRATA = 40
Scored = Mapping[str, float]


class _Trial(NamedTuple):
    """Each query's score with a stage and without it."""

    contribution: Contribution
    present: Scored = {}
    absent: Scored = {}

    def pair(self, ids: Sequence[str]) -> tuple[Values, Values]:
        return np.array([self.present[i] for i in ids]), np.array([self.absent[i] for i in ids])


def stage_views(
    spec: PipelineSpec, run: Run | None = None, added: Mapping[str, Contribution] | None = None
) -> tuple[StageView, ...]:
    """The graph and, given a run, the stages inside user code and the time that each took."""
    records: dict[str, list[StageRecord]] = defaultdict(list)
    for result in run.results.values() if run else ():
        for record in result.stages:
            records[record.name].append(record)

    def view(name: str) -> StageView:
        stage, ran = spec.stages.get(name), records.get(name, [])
        return StageView(
            name=name,
            type=stage.type if stage else "inner",
            role=stage.kind if stage else ran[0].role,
            inputs=stage.inputs if stage else ran[0].inputs,
            queries=len(ran) if records else None,
            latency=latency_of([record.seconds for record in ran]),
            contribution=(added or {}).get(name),
        )

    return tuple(
        view(name)
        for outer in spec.order
        for name in [*(inner for inner in records if inner.startswith(f"{outer}/")), outer]
    )


class Ablator:
    """Takes each stage out in turn. `tier` is what a run by `reruns` counts as."""

    def __init__(self, side: Side, metric: Metric, reruns: Reruns, tier: Tier) -> None:
        self._side, self._metric = side, metric
        self._reruns, self._spec, self._tier = reruns, reruns.spec, tier
        answered = {q.id: side.run[q.id] for q in side.suite if side.run[q.id].error is None}
        self.whole = self._scored(answered)
        """Queries that failed are left out: nothing tells what a stage would add to them."""

    def contributions(self) -> dict[str, Contribution]:
        if not self.whole:
            return {}
        trials = {name: self._rerun(name) for name in self._spec.order}
        trials |= dict(self._observed(trials))
        measured = {name: trial for name, trial in trials.items() if trial.present}
        overall = effects([trial.pair(list(trial.present)) for trial in measured.values()])
        strata = self._by_stratum(measured)
        return {name: trial.contribution for name, trial in trials.items()} | {
            name: trial.contribution.model_copy(update={"overall": effect, "strata": strata[name]})
            for (name, trial), effect in zip(measured.items(), overall, strict=True)
        }

    def _rerun(self, name: str) -> _Trial:
        spec, kind = self._spec, self._spec.stages[name].kind
        if kind == "source" and not _is_fused(spec, name):
            return _untried("No other source would stand in for it.")
        queries = [self._side.suite[query] for query in self.whole]
        options: dict[str | None, Scored] = {}
        for take in spec.rankings(name) if kind in ("fusion", "router") else [None]:
            run = self._reruns.without(name, queries, take)
            if run is None:
                return _untried("Other stages would have to run again, which `rbot ablate` does.")
            if failed := sum(result.error is not None for result in run.results.values()):
                return _untried(f"Without it, {count(failed, 'query')} failed.")
            if not (scored := self._scored(run.results)):
                return _untried("Without it, the text of the hits is not known.")
            options[take] = scored
        best = max(options, key=lambda take: fmean(options[take].values()))
        return _Trial(Contribution(tier=self._tier, against=best), self.whole, options[best])

    def _observed(self, tried: Mapping[str, _Trial]) -> Iterator[tuple[str, _Trial]]:
        """The stages that could not be rerun, where the record tells of them."""
        k, done = self._side.run.k, {name for name, trial in tried.items() if trial.present}
        places: dict[str, str] = {}
        lists: dict[str, dict[str, tuple[Result, Result]]] = defaultdict(dict)
        for query in self.whole:
            links = links_of(self._side.run[query]).values()
            records = [replace(link.record, inputs=link.feeds) for link in links]
            for place, present, absent in alternatives(records):
                at = place.measured_at
                if place.stage not in done and places.setdefault(place.stage, at) == at:
                    lists[place.stage][query] = Result((*present[:k],)), Result((*absent[:k],))
        for name, both in lists.items():
            with_it = self._scored({query: pair[0] for query, pair in both.items()})
            without_it = self._scored({query: pair[1] for query, pair in both.items()})
            measured_at = None if places[name] == self._spec.output else places[name]
            if with_it and without_it:
                reason = tried[name].contribution.reason if name in tried and measured_at else None
                contribution = Contribution(
                    tier="observed_ablation", reason=reason, measured_at=measured_at
                )
                yield name, _Trial(contribution, with_it, without_it)

    def _by_stratum(self, trials: Mapping[str, _Trial]) -> dict[str, dict[str, Effect]]:
        suite = self._side.suite
        sizes = Counter(filter(None, (suite[query].stratum for query in self.whole)))
        largest = sorted(name for name, _ in sizes.most_common(_MAX_STRATA))
        cells = {
            (name, stratum): trial.pair(ids)
            for name, trial in trials.items()
            for stratum in largest
            if (ids := [query for query in trial.present if suite[query].stratum == stratum])
        }
        found: dict[str, dict[str, Effect]] = defaultdict(dict)
        for (name, stratum), effect in zip(cells, effects(list(cells.values())), strict=True):
            found[name][stratum] = effect
        return found

    def _scored(self, results: Mapping[str, Result]) -> Scored:
        side = self._side
        assessments = (side.assess(side.suite[query], result) for query, result in results.items())
        scores = side.scorer_of(assessments).scores(self._metric)
        return {} if scores is None else scores.by_query()


def _untried(reason: str) -> _Trial:
    return _Trial(Contribution(tier="not_replayable", reason=reason))


def _is_fused(spec: PipelineSpec, source: str) -> bool:
    """Whether a source's hits are ever fused with the hits of another source."""
    fusions = (name for name in downstream(spec, source) if spec.stages[name].kind == "fusion")
    return any(
        other != source and spec.stages[other].kind == "source"
        for fusion in fusions
        for other in upstream(spec, fusion)
    )
