"""What user code is given for a request, and how its result is read, in each role."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, get_args

from rbot_retrieval.formats.fields import as_mapping, as_number, as_text, wrong
from rbot_retrieval.formats.hits import parse_hit
from rbot_retrieval.formats.text import well_formed
from rbot_retrieval.model.documents import Corpus
from rbot_retrieval.model.runs import Hit, Role, StageRecord, Usage
from rbot_retrieval.pipeline.stage import Reply, Request
from rbot_retrieval.worker import CallResult

_MAIN_FIELD = {"transform": "query", "router": "lane"}


class Exchange:
    """One request to user code."""

    def __init__(
        self, request: Request, role: Role, corpus: Corpus | None, inputs: Sequence[str]
    ) -> None:
        self._request, self._role, self._corpus, self._inputs = request, role, corpus, inputs
        self._given = [hit for hits in request.inputs for hit in hits]

    def arguments(self) -> dict[str, Any]:
        request, query = self._request, self._request.query
        arguments: dict[str, Any] = {
            "query": query.text,
            "query_id": query.id,
            "k": request.k,
            "filters": dict(query.filters),
        }
        rankings = [[self._shown(hit) for hit in hits] for hits in request.inputs]
        if self._role == "router":
            arguments["lanes"] = list(self._inputs)
        elif self._role == "fusion":
            arguments["rankings"] = rankings
        elif rankings:
            arguments["hits"] = rankings[0]
        return arguments

    def reply(self, outcome: CallResult) -> Reply:
        """A result of the wrong shape fails the query."""
        try:
            reply = Reply(error=outcome.error) if outcome.error else self._read(outcome.result)
        except ValueError as error:
            reply = Reply(error=str(error))
        return replace(reply, seconds=outcome.seconds, warnings=outcome.warnings)

    def _shown(self, hit: Hit) -> dict[str, Any]:
        document = None if self._corpus is None else self._corpus.get(hit.doc)
        return {
            "id": _handle(hit),
            "doc": hit.doc,
            "text": hit.text_in(self._corpus),
            "start": hit.start,
            "end": hit.end,
            "score": hit.score,
            "title": document.title if document else "",
            "timestamp": document.timestamp if document else None,
            "metadata": {**(document.metadata if document else {}), **(hit.metadata or {})},
        }

    def _read(self, result: object) -> Reply:
        main = _MAIN_FIELD.get(self._role, "hits")
        record = result if isinstance(result, dict) and main in result else {main: result}
        value, answer = record[main], record.get("answer")
        reply = Reply(
            inner=_inner_stages(record.get("stages") or []),
            usage=_usage(record),
            answer=None if answer is None else well_formed(as_text(answer, "`answer`")),
        )
        if main == "hits":
            hits = self._hits(value)
            # The length of any other list follows from how many candidates rbot passed in.
            chose = self._role == "reranker" and len(hits) < len(self._given)
            return replace(reply, hits=hits, served=chose or self._role == "source")
        if not isinstance(value, str):
            raise wrong(f"the result of a {self._role}", f"the {main}, as a string", value)
        text = well_formed(value)
        return replace(reply, query=text) if main == "query" else replace(reply, lane=text)

    def _hits(self, items: object) -> tuple[Hit, ...]:
        if not isinstance(items, list):
            raise wrong("the result", "a list of hits, or a mapping with `hits`", items)
        given = self._given
        if self._role != "fusion" and items and len(items) == len(given):
            if all(isinstance(item, bool) for item in items):
                return tuple(hit for hit, keep in zip(given, items, strict=True) if keep)
            if self._are_scores(items):
                scores = [as_number(item, "a score") for item in items]
                order = sorted(range(len(given)), key=lambda at: -scores[at])
                return tuple(given[at]._replace(score=scores[at]) for at in order)
        if given and any(isinstance(item, float) for item in items):
            raise ValueError(f"gave {len(items)} scores for {len(given)} hits")
        hits = [parse_hit(item) for item in items]
        by_handle: dict[str | None, list[Hit]] = {}
        for hit in given:
            by_handle.setdefault(_handle(hit), []).append(hit)
        return tuple(self._restored(hit, by_handle.get(hit.id, [])) for hit in hits)

    def _are_scores(self, items: list[Any]) -> bool:
        """Whole numbers are ids only if they are the very ids that were given."""
        numbers = all(isinstance(item, int | float) for item in items)
        return numbers and sorted(map(str, items)) != sorted(map(_handle, self._given))

    def _restored(self, hit: Hit, same_id: list[Hit]) -> Hit:
        """The input hit that user code returned, or `hit` itself if the code changed it."""
        for given in same_id:
            same_text = hit.text in (None, given.text_in(self._corpus) or "")
            same_span = hit.start in (None, given.start) and hit.end in (None, given.end)
            if same_text and same_span and hit.doc in (None, given.doc):
                # Several chunks may bear their document's id. Each is taken in turn.
                same_id.append(same_id.pop(same_id.index(given)))
                return given._replace(score=hit.score, metadata=hit.metadata or given.metadata)
        return hit


def _handle(hit: Hit) -> str:
    """An id for every hit, so that user code can answer with ids."""
    if hit.id is not None:
        return hit.id
    if hit.doc is not None and hit.start is not None:
        return f"{hit.doc}:{hit.start}-{hit.end}"
    return hit.digest_in(None) or hit.name


def _usage(record: Mapping[str, Any]) -> Usage | None:
    tokens, cost = (_amount(record, name) for name in ("tokens", "cost"))
    if tokens is None and cost is None:
        return None
    return Usage(None if tokens is None else round(tokens), cost)


def _amount(record: Mapping[str, Any], name: str) -> float | None:
    amount = None if record.get(name) is None else as_number(record[name], f"`{name}`")
    if amount is not None and amount < 0:
        raise wrong(f"`{name}`", "0 or more", amount)
    return amount


def _inner_stages(stages: object) -> tuple[StageRecord, ...]:
    if not isinstance(stages, list):
        raise wrong("`stages`", "a list", stages)
    records: list[StageRecord] = []
    for stage in stages:
        records.append(_inner_stage(as_mapping(stage, "an inner stage"), records))
    return tuple(records)


def _inner_stage(stage: Mapping[str, Any], before: Sequence[StageRecord]) -> StageRecord:
    def text(key: str) -> str | None:
        return None if stage.get(key) is None else well_formed(as_text(stage[key], f"`{key}`"))

    names = [record.name for record in before]
    name, role, hits = text("name"), stage.get("role", "source"), stage.get("hits") or []
    if not name or name in names:
        raise wrong("an inner stage's `name`", "a name of its own", name)
    if role not in get_args(Role):
        raise wrong(f"the role of `{name}`", f"one of {', '.join(get_args(Role))}", role)
    if not isinstance(hits, list):
        raise wrong(f"the hits of `{name}`", "a list", hits)
    inputs = stage.get("inputs")
    if inputs is None:
        inputs = _usual_inputs(role, before)
    if not isinstance(inputs, list) or any(each not in names for each in inputs):
        raise wrong(f"the inputs of `{name}`", "a list of the stages before it", inputs)
    return StageRecord(
        name,
        role,
        tuple(map(parse_hit, hits)),
        tuple(inputs),
        _amount(stage, "seconds"),
        text("query"),
        text("lane"),
        text("error"),
    )


def _usual_inputs(role: Role, before: Sequence[StageRecord]) -> list[str]:
    """A fusion reads all that is unread, a source the last transform, others the last ranking."""
    wants_query = role in ("source", "transform")
    fitting = [each.name for each in before if (each.role == "transform") == wants_query]
    read = {name for each in before for name in each.inputs}
    return [name for name in fitting if name not in read] if role == "fusion" else fitting[-1:]
