"""The `run` stage: a saved run standing in for a live system."""

from __future__ import annotations

from typing import Literal

from pydantic import Field

from rbot_retrieval.formats.fields import listing
from rbot_retrieval.formats.runs import read_run
from rbot_retrieval.pipeline.built import BuiltStage
from rbot_retrieval.pipeline.parts import Traits
from rbot_retrieval.pipeline.stage import Reply, Stage, StageContext
from rbot_retrieval.stages.light import PerQuery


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
        run = read_run(context.workspace.path(self.path), self.path)
        warning = (
            f"has no results in {self.path}, whose queries are {listing(sorted(run), 3)}, "
            "for some queries, which score 0"
        )
        replies = {query: Reply(hits) for query, hits in run.items()}
        return PerQuery(lambda request: replies.get(request.query.id, Reply(warnings=(warning,))))
