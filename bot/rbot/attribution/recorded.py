"""The head's recorded replies, standing in for a stage that may not be run again."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from pydantic import Field, InstanceOf

from rbot_analyzers.attribution.game import BrokenMixError
from rbot_analyzers.scoring.comparison import Comparison
from rbot_retrieval.model.runs import Role, StageRecord
from rbot_retrieval.pipeline import PipelineSpec
from rbot_retrieval.pipeline.parts import Part
from rbot_retrieval.pipeline.stage import Reply, Request, Stage, StageContext, StageSpec


def why_recorded(part: Part, name: str) -> str | None:
    """Why a part may not be replayed, as the start of a sentence."""
    if part.traits.store:
        return f"{name} asks an external store"
    lacking = f"{name} is user code without `build` or `replay = true`, in the base or this change"
    return None if part.traits.replayable else lacking


class RecordedStage(Stage):
    """What one stage gave for each query, at the head."""

    def __init__(self, name: str, comparison: Comparison) -> None:
        self._records = {
            query: record
            for query, result in comparison.head.run.results.items()
            for record in result.stages
            if record.name == name
        }
        # A query that the change rewrote was asked twice under one id.
        self._carried: Mapping[tuple[str, str], StageRecord] = {
            (query, comparison.pairs[query].base.query.text): record
            for query, result in comparison.carried.items()
            for record in result.stages
            if record.name == name
        }

    def run(self, requests: Sequence[Request]) -> list[Reply]:
        return [self._reply(request.query.id, request.query.text) for request in requests]

    def _reply(self, query: str, text: str) -> Reply:
        record = self._carried.get((query, text)) or self._records.get(query)
        if record is None:
            return Reply(error="was not asked this query at the head, so nothing is recorded")
        reply = Reply(record.hits, record.error, record.seconds, surplus=record.surplus)
        return replace(reply, query=record.query, lane=record.lane)


class RecordedSpec(StageSpec):
    type: str = "recorded"
    role: Role
    recording: InstanceOf[RecordedStage] = Field(exclude=True)

    @property
    def kind(self) -> Role:
        return self.role

    def open(self, context: StageContext) -> Stage:
        return self.recording


def with_recordings(
    spec: PipelineSpec, head: PipelineSpec, recordings: Mapping[str, RecordedStage]
) -> PipelineSpec:
    """A mix's pipeline, with recordings in place of their stages."""
    stages = dict(spec.stages)
    for name in recordings.keys() & stages.keys():
        if spec.depth(name) > head.depth(name):
            raise BrokenMixError(f"Only {head.depth(name)} hits of `{name}` were recorded.")
        stage = stages[name]
        stages[name] = RecordedSpec(
            inputs=stage.inputs, depth=stage.depth, role=stage.kind, recording=recordings[name]
        )
    return replace(spec, stages=stages)
