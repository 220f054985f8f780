"""The `transform` stage."""

from __future__ import annotations

import re
from typing import Literal

from pydantic import Field, field_validator

from rbot_retrieval.pipeline.stage import Reply, Request, StageContext
from rbot_retrieval.stages.light import LightStage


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
