"""What each stage added in production, recomputed from the candidates that traces recorded.

Nothing is rerun, so a stage is measured where the record still tells what would have happened:
at its own output or, for a source, at the stage that joins it with others.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np

from rbot_analyzers import statistics
from rbot_analyzers.traffic.findings import ObservedAblation, StageEffect
from rbot_analyzers.traffic.sample import Sample, draw
from rbot_analyzers.traffic.signals import identity
from rbot_retrieval.queries import Query, Suite
from rbot_retrieval.runs import Hit, Role, StageRecord
from rbot_retrieval.traces.model import Trace, query_key

_TRACES_A_QUERY = 3
_FEWEST_FOR_POWER = 30
_RRF_CONSTANT = 60

Hits = Sequence[Hit]


@dataclass(frozen=True, slots=True)
class Grader:
    metric: str
    score: Callable[[Query, Hits], float | None]
    """None if the hits cannot be held against the query's labels."""
    min_grade: float = 1


class _Place(NamedTuple):
    stage: str
    role: Role
    measured_at: str


class _Observed(NamedTuple):
    served: float
    effects: Mapping[_Place, tuple[float, float]]
    """The score with the stage and without it."""


class Observer:
    """Scores a few traces of each labelled query. A query counts once, however often asked."""

    def __init__(self, suite: Suite, grader: Grader) -> None:
        self._grader = grader
        self._labelled: dict[str, list[Query]] = defaultdict(list)
        for query in suite:
            if any(label.grade >= grader.min_grade for label in query.labels):
                self._labelled[query_key(query.text)].append(query)
        self._samples: dict[str, Sample[_Observed | None]] = {}

    def add(self, trace: Trace, key: str) -> None:
        """Take a trace, with its `query_key`."""
        if key not in self._labelled or trace.hits is None or trace.error:
            return
        # Under other filters, other documents are the right answer.
        query = next((q for q in self._labelled[key] if q.filters == trace.filters), None)
        if query is not None:
            sample = self._samples.setdefault(query.id, Sample(_TRACES_A_QUERY))
            if sample.wants(number := draw(trace.id)):
                sample.add(number, self._observe(query, trace))

    def findings(self) -> ObservedAblation | None:
        """None if no trace with results asks a labelled query."""
        if not self._samples:
            return None
        served = []
        pairs: dict[_Place, list[tuple[float, float]]] = defaultdict(list)
        for _, sample in sorted(self._samples.items()):
            if seen := [observed for observed in sample.items() if observed is not None]:
                served.append(fmean(observed.served for observed in seen))
            for place in dict.fromkeys(place for observed in seen for place in observed.effects):
                both = np.mean([one.effects[place] for one in seen if place in one.effects], axis=0)
                pairs[place].append((both[0], both[1]))
        return ObservedAblation(
            metric=self._grader.metric,
            queries=len(served),
            unscored=len(self._samples) - len(served),
            served=fmean(served) if served else None,
            stages=tuple(_effects(pairs)),
        )

    def _observe(self, query: Query, trace: Trace) -> _Observed | None:
        score = self._grader.score
        served = score(query, trace.hits or ())
        if served is None:
            return None
        effects = {}
        for place, present, absent in _alternatives(trace.stages):
            first, second = score(query, present), score(query, absent)
            if first is not None and second is not None:
                effects[place] = first, second
        return _Observed(served, effects)


def _effects(pairs: Mapping[_Place, list[tuple[float, float]]]) -> Iterator[StageEffect]:
    columns = [np.array(rows).T for rows in pairs.values()]
    deltas = [present - absent for present, absent in columns]
    p_values = [
        min(1.0, 2 * min(statistics.drop_p_value(delta), statistics.drop_p_value(-delta)))
        for delta in deltas
    ]
    q_values = statistics.benjamini_hochberg(p_values)
    for place, (present, absent), delta, q in zip(pairs, columns, deltas, q_values, strict=True):
        yield StageEffect(
            stage=place.stage,
            role=place.role,
            measured_at=place.measured_at,
            queries=len(delta),
            with_it=float(present.mean()),
            without_it=float(absent.mean()),
            delta=float(delta.mean()),
            ci=statistics.interval(delta),
            q=q,
            low_power=len(delta) < _FEWEST_FOR_POWER,
        )


def _alternatives(stages: Sequence[StageRecord]) -> Iterator[tuple[_Place, Hits, Hits]]:
    """For each stage that the record can tell about, a list with it and that list without it."""
    ranking: dict[str, StageRecord] = {}
    # For a stage that hands on the work of one source alone, that source.
    source_of: dict[str, StageRecord] = {}
    for stage in stages:
        if stage.role in ("transform", "router") or stage.error:
            continue
        inputs = [ranking[name] for name in stage.inputs if name in ranking]
        ranking[stage.name] = stage
        if stage.role == "source":
            source_of[stage.name] = stage
        elif len(inputs) == 1:
            if inputs[0].name in source_of:
                source_of[stage.name] = source_of[inputs[0].name]
            yield _Place(stage.name, stage.role, stage.name), stage.hits, inputs[0].hits
        else:
            for arm in inputs:
                source = source_of.get(arm.name)
                others = [other for other in inputs if source_of.get(other.name) is not source]
                if source is not None and others:
                    place = _Place(source.name, source.role, stage.name)
                    yield place, *_joined_without(stage, inputs, others)


def _joined_without(
    join: StageRecord, arms: Sequence[StageRecord], others: Sequence[StageRecord]
) -> tuple[Hits, Hits]:
    depth = len(join.hits) or None
    if join.role != "fusion":
        left = {identity(hit) for arm in others for hit in arm.hits}
        return join.hits, [hit for hit in join.hits if identity(hit) in left]
    if len(others) == 1:
        return join.hits, others[0].hits[:depth]
    # The application's own formula is unknown, so both sides are fused by the same one.
    return _fused(arms)[:depth], _fused(others)[:depth]


def _fused(arms: Sequence[StageRecord]) -> list[Hit]:
    totals: dict[Hashable, float] = defaultdict(float)
    hits = {}
    for arm in arms:
        for rank, hit in enumerate(arm.hits, 1):
            totals[identity(hit)] += 1 / (_RRF_CONSTANT + rank)
            hits[identity(hit)] = hit
    return [hits[key] for key, _ in Counter(totals).most_common()]
