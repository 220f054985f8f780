"""The base of every table in the config."""

from __future__ import annotations

from collections.abc import Callable

from pydantic import AfterValidator, BaseModel, ConfigDict

from rbot_retrieval.system.errors import RbotError


class Settings(BaseModel):
    """A frozen config table that refuses unknown keys. Each field has a docstring for the docs."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        defer_build=True,
    )


def parsed_by(parse: Callable[[str], object]) -> AfterValidator:
    """Holds a text to a parser, whose error and fix are then reported at the text's key."""

    def check(text: str) -> str:
        try:
            parse(text)
        except RbotError as error:
            raise ValueError(str(error)) from None
        return text

    return AfterValidator(check)
