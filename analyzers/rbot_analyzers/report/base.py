"""What every stored finding is made of."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict

from rbot_retrieval.model.documents import Place

Verdict = Literal["pass", "inconclusive", "fail"]
Interval = tuple[float, float]


class Private(Enum):
    """Marks a field that holds users' text. Such a field needs a default, to be reset to."""

    PASSAGE = "passage"
    QUERY = "query"


PassageText = Annotated[str | None, Private.PASSAGE]
QueryText = Annotated[str | None, Private.QUERY]


class Model(BaseModel):
    """A frozen part of a stored document. Keys that a later release adds are ignored."""

    model_config = ConfigDict(
        frozen=True,
        allow_inf_nan=False,
        defer_build=True,
        serialize_by_alias=True,
        validate_by_name=True,
    )

    def without_text(self, *kinds: Private) -> Self:
        """A copy without the given kinds of text, at any depth; by default without any."""
        hidden = kinds or tuple(Private)
        update = {
            name: field.get_default(call_default_factory=True)
            if any(mark in hidden for mark in field.metadata)
            else _without_text(getattr(self, name), hidden)
            for name, field in type(self).model_fields.items()
        }
        return self.model_copy(update=update)


def _without_text(value: object, kinds: tuple[Private, ...]) -> object:
    if isinstance(value, Model):
        return value.without_text(*kinds)
    if isinstance(value, dict):
        return {key: _without_text(item, kinds) for key, item in value.items()}
    if type(value) is tuple or type(value) is list:
        return type(value)(_without_text(item, kinds) for item in value)
    return value


class Location(Model):
    """A file and line. The path is POSIX and relative to the config's folder."""

    path: str
    line: int | None = None
    side: Literal["base", "head"] = "head"
    """The version of the file that the line is counted in."""
    page: int | None = None
    """The page or slide, in a file that has no lines."""

    @classmethod
    def of(cls, place: Place | None, side: Literal["base", "head"] = "head") -> Self | None:
        return None if place is None else cls(**place._asdict(), side=side)

    def __str__(self) -> str:
        return str(Place(self.path, self.line, self.page))


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    found = set(verdicts)
    return "fail" if "fail" in found else "inconclusive" if "inconclusive" in found else "pass"
