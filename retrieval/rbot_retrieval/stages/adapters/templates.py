"""Request templates: `{{query}}` and its kin, and `${NAME}` from the environment."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import quote

from rbot_retrieval.model.filters import Condition
from rbot_retrieval.system.web import VARIABLE, Secrets

PLACEHOLDERS = ("query", "k", "filters", "filter_clauses", "vector")

_PLACEHOLDER = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_EITHER = re.compile(f"{_PLACEHOLDER.pattern}|{VARIABLE.pattern}")


def placeholders(template: object) -> set[str]:
    """The names between double braces, anywhere in the template."""
    return {name for text in _strings(template) for name in _PLACEHOLDER.findall(text)}


def variables(template: object) -> set[str]:
    """The environment variables that the template names."""
    return {name for text in _strings(template) for name in VARIABLE.findall(text)}


def fill(template: Any, values: Mapping[str, object], secrets: Secrets) -> Any:
    """A JSON value, filled in. A string that is just one placeholder takes its value's type."""
    if isinstance(template, Mapping):
        return {key: fill(inner, values, secrets) for key, inner in template.items()}
    if isinstance(template, list):
        return [fill(inner, values, secrets) for inner in template]
    if not isinstance(template, str):
        return template
    whole = _PLACEHOLDER.fullmatch(template)
    return values[whole[1]] if whole else fill_text(template, values, secrets)


def fill_url(template: str, values: Mapping[str, object], secrets: Secrets) -> str:
    return fill_text(template, values, secrets, lambda text: quote(text, safe=""))


def fill_text(
    template: object,
    values: Mapping[str, object],
    secrets: Secrets,
    escape: Callable[[str], str] = str,
) -> str:
    """It takes one pass, so that a query which holds `${NAME}` cannot read the environment."""

    def filled(match: re.Match[str]) -> str:
        return secrets.read(match[2]) if match[2] else escape(_text(values[match[1]]))

    return _EITHER.sub(filled, _text(template))


def filter_clauses(conditions: Sequence[Condition], path_of: Callable[[str], str]) -> list[object]:
    """Conditions as the clauses of a `bool` query in Elasticsearch and OpenSearch."""

    def clause(condition: Condition) -> object:
        field, value = path_of(condition.field), condition.value
        if isinstance(value, tuple):
            return {"terms": {field: list(value)}}
        if condition.op == "eq":
            return {"term": {field: value}}
        if condition.op == "ne":
            return {"bool": {"must_not": {"term": {field: value}}}}
        return {"range": {field: {condition.op: value}}}

    return [clause(condition) for condition in conditions]


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def _strings(template: object) -> Iterator[str]:
    if isinstance(template, str):
        yield template
    elif isinstance(template, Mapping | list):
        for inner in template.values() if isinstance(template, Mapping) else template:
            yield from _strings(inner)
