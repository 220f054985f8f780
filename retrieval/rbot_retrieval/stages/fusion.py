"""The `rrf` and `weighted` stages, which join several rankings into one."""

from __future__ import annotations

from abc import ABC
from collections import defaultdict
from collections.abc import Hashable, Sequence
from math import fsum
from statistics import fmean
from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, model_validator

from rbot_retrieval.model.runs import Hit
from rbot_retrieval.pipeline.locating import Locator
from rbot_retrieval.pipeline.stage import Reply, Request, StageContext
from rbot_retrieval.stages.light import BY_RANK, LightStage, falling_scores
from rbot_retrieval.system.errors import RbotError


class _Fusion(LightStage, ABC):
    ROLE = "fusion"

    weights: tuple[NonNegativeFloat, ...] | None = Field(
        default=None, description="A weight for each input, in their order. By default, equal."
    )

    def check_inputs(self, rankings: Sequence[str]) -> None:
        if self.weights is not None and len(self.weights) != len(rankings):
            raise RbotError(
                f"`weights` has {len(self.weights)} values for {len(rankings)} inputs.",
                fix=f"Give one weight each for {', '.join(rankings)}.",
            )
        if self.weights is not None and not any(self.weights):
            raise RbotError("all `weights` are 0.", fix="Give an input a weight above 0.")


class ReciprocalRank(_Fusion):
    """Scores a hit by the sum of `weight / (constant + rank)` over the inputs that have it."""

    type: Literal["rrf"] = "rrf"
    constant: float = Field(
        default=60, ge=0, description="Added to each rank. The smaller, the more the top counts."
    )

    def answer(self, request: Request, context: StageContext) -> Reply:
        values = [
            [1 / (self.constant + rank) for rank in range(1, len(hits) + 1)]
            for hits in request.inputs
        ]
        return Reply(_fused(request, values, self.weights or [1] * len(values)))


class Weighted(_Fusion):
    """Scores a hit by the weighted sum of its normalised scores. Where it is absent it has 0."""

    type: Literal["weighted"] = "weighted"
    alpha: float | None = Field(
        default=None,
        ge=0,
        le=1,
        description="With two inputs, the weight of the first. The second has 1 − alpha.",
    )
    normalize: Literal["min-max", "z-score", "none"] = Field(
        default="min-max", description="How each input's scores for a query are put on one scale."
    )

    @model_validator(mode="after")
    def _one_way_to_weigh(self) -> Self:
        if self.alpha is not None and self.weights is not None:
            raise ValueError("give `alpha` or `weights`, not both")
        return self

    def check_inputs(self, rankings: Sequence[str]) -> None:
        super().check_inputs(rankings)
        if self.alpha is not None and len(rankings) != 2:
            raise RbotError(
                f"`alpha` weighs two inputs, and there are {len(rankings)}.",
                fix="Use `weights`, with one value for each input.",
            )

    def answer(self, request: Request, context: StageContext) -> Reply:
        count = len(request.inputs)
        weights = self.weights or [1 / count] * count
        if self.alpha is not None:
            weights = [self.alpha, 1 - self.alpha]
        scored = [falling_scores(hits) for hits in request.inputs]
        values = [self._normalized(scores) for scores, _ in scored]
        warnings = (BY_RANK,) if any(by_rank for _, by_rank in scored) else ()
        return Reply(_fused(request, values, weights), warnings=warnings)

    def _normalized(self, scores: list[float]) -> list[float]:
        if self.normalize == "none" or not scores:
            return scores
        highest, lowest = scores[0], scores[-1]
        if highest == lowest:
            return [1.0] * len(scores)
        if self.normalize == "min-max":
            return [(score - lowest) / (highest - lowest) for score in scores]
        mean = fmean(scores)
        deviation = fmean((score - mean) ** 2 for score in scores) ** 0.5 or 1
        return [(score - mean) / deviation for score in scores]


def _fused(
    request: Request, values: Sequence[Sequence[float]], weights: Sequence[float]
) -> tuple[Hit, ...]:
    """A passage counts once for each input. An input with no weight brings no hits."""
    passages: dict[Hashable, Hit] = {}
    shares: dict[Hashable, dict[int, float]] = defaultdict(dict)
    for at, hits in enumerate(request.inputs):
        for hit, value in zip(hits, values[at], strict=True):
            if weights[at]:
                key = Locator.identity(hit)
                passages.setdefault(key, hit)
                shares[key].setdefault(at, weights[at] * value)
    totals = {key: fsum(each.values()) for key, each in shares.items()}

    def place(key: Hashable) -> tuple[float, str, int, int, str]:
        hit = passages[key]
        # An id may be new on every run, so it orders only hits that have nothing else.
        name = hit.doc or hit.text or hit.name
        return -totals[key], name, hit.start or 0, hit.end or 0, hit.text or hit.id or ""

    best = sorted(passages, key=place)[: request.k + 1]
    return tuple(passages[key]._replace(score=totals[key]) for key in best)
