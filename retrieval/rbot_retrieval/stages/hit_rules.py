"""The `filter` and `boost` stages, which drop or reorder hits by rule."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import Literal, Self

from pydantic import Field, model_validator

from rbot_retrieval.model.documents import Corpus
from rbot_retrieval.model.filters import allows, field_of, parse_filters
from rbot_retrieval.model.runs import Hit
from rbot_retrieval.pipeline.stage import Reply, Request, StageContext
from rbot_retrieval.stages.light import BY_RANK, LightStage, Where, falling_scores
from rbot_retrieval.system.dates import instant, unread_timestamp

# However old a hit is, its multiplier must not round to 0.
_MAX_HALVINGS = 500
_UNDATED = "took hits as new whose `timestamp` is no certain date, as 2025-01-31 is"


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


class Boost(LightStage):
    """Multiplies scores, by a condition or by age, and ranks again. Equals keep their order."""

    ROLE = "boost"

    type: Literal["boost"] = "boost"
    where: Where = Field(default={}, description="The conditions for `factor`. All must hold.")
    factor: float | None = Field(
        default=None, gt=0, description="Above 1 it lifts the hits that meet `where`; below, sinks."
    )
    half_life_days: float | None = Field(
        default=None, gt=0, description="The age, by `timestamp`, at which a score is halved."
    )
    as_of: datetime | date | None = Field(
        default=None, description="The day that ages count from. By default, the newest hit's."
    )

    @model_validator(mode="after")
    def _does_something(self) -> Self:
        if bool(self.where) != (self.factor is not None):
            raise ValueError("`where` and `factor` go together")
        if self.half_life_days is None and (self.factor is None or self.as_of is not None):
            raise ValueError("give `where` and `factor`, or `half_life_days`, which `as_of` needs")
        return self

    def answer(self, request: Request, context: StageContext) -> Reply:
        hits, conditions = request.inputs[0], parse_filters(self.where)
        scores, by_rank = falling_scores(hits)
        for at, multiplier in enumerate(self._decays(hits, context.corpus)):
            if self.factor is not None and allows(conditions, hits[at], context.corpus):
                multiplier *= self.factor
            # A lift must raise a negative score too, as a cross-encoder or a distance gives.
            scores[at] = scores[at] * multiplier if scores[at] >= 0 else scores[at] / multiplier
        order = sorted(range(len(hits)), key=lambda at: -scores[at])
        boosted = tuple(hits[at]._replace(score=scores[at]) for at in order)
        own = (hit.metadata.get("timestamp") for hit in hits if hit.metadata)
        undated = self.half_life_days is not None and any(map(unread_timestamp, own))
        return Reply(boosted, warnings=(BY_RANK,) * by_rank + (_UNDATED,) * undated)

    def _decays(self, hits: Sequence[Hit], corpus: Corpus | None) -> list[float]:
        """Each hit's multiplier for age. The clock is never read, so results do not drift."""
        moments = [instant(field_of("timestamp", hit, corpus)) for hit in hits]
        now = instant(self.as_of) or max(filter(None, moments), default=None)
        if self.half_life_days is None or now is None:
            return [1.0] * len(hits)
        ages = (max((now - (moment or now)) / timedelta(days=1), 0) for moment in moments)
        return [0.5 ** min(age / self.half_life_days, _MAX_HALVINGS) for age in ages]
