"""Filters as conditions in PostgreSQL. Names and values are quoted by psycopg, never by hand."""

from __future__ import annotations

import json
from collections.abc import Mapping

from psycopg.sql import SQL, Composable, Identifier, Literal

from rbot_retrieval.formats.fields import listing
from rbot_retrieval.model.filters import Condition, Scalar
from rbot_retrieval.system.dates import instant
from rbot_retrieval.system.web import ServiceError

_WHOLE_NUMBERS = ("smallint", "integer", "bigint")
_SIGNS = {"gt": SQL(">"), "gte": SQL(">="), "lt": SQL("<"), "lte": SQL("<="), "eq": SQL("=")}


def where(condition: Condition, path: str, columns: Mapping[str, str]) -> Composable:
    """The condition on a column, or on a path in a JSON column. `columns` gives their types."""
    column, _, inner = (path, "", "") if path in columns else path.partition(".")
    in_json = columns.get(column) in ("json", "jsonb")
    if column not in columns or (inner and not in_json):
        raise ServiceError(
            f"a filter names `{condition.field}`, and the table has {listing(list(columns), 12)}. "
            "If it is a key in a JSON column, name that column in `fields.metadata`."
        )

    def test(op: str, value: Scalar) -> Composable:
        if in_json:
            dated = condition.field == "timestamp" or op != "eq"
            return _json_test(column, inner, op, value, dated)
        # An untyped literal takes the column's type, so that an index on it is used.
        literal = Literal(value if isinstance(value, str) else json.dumps(value))
        if isinstance(value, float) and columns[column].startswith(_WHOLE_NUMBERS):
            literal = Literal(value)
        if columns[column].endswith("[]"):
            template = SQL("EXISTS (SELECT FROM unnest({}) AS u(item) WHERE u.item {} {})")
        else:
            template = SQL("{} {} {}")
        return template.format(Identifier(column), _SIGNS[op], literal)

    if isinstance(condition.value, tuple):
        choices = [test("eq", value) for value in condition.value] or [SQL("false")]
        return SQL("({})").format(SQL(" OR ").join(choices))
    if condition.op == "ne":
        return SQL("({}) IS NOT TRUE").format(test("eq", condition.value))
    return test(condition.op, condition.value)


def _json_test(column: str, inner: str, op: str, value: Scalar, dated: bool) -> Composable:
    lookup = SQL("coalesce({column}::jsonb -> {whole}::text, {column}::jsonb #> {steps}::text[])")
    item = lookup.format(
        column=Identifier(column),
        whole=Literal(inner),
        steps=Literal(inner.split(".") if inner else []),
    )
    moment = instant(value) if dated and isinstance(value, str) else None
    if moment is not None:
        template = SQL(
            "CASE jsonb_typeof({item}) WHEN 'number' THEN to_timestamp({item}::float8) "
            "WHEN 'string' THEN ({item} #>> ARRAY[]::text[])::timestamptz END {sign} {value}"
        )
        return template.format(item=item, sign=_SIGNS[op], value=Literal(moment))
    literal = Literal(json.dumps(value))
    if op == "eq":  # Containment also finds a value in a list.
        return SQL("{} @> {}::jsonb").format(item, literal)
    template = SQL(
        "(jsonb_typeof({item}) = jsonb_typeof({value}::jsonb) AND {item} {sign} {value}::jsonb)"
    )
    return template.format(item=item, sign=_SIGNS[op], value=literal)
