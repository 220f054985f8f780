"""What `rbot explain` tells of one query."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field

from rbot_analyzers.history.lineage import Lineage
from rbot_analyzers.report.advisor import Concern
from rbot_analyzers.report.base import Model, Private, QueryText
from rbot_analyzers.report.pipeline import StageView
from rbot_analyzers.report.queries import QueryReport


class TraceView(Model):
    """One time that a user asked the query."""

    id: str
    time: str | None = None
    seconds: float | None = None
    results: int | None = None
    hits: tuple[str, ...] = ()
    """The names of the first few that were served."""
    failed: bool = False
    query: QueryText = None
    segments: Annotated[dict[str, str], Private.QUERY] = {}
    """Both are production text, which is published only under `traces.show_text`."""


class TraceMatches(Model):
    count: int
    latest: tuple[TraceView, ...]
    """The newest first."""


class Explanation(Model):
    schema_version: Literal[1] = Field(default=1, alias="schema")
    k: int
    query: QueryReport
    """As in a report without a base."""
    passages: Annotated[dict[str, str], Private.PASSAGE] = {}
    stages: tuple[StageView, ...]
    origin: Annotated[dict[str, str], Private.PASSAGE] = {}
    """What the query records of how it came to be, beyond its kind."""
    labeled_by: tuple[str, ...] = ()
    lineage: Lineage | None = None
    """Null without a history."""
    traces: TraceMatches | None = None
    """Null if no trace asks it."""
    advice: tuple[Concern, ...] = ()
    """What the Advisor last found that concerns it."""
