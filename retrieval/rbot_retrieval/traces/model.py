"""One search that an application answered."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from rbot_retrieval.model.runs import Hit, StageRecord
from rbot_retrieval.text.quotes import normalize


@dataclass(frozen=True, slots=True)
class Trace:
    """One search in production. A field that was not recorded is None, and is no failure."""

    id: str
    query: str
    time: float | None = None
    """When the search began, in seconds since 1970 UTC."""
    seconds: float | None = None
    hits: tuple[Hit, ...] | None = None
    """What was served, best first."""
    output: str | None = None
    """The stage whose hits were served."""
    found: int | None = None
    """How many results there were, from a log that does not list them."""
    stages: tuple[StageRecord, ...] = ()
    """Each stage comes after its inputs."""
    segments: Mapping[str, str] = field(default_factory=dict)
    filters: Mapping[str, Any] = field(default_factory=dict)
    error: str | None = None


def query_key(text: str) -> str:
    """The form in which two texts are the same query: case, spacing and a final stop aside."""
    return normalize(text).casefold().rstrip("?!.？！。 ") or text.strip()
