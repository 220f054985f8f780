"""The `transform` and `router` stages, which rewrite or route a query by rule."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from rbot_retrieval.model.filters import parse_filters
from rbot_retrieval.model.suite import Query
from rbot_retrieval.pipeline.stage import Reply, Request, StageContext
from rbot_retrieval.stages.light import LightStage, Where
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.system.settings import Settings


class Transform(LightStage):
    """Rewrites the query for the stages that read it, applying its settings in their order here."""

    ROLE = "transform"

    type: Literal["transform"] = "transform"
    lowercase: bool = Field(default=False, description="Whether the query is put in lower case.")
    replace: tuple[tuple[str, str], ...] = Field(
        default=(), description="Pairs of a regular expression and its replacement, in order."
    )
    synonyms: dict[str, tuple[str, ...]] = Field(
        default={}, description="Words to append when the query has a word or phrase, in any case."
    )
    template: str = Field(default="{query}", description="Text in which `{query}` is the query.")

    @field_validator("replace")
    @classmethod
    def _compiles(cls, pairs: tuple[tuple[str, str], ...]) -> tuple[tuple[str, str], ...]:
        for pattern, replacement in pairs:
            try:
                re.sub(pattern, replacement, "")
            except (re.error, IndexError) as error:
                raise ValueError(
                    f"cannot replace `{pattern}` by `{replacement}`: {error}"
                ) from None
        return pairs

    @field_validator("template")
    @classmethod
    def _holds_query(cls, template: str) -> str:
        if "{query}" not in template:
            raise ValueError("it must hold `{query}`")
        return template

    def answer(self, request: Request, context: StageContext) -> Reply:
        text = request.query.text.lower() if self.lowercase else request.query.text
        for pattern, replacement in self.replace:
            text = re.sub(pattern, replacement, text)
        folded = text.casefold()
        added = dict.fromkeys(
            synonym
            for phrase in sorted(self.synonyms)
            if _holds(folded, phrase)
            for synonym in self.synonyms[phrase]
            if not _holds(folded, synonym)
        )
        return Reply(query=self.template.replace("{query}", " ".join([text, *added])))


def _holds(folded: str, phrase: str) -> bool:
    phrase = phrase.casefold()
    return phrase in folded and bool(re.search(rf"(?<!\w){re.escape(phrase)}(?!\w)", folded))


class Route(Settings):
    """Sends the queries that meet all of its conditions down one lane."""

    lane: str = Field(description="One of the router's inputs.")
    pattern: str | None = Field(
        default=None, description="A regular expression to find in the query's text."
    )
    min_words: int | None = Field(default=None, ge=1, description="The fewest words in the query.")
    max_words: int | None = Field(default=None, ge=1, description="The most words in the query.")
    where: Where = Field(default={}, description="Conditions on the query's `filters`.")

    @model_validator(mode="after")
    def _can_match(self) -> Self:
        if not (self.pattern or self.min_words or self.max_words or self.where):
            raise ValueError("a route needs `pattern`, `min_words`, `max_words` or `where`")
        try:
            re.compile(self.pattern or "")
        except re.error as error:
            raise ValueError(f"`{self.pattern}` is not a regular expression: {error}") from None
        return self

    def takes(self, query: Query) -> bool:
        words = len(query.text.split())
        return (
            (self.min_words or 0) <= words <= (self.max_words or words)
            and re.search(self.pattern or "", query.text) is not None
            and all(test.holds(query.filters.get(test.field)) for test in parse_filters(self.where))
        )


class Router(LightStage):
    """Gives each query the hits of one input. The others are not run for it."""

    ROLE = "router"

    type: Literal["router"] = "router"
    routes: tuple[Route, ...] = Field(description="The first route that matches is taken.")
    default: str = Field(description="The lane of a query that no route takes.")

    def check_inputs(self, rankings: Sequence[str]) -> None:
        for lane in (*(route.lane for route in self.routes), self.default):
            if lane not in rankings:
                raise RbotError(
                    f"the lane `{lane}` is not one of its inputs.",
                    fix=f"Add it to `inputs`, or use one of {', '.join(rankings)}.",
                )

    def answer(self, request: Request, context: StageContext) -> Reply:
        lanes = (route.lane for route in self.routes if route.takes(request.query))
        return Reply(lane=next(lanes, self.default))
