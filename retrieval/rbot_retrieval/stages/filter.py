"""The `filter` stage."""

from __future__ import annotations

from collections import Counter
from typing import Literal

from pydantic import Field

from rbot_retrieval.model.filters import allows, parse_filters
from rbot_retrieval.pipeline.stage import Reply, Request, StageContext
from rbot_retrieval.stages.light import LightStage, Where


class Filter(LightStage):
    """Drops the hits that fail a condition, and keeps the order of the rest."""

    ROLE = "filter"

    type: Literal["filter"] = "filter"
    where: Where = Field(
        default={}, description="Conditions on `doc`, `timestamp` and metadata. All must hold."
    )
    query_filters: bool = Field(
        default=True, description="Whether each query's own `filters` must hold too."
    )
    min_score: float | None = Field(default=None, description="The lowest score that is kept.")
    max_score: float | None = Field(
        default=None, description="The highest score that is kept, for distances."
    )
    per_document: int | None = Field(
        default=None, ge=1, description="The most hits that are kept from one document."
    )

    def answer(self, request: Request, context: StageContext) -> Reply:
        own = request.query.filters if self.query_filters else {}
        conditions = parse_filters(self.where) + parse_filters(own)
        hits = [hit for hit in request.inputs[0] if allows(conditions, hit, context.corpus)]
        if self.min_score is not None or self.max_score is not None:
            if any(hit.score is None for hit in hits):
                return Reply(error="has a limit on scores, and was given hits without any")
            hits = [hit for hit in hits if self._within_limits(hit.score or 0)]
        counts: Counter[str | None] = Counter()
        kept = []
        for hit in hits:
            document = hit.doc or hit.id or hit.text
            counts[document] += 1
            if self.per_document is None or counts[document] <= self.per_document:
                kept.append(hit)
        return Reply(tuple(kept))

    def _within_limits(self, score: float) -> bool:
        too_low = self.min_score is not None and score < self.min_score
        return not too_low and (self.max_score is None or score <= self.max_score)
