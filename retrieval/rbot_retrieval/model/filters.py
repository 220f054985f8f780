"""The filter language of the config and of queries: conditions on a hit's fields."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any, Literal, cast, get_args

import numpy as np
from numpy.typing import NDArray

from rbot_retrieval.model.chunks import Chunks
from rbot_retrieval.model.documents import Corpus, Document
from rbot_retrieval.model.runs import Hit
from rbot_retrieval.system.dates import DATE_FIX, instant, unread_timestamp
from rbot_retrieval.system.errors import RbotError

Operator = Literal["eq", "ne", "in", "gt", "gte", "lt", "lte"]
Scalar = str | int | float | bool

_ORDERS: Mapping[str, Callable[[Any, Any], bool]] = {
    "gt": operator.gt,
    "gte": operator.ge,
    "lt": operator.lt,
    "lte": operator.le,
}
_FIX = (
    'Write a filter as {"field": value}, {"field": [values]} or {"field": {"gte": value}}, '
    f"with the operators {', '.join(get_args(Operator))}."
)


@dataclass(frozen=True, slots=True)
class Condition:
    """One test of one field: `doc`, `timestamp` or a metadata key, dotted where it is nested."""

    field: str
    op: Operator
    value: Scalar | tuple[Scalar, ...]
    """A tuple for `in`, and otherwise one value. Dates are ISO 8601 strings."""

    def holds(self, actual: object) -> bool:
        """Whether a value meets the condition. None meets only `ne`.

        A list meets `ne` if no item is equal, and any other operator if some item does.
        """
        items = actual if isinstance(actual, list | tuple) else () if actual is None else (actual,)
        if self.op in _ORDERS:
            pairs = (_comparable(item, self.value) for item in items)
            return any(pair is not None and _ORDERS[self.op](*pair) for pair in pairs)
        wanted = self.value if isinstance(self.value, tuple) else (self.value,)
        equal = any(self._equal(item, value) for item in items for value in wanted)
        return equal != (self.op == "ne")

    def _equal(self, actual: object, wanted: Scalar) -> bool:
        if self.field == "timestamp" and (moment := instant(actual)) is not None:
            return moment == instant(wanted)
        # `7` equals "7", and `true` "true": front matter and CSV often hold only strings.
        return _spelled(actual) == _spelled(wanted)


def parse_filters(filters: Mapping[str, Any]) -> tuple[Condition, ...]:
    """The conditions of a filter, all of which must hold. A bad one raises `RbotError`."""
    conditions = []
    for field, test in sorted(filters.items()):
        if not isinstance(test, Mapping):
            test = {"in" if isinstance(test, list | tuple) else "eq": test}
        if not test:
            raise RbotError(f"The filter on `{field}` has no operator.", fix=_FIX)
        for op, value in sorted(test.items()):
            if op not in get_args(Operator):
                raise RbotError(f"The filter on `{field}` has no operator `{op}`.", fix=_FIX)
            if (op == "in") != isinstance(value, list | tuple):
                needs = "a list" if op == "in" else "one value"
                raise RbotError(f"`{op}` in the filter on `{field}` takes {needs}.", fix=_FIX)
            parsed = (
                tuple(_scalar(field, item) for item in value)
                if op == "in"
                else _scalar(field, value)
            )
            if field == "timestamp" and op in _ORDERS and instant(parsed) is None:
                why = unread_timestamp(parsed) or "'' is not a date"
                raise RbotError(f"In the filter on `timestamp`, {why}.", fix=DATE_FIX)
            conditions.append(Condition(field, cast("Operator", op), parsed))
    return tuple(conditions)


def field_of(field: str, hit: Hit, corpus: Corpus | None) -> object:
    """A field's value for a hit, or None. Its own metadata goes before its document's."""
    if field == "doc":
        return hit.doc or hit.id
    return _field(field, hit.metadata, None if corpus is None else corpus.get(hit.doc))


def allows(conditions: Sequence[Condition], hit: Hit, corpus: Corpus | None) -> bool:
    """Whether the hit meets every condition."""
    return all(test.holds(field_of(test.field, hit, corpus)) for test in conditions)


def allowed_chunks(chunks: Chunks, conditions: Sequence[Condition]) -> NDArray[np.bool_]:
    """For each chunk, whether it meets every condition."""

    def meets(metadata: Mapping[str, Any] | None, document: Document) -> bool:
        return all(test.holds(_field(test.field, metadata, document)) for test in conditions)

    corpus = chunks.corpus
    by_document = np.fromiter((meets(None, document) for document in corpus), bool, len(corpus))
    allowed = by_document[chunks.docs]
    for index, metadata in chunks.metadata.items():
        allowed[index] = meets(metadata, chunks.document(index))
    return allowed


def _field(field: str, own: Mapping[str, Any] | None, document: Document | None) -> object:
    if document is not None and field == "doc":
        return document.id
    value = _nested(own, field)
    if value is not None or document is None:
        return value
    if field == "timestamp" and document.timestamp is not None:
        return document.timestamp
    return _nested(document.metadata, field)


def _nested(metadata: object, field: str) -> object:
    if not isinstance(metadata, Mapping):
        return None
    if field in metadata:
        return metadata[field]
    outer, dot, inner = field.partition(".")
    return _nested(metadata.get(outer), inner) if dot else None


def _scalar(field: str, value: object) -> Scalar:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, str | int | float):
        return value
    raise RbotError(
        f"The filter on `{field}` has {value!r}, which is not a string, number, boolean or date.",
        fix=_FIX,
    )


def _spelled(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _number(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return None
    with suppress(ValueError, OverflowError):
        return float(value) if math.isfinite(float(value)) else None
    return None


def _comparable(actual: object, wanted: object) -> tuple[Any, Any] | None:
    """Both values as numbers, else as moments, else as strings."""
    left, right = _number(actual), _number(wanted)
    if left is not None and right is not None:
        return left, right
    bound = instant(wanted) if right is None else None
    if bound is not None:
        moment = instant(actual)
        return None if moment is None else (moment, bound)
    if right is not None and not isinstance(wanted, str):
        moment, bound = instant(actual), instant(wanted)
        return None if moment is None or bound is None else (moment, bound)
    return (actual, wanted) if isinstance(actual, str) and isinstance(wanted, str) else None
