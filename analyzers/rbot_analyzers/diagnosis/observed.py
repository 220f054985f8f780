"""What the hits would have been without a stage, told from recorded candidates alone.

Nothing is rerun, so a stage is measured where the record still tells what would have happened:
at its own output or, for a source, at the stage that joins it with others.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from rbot_analyzers.traffic.signals import identity
from rbot_retrieval.runs import Hit, Role, StageRecord

_RRF_CONSTANT = 60

Hits = Sequence[Hit]


class Place(NamedTuple):
    stage: str
    role: Role
    measured_at: str


def alternatives(stages: Sequence[StageRecord]) -> Iterator[tuple[Place, Hits, Hits]]:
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
            yield Place(stage.name, stage.role, stage.name), stage.hits, inputs[0].hits
        else:
            for arm in inputs:
                source = source_of.get(arm.name)
                others = [other for other in inputs if source_of.get(other.name) is not source]
                if source is not None and others:
                    place = Place(source.name, source.role, stage.name)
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
