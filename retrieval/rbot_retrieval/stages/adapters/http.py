"""The `http` stage: any search service that answers in JSON."""

from __future__ import annotations

import json
import re
from typing import Any, Literal, Self

from pydantic import JsonValue, field_validator, model_validator

from rbot_retrieval.formats.text import well_formed
from rbot_retrieval.model.filters import parse_filters
from rbot_retrieval.pipeline.parts import Traits
from rbot_retrieval.pipeline.stage import Reply, Request, StageContext
from rbot_retrieval.stages.adapters import templates
from rbot_retrieval.stages.adapters.records import contents, follow
from rbot_retrieval.stages.adapters.remote import Backend, RemoteSpec
from rbot_retrieval.stages.dense.vectors import Vectors
from rbot_retrieval.system.web import VARIABLE, Client, Secrets, ServiceError

_SECRET_NAME = re.compile(r"(?i)authorization|cookie|(api[-_]?key|token|secret|password)$")
_USUAL_LISTS = ("", "hits", "results")
_UNFILTERED = "has no `{{filters}}` in its request, so the query's filters were not applied"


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
        used = templates.placeholders(self.template)
        if unknown := sorted(used.difference(templates.PLACEHOLDERS)):
            known = ", ".join(templates.PLACEHOLDERS)
            raise ValueError(f"`{{{{{unknown[0]}}}}}` is not a placeholder; they are {known}")
        if used.isdisjoint(("query", "vector")):
            raise ValueError("the request needs `{{query}}` in its `url`, `params` or `body`")
        return self

    @property
    def template(self) -> list[object]:
        return [self.url, self.params, self.headers, self.body]

    @property
    def embeds(self) -> bool:
        return "vector" in templates.placeholders(self.template)

    def connect(self, context: StageContext, secrets: Secrets) -> Backend:
        for name in sorted(templates.variables(self.template)):
            secrets.read(name)
        return _Service(self, secrets)


class _Service(Backend):
    def __init__(self, spec: Http, secrets: Secrets) -> None:
        self._spec = spec
        self._client = Client(timeout=spec.timeout, retries=spec.retries, secrets=secrets)
        used = templates.placeholders(spec.template)
        self._filters = not used.isdisjoint(("filters", "filter_clauses"))

    def ask(self, request: Request, vector: Vectors | None) -> Reply:
        spec, secrets, query = self._spec, self._client.secrets, request.query
        values = {
            "query": well_formed(query.text),
            "k": request.k,
            "filters": dict(query.filters),
            "filter_clauses": templates.filter_clauses(parse_filters(query.filters), self._path_of),
            "vector": None if vector is None else vector.tolist(),
        }

        def texts(table: dict[str, Any]) -> dict[str, str]:
            return {key: templates.fill_text(each, values, secrets) for key, each in table.items()}

        reply = self._client.request(
            spec.method or ("GET" if spec.body is None else "POST"),
            templates.fill_url(spec.url, values, secrets),
            body=templates.fill(spec.body, values, secrets),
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
