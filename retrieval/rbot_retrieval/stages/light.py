"""The base of stages that need no index: they rearrange hits or rewrite a query."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Annotated, Any

from rbot_retrieval.model.filters import parse_filters
from rbot_retrieval.model.runs import Hit
from rbot_retrieval.pipeline.stage import Reply, Request, Stage, StageContext, StageSpec
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.system.settings import parsed_by

BY_RANK = "was given hits without scores in their order, and used 1/rank instead"


Where = Annotated[dict[str, Any], parsed_by(parse_filters)]


class LightStage(StageSpec, ABC):
    """A stage that takes less time to run than to look up in the cache."""

    def cache_key(self, context: StageContext) -> object:
        return None

    def open(self, context: StageContext) -> Stage:
        return PerQuery(lambda request: self.answer(request, context))

    @abstractmethod
    def answer(self, request: Request, context: StageContext) -> Reply:
        """The reply to one query."""


class PerQuery(Stage):
    """An open stage that answers each request with one call of a function."""

    def __init__(self, answer: Callable[[Request], Reply]) -> None:
        self._answer = answer

    def run(self, requests: Sequence[Request]) -> list[Reply]:
        return [self._reply(request) for request in requests]

    def _reply(self, request: Request) -> Reply:
        try:
            return self._answer(request)
        except RbotError as error:
            # One query's own filters are malformed.
            return Reply(error=str(error))


def falling_scores(hits: Sequence[Hit]) -> tuple[list[float], bool]:
    """Scores that agree with the ranking, and whether they had to be made from ranks.

    Rising scores are distances, and are negated.
    """
    scores = [hit.score for hit in hits if hit.score is not None]
    if len(scores) == len(hits):
        if all(a >= b for a, b in pairwise(scores)):
            return scores, False
        if all(a <= b for a, b in pairwise(scores)):
            return [-score for score in scores], False
    return [1 / rank for rank in range(1, len(hits) + 1)], True
