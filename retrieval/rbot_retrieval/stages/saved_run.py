"""The `run` stage: a saved run standing in for a live system."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal

from pydantic import Field

from rbot_retrieval.formats.fields import listing
from rbot_retrieval.formats.runs import read_run
from rbot_retrieval.model.runs import Hit
from rbot_retrieval.pipeline.built import BuiltStage
from rbot_retrieval.pipeline.parts import Traits
from rbot_retrieval.pipeline.stage import Reply, Request, Stage, StageContext


class SavedRun(BuiltStage):
    """Results that were saved to a file, looked up by query id."""

    type: Literal["run"] = "run"
    path: str = Field(description="A run in TREC's format, or as JSON, JSONL or a table.")

    @property
    def own_traits(self) -> Traits:
        return Traits(reads=(self.path,), index=(self.path,), saved=True)

    def cache_key(self, context: StageContext) -> object:
        return None

    def open(self, context: StageContext) -> Stage:
        return _Saved(read_run(context.workspace.path(self.path), self.path), self.path)


class _Saved(Stage):
    def __init__(self, run: Mapping[str, tuple[Hit, ...]], name: str) -> None:
        self._run = run
        self._absent = Reply(
            warnings=(
                f"has no results in {name}, whose queries are {listing(sorted(run), 3)}, "
                "for some queries, which score 0",
            )
        )

    def run(self, requests: Sequence[Request]) -> list[Reply]:
        found = (self._run.get(request.query.id) for request in requests)
        return [self._absent if hits is None else Reply(hits) for hits in found]
