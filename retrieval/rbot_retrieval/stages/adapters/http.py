"""The `http` stage, for any service that answers in JSON, and its request templates."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, Self
from urllib.parse import quote

from pydantic import JsonValue, field_validator, model_validator

from rbot_retrieval.formats.text import well_formed
from rbot_retrieval.model.filters import Condition, parse_filters
from rbot_retrieval.pipeline.parts import Traits
from rbot_retrieval.pipeline.stage import Reply, Request, StageContext
from rbot_retrieval.stages.adapters.records import contents, follow
from rbot_retrieval.stages.adapters.remote import Backend, RemoteSpec
from rbot_retrieval.stages.dense.vectors import Vectors
from rbot_retrieval.system.web import VARIABLE, Client, Secrets, ServiceError

_SECRET_NAME = re.compile(r"(?i)authorization|cookie|(api[-_]?key|token|secret|password)$")
_USUAL_LISTS = ("", "hits", "results")
_UNFILTERED = "has no `{{filters}}` in its request, so the query's filters were not applied"
PLACEHOLDERS = ("query", "k", "filters", "filter_clauses", "vector")

_PLACEHOLDER = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_EITHER = re.compile(f"{_PLACEHOLDER.pattern}|{VARIABLE.pattern}")


class Http(RemoteSpec):
    """A request for each query. Strings in it may hold `{{query}}`, `{{k}}` and `${NAME}`."""

    TRAITS = Traits(self_contained=True)

    url: str
    """The service's address."""
    method: Literal["GET", "POST"] | None = None
    """By default POST with a `body`, and GET without."""
    params: dict[str, str | int | float | bool] = {}
    """The parameters of the query string."""
    headers: dict[str, str] = {}
    """Headers to send, such as `Authorization = "Bearer ${SEARCH_TOKEN}"`."""
    body: JsonValue = None
    """The JSON to send, as a table or as a string of JSON."""
    hits: str | None = None
    """The dotted path of the list of results. By default the reply, its `hits` or `results`."""

    @field_validator("body")
    @classmethod
    def _parsed(cls, body: JsonValue) -> Any:
        try:
            return json.loads(body) if isinstance(body, str) else body
        except ValueError as error:
            raise ValueError(
                f'is not JSON: {error}. Put each placeholder in quotes, as in "{{{{k}}}}"'
            ) from None

    @field_validator("params", "headers")
    @classmethod
    def _hold_no_secret(cls, table: dict[str, Any]) -> dict[str, Any]:
        for name, value in table.items():
            if _SECRET_NAME.search(name) and not VARIABLE.search(str(value)):
                raise ValueError(
                    f"`{name}` holds a secret. Put it in the environment, and write `${{NAME}}`"
                )
        return table

    @model_validator(mode="after")
    def _asks_the_query(self) -> Self:
        used = placeholders(self.template)
        if unknown := sorted(used.difference(PLACEHOLDERS)):
            known = ", ".join(PLACEHOLDERS)
            raise ValueError(f"`{{{{{unknown[0]}}}}}` is not a placeholder; they are {known}")
        if used.isdisjoint(("query", "vector")):
            raise ValueError("the request needs `{{query}}` in its `url`, `params` or `body`")
        return self

    @property
    def template(self) -> list[object]:
        return [self.url, self.params, self.headers, self.body]

    @property
    def embeds(self) -> bool:
        return "vector" in placeholders(self.template)

    def connect(self, context: StageContext, secrets: Secrets) -> Backend:
        for name in sorted(variables(self.template)):
            secrets.read(name)
        return _Service(self, secrets)


class _Service(Backend):
    def __init__(self, spec: Http, secrets: Secrets) -> None:
        self._spec = spec
        self._client = Client(timeout=spec.timeout, retries=spec.retries, secrets=secrets)
        used = placeholders(spec.template)
        self._filters = not used.isdisjoint(("filters", "filter_clauses"))

    def ask(self, request: Request, vector: Vectors | None) -> Reply:
        spec, secrets, query = self._spec, self._client.secrets, request.query
        values = {
            "query": well_formed(query.text),
            "k": request.k,
            "filters": dict(query.filters),
            "filter_clauses": filter_clauses(parse_filters(query.filters), self._path_of),
            "vector": None if vector is None else vector.tolist(),
        }

        def texts(table: dict[str, Any]) -> dict[str, str]:
            return {key: fill_text(each, values, secrets) for key, each in table.items()}

        reply = self._client.request(
            spec.method or ("GET" if spec.body is None else "POST"),
            fill_text(spec.url, values, secrets, lambda text: quote(text, safe="")),
            body=fill(spec.body, values, secrets),
            params=texts(spec.params),
            headers=texts(spec.headers),
        )
        hits = spec.fields.hits(self._results(reply))
        unfiltered = query.filters and not self._filters
        return Reply(tuple(hits), warnings=(_UNFILTERED,) if unfiltered else (), served=True)

    def close(self) -> None:
        self._client.close()

    def _results(self, reply: object) -> list[Any]:
        named = self._spec.hits
        for path in _USUAL_LISTS if named is None else (named,):
            if isinstance(results := follow(reply, path), list):
                return results
        place = "" if named is None else f" at `{named}`"
        raise ServiceError(
            f"the reply has no list of results{place}. {contents(reply)} Give its path in `hits`."
        )

    def _path_of(self, field: str) -> str:
        """A filter's field as Elasticsearch knows it, which is without `_source`."""
        fields = self._spec.fields
        if field == "doc":
            path = fields.doc or field
        else:
            path = f"{fields.metadata}.{field}" if fields.metadata else field
        return path.removeprefix("_source.")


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


def fill_text(
    template: object,
    values: Mapping[str, object],
    secrets: Secrets,
    escape: Callable[[str], str] = str,
) -> str:
    """A text filled in one pass, so that `${NAME}` in a query cannot read the environment."""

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
