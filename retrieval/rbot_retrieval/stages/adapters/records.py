"""Reading hits out of the records of a store or a service."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from rbot_retrieval.formats.fields import listing
from rbot_retrieval.formats.hits import HIT, empty_text_key, parse_hit
from rbot_retrieval.model.runs import Hit
from rbot_retrieval.system.settings import Settings
from rbot_retrieval.system.web import ServiceError

Record = Mapping[str, Any]


class HitFields(Settings):
    """Where a record holds each part of a hit, as dotted paths. Usual names need no entry."""

    id: str | None = None
    """The record's own id."""
    doc: str | None = None
    """The id or path of the hit's document."""
    text: str | None = None
    """The hit's text."""
    start: str | None = None
    """Where the hit starts in its document, in characters."""
    end: str | None = None
    """Where the hit ends in its document."""
    score: str | None = None
    """The score, which is higher for a better hit. A vector store's own is used by default."""
    metadata: str | None = None
    """The object that holds the fields to filter on."""

    def paths(self, record: Record) -> dict[str, str]:
        """The path of each part in this record. A part that is named as "" has none."""
        named = {part: path for part, path in self if path is not None}
        paths = {"text": empty_text_key(record), **HIT.keys(record), **named}
        return {part: path for part, path in paths.items() if path}

    def hits(self, records: Sequence[Any]) -> list[Hit]:
        """A hit for each record. A named path that none of them has is taken for a mistake."""
        for part in ("id", "doc", "text"):
            path = getattr(self, part)
            if path and records and all(follow(record, path) is None for record in records):
                raise ServiceError(
                    f"no result has `{path}`, which `fields.{part}` names. {contents(records[0])}"
                )
        try:
            return [self._hit(record) for record in records]
        except ValueError as error:
            raise ServiceError(f"{error}. Say where each part is in `fields`.") from None

    def _hit(self, record: Any) -> Hit:
        if not isinstance(record, Mapping):
            return parse_hit(record)
        paths = self.paths(record)
        parts = {part: follow(record, path) for part, path in paths.items()}
        if all(parts.get(part) is None for part in ("id", "doc", "text")):
            raise ValueError(f"a result has no id, document or text. {contents(record)[:-1]}")
        # Other fields are metadata too, so that a later stage can filter or boost on them.
        others = {key: value for key, value in record.items() if key not in paths.values()}
        nested = parts.pop("metadata", None)
        metadata = {**others, **(nested if isinstance(nested, Mapping) else {})}
        return parse_hit({**parts, "metadata": metadata})


def follow(value: Any, path: str) -> Any:
    """What a dotted path leads to, or None. A number picks from a list. Keys may hold dots."""
    if not path:
        return value
    if isinstance(value, Mapping):
        if path in value:
            return value[path]
        keys = (key for key in value if path.startswith(f"{key}."))
        found = (follow(value[key], path[len(str(key)) + 1 :]) for key in keys)
        return next((each for each in found if each is not None), None)
    step, _, rest = path.partition(".")
    if isinstance(value, list) and step.isdecimal() and int(step) < len(value):
        return follow(value[int(step)], rest)
    return None


def contents(value: Any) -> str:
    """A sentence that names the paths in a reply, and none of its values."""
    if not isinstance(value, Mapping):
        return f"It is {'a list' if isinstance(value, list) else 'a plain value'}."
    paths = []
    for key, inner in value.items():
        nested = isinstance(inner, Mapping) and inner
        paths += [f"{key}.{each}" for each in inner] if nested else [str(key)]
    return f"It has {listing(paths, 12)}." if paths else "It is empty."
