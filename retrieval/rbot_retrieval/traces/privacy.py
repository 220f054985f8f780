"""What of a trace is kept: users' words go through their redaction, and passages are left out."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from rbot_retrieval.model.runs import Hit
from rbot_retrieval.traces.model import Trace


def without_passages(hits: tuple[Hit, ...]) -> tuple[Hit, ...]:
    """Hits without their text. One that has no id keeps a hash of it, to tell it from others."""
    return tuple(
        [
            hit
            if hit.text is None
            else Hit(*hit[:5], None, None, None if hit.id else hit.digest_in(None), len(hit.text))
            for hit in hits
        ]
    )


def redacted(trace: Trace, redact: Callable[[str], str]) -> Trace:
    """The trace with `redact` applied to its queries, passages, segments and filters."""

    def text(value: str) -> str:
        result = redact(value)
        if not isinstance(result, str):
            raise TypeError("`redact` must return a string")
        return result

    def within(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: within(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [within(item) for item in value]
        return value if value is None or isinstance(value, int | float) else text(str(value))

    def passages(hits: tuple[Hit, ...]) -> tuple[Hit, ...]:
        return tuple(hit._replace(text=text(hit.text)) if hit.text else hit for hit in hits)

    return replace(
        trace,
        query=text(trace.query),
        hits=trace.hits if trace.output or not trace.hits else passages(trace.hits),
        segments=within(trace.segments),
        filters=within(trace.filters),
        stages=tuple(
            replace(stage, hits=passages(stage.hits), query=stage.query and text(stage.query))
            for stage in trace.stages
        ),
    )


def texts_of(trace: Trace) -> list[str]:
    """All that a redaction would be given."""
    texts: list[str] = []

    def note(text: str) -> str:
        texts.append(text)
        return text

    redacted(trace, note)
    return texts
