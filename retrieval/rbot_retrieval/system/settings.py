"""The base of every table in the config."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict

from rbot_retrieval.system.errors import RbotError

T = TypeVar("T")


class Settings(BaseModel):
    """A frozen config table that refuses unknown keys. Each field has a docstring for the docs."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        defer_build=True,
    )


def parsed_by(parse: Callable[[T], object]) -> AfterValidator:
    """A validator that reports the parser's `RbotError` at the config key of the value."""

    def check(value: T) -> T:
        try:
            parse(value)
        except RbotError as error:
            raise ValueError(str(error)) from None
        return value

    return AfterValidator(check)
