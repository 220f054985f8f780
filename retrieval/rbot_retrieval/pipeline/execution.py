"""Running queries through the stage graph."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Self

from rbot_retrieval.model.chunks import Chunks
from rbot_retrieval.model.documents import Corpus
from rbot_retrieval.model.runs import Hit, Result, Run, StageRecord, Surplus, Usage
from rbot_retrieval.model.suite import Query
from rbot_retrieval.pipeline.graph import PipelineSpec
from rbot_retrieval.pipeline.locating import Locator
from rbot_retrieval.pipeline.node import Answer, Node, StandIn
from rbot_retrieval.pipeline.stage import Reply, Request, StageContext, UnavailableError
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.system.redaction import name_redactor, redact
from rbot_retrieval.system.workspace import Workspace

_DUPLICATES = "returned the same hit more than once. It keeps its ranks and is credited once"
_BLANK = "returned hits whose text is empty. They count as no hits"
_UNLOCATED = (
    "returned hits that could not be placed in their documents. They match quotes only by "
    "their text"
)


class Pipeline:
    """An open pipeline. A stage starts when a query first needs it, and stops on `close`.

    With `reuse=False` every stage really runs, as measuring its time or its noise requires.
    """

    def __init__(
        self,
        spec: PipelineSpec,
        workspace: Workspace,
        corpus: Corpus | None,
        chunks: Callable[[], Chunks],
        *,
        reuse: bool = True,
    ) -> None:
        self.spec = spec
        self._workspace = workspace
        chunks = cache(chunks)
        self._locator = Locator(corpus, None if spec.chunker is None else chunks, workspace.root)
        self._nodes = {}
        for name, stage in spec.stages.items():
            own_chunks = partial(_needs_corpus, name) if corpus is None else chunks
            context = StageContext(name, workspace, corpus, own_chunks, spec.rankings(name), reuse)
            self._nodes[name] = Node(stage, context, reuse=reuse)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        with ExitStack() as stack:
            for node in self._nodes.values():
                stack.callback(node.close)

    def run(
        self,
        queries: Sequence[Query],
        *,
        k: int | None = None,
        stand_ins: Mapping[str, StandIn] | None = None,
    ) -> Run:
        """Each query's best `k` hits, with a record of every stage that ran for it.

        `Result.seconds` is None where a reply came from the cache. That stage's record holds
        the time that it took when it ran.
        """
        k = k or self.spec.k
        asked = [Query(query.id, query.text, filters=query.filters) for query in queries]
        walk = _Walk(self.spec, self._nodes, self._locator, self._workspace, k, stand_ins or {})
        walk.visit(self.spec.output, asked)
        results = {query.id: walk.result(query.id) for query in asked}
        traits = self.spec.traits
        if (traits.user_code or traits.external) and (rename := name_redactor(self._workspace)):
            results = {query: _with_names(result, rename) for query, result in results.items()}
        return Run(k, results, walk.warnings())


def _needs_corpus(name: str) -> Chunks:
    raise RbotError(
        f"Stage `{name}` needs the documents, and there is no corpus.",
        fix="Set `corpus` in the config.",
    )


@dataclass(frozen=True, slots=True)
class _Step:
    """A stage's reply to one query, with its hits located and cut to the stage's depth."""

    reply: Reply
    cached: bool = False
    unknown: tuple[str, ...] = ()


class _Walk:
    """One run. A stage is asked about a query only once another needs it, so lanes can idle."""

    def __init__(
        self,
        spec: PipelineSpec,
        nodes: dict[str, Node],
        locator: Locator,
        workspace: Workspace,
        k: int,
        stand_ins: Mapping[str, StandIn],
    ) -> None:
        self._stand_ins = stand_ins
        self._spec, self._nodes, self._locator, self._k = spec, nodes, locator, k
        self._redact = cache(partial(redact, workspace=workspace))
        self._output = spec.output
        self._steps: dict[str, dict[str, _Step]] = {name: {} for name in spec.order}
        self._failures: dict[str, str] = {}
        self._notes: dict[tuple[str, str], list[str]] = defaultdict(list)

    def visit(self, name: str, queries: Sequence[Query]) -> None:
        """Give each query a step at this stage, unless it fails on the way."""
        routes = self._spec.stages[name].kind == "router"
        transform = self._spec.transform(name)
        rankings = () if routes else self._spec.rankings(name)
        queries = [query for query in queries if query.id not in self._steps[name]]
        for needed in filter(None, (transform, *rankings)):
            self.visit(needed, self._alive(queries))
        queries = self._alive(queries)
        depth = self._spec.depth(name, self._k)
        requests = [
            Request(
                self._transformed(query, transform),
                depth,
                tuple(self._steps[each][query.id].reply.hits for each in rankings),
            )
            for query in queries
        ]
        answers = self._nodes[name].answer(requests, self._stand_ins.get(name))
        if routes:
            self._follow_lanes(name, queries, requests, answers)
        else:
            for request, answer in zip(requests, answers, strict=True):
                self._keep(name, request, answer)

    def result(self, query_id: str) -> Result:
        steps = {name: each[query_id] for name, each in self._steps.items() if query_id in each}
        replies = [step.reply for step in steps.values()]
        failure = self._failures.get(query_id)
        last = Reply() if failure else steps[self._output].reply
        measured = not any(step.cached for step in steps.values())
        return Result(
            hits=last.hits[: self._k],
            error=failure,
            unknown_ids=tuple(dict.fromkeys(i for step in steps.values() for i in step.unknown)),
            tied=_tied(last, self._k),
            seconds=sum(reply.seconds or 0 for reply in replies) if measured else None,
            stages=tuple(r for name, step in steps.items() for r in self._records(name, step)),
            usage=_total([reply.usage for reply in replies if reply.usage is not None]),
            answer=next((reply.answer for reply in reversed(replies) if reply.answer), None),
            surplus=last.surplus,
        )

    def warnings(self) -> tuple[str, ...]:
        def where(ids: list[str]) -> str:
            more = f" and {len(ids) - 1} more" if len(ids) > 1 else ""
            return f"query {min(ids)}{more}"

        return tuple(
            f"Stage `{name}`{'' if note[:1].islower() else ':'} {note.rstrip('.')} ({where(ids)})."
            for (name, note), ids in sorted(self._notes.items())
        )

    def _alive(self, queries: Sequence[Query]) -> list[Query]:
        return [query for query in queries if query.id not in self._failures]

    def _transformed(self, query: Query, transform: str | None) -> Query:
        text = None if transform is None else self._steps[transform][query.id].reply.query
        return query if text is None else replace(query, text=text)

    def _follow_lanes(
        self, name: str, queries: list[Query], requests: list[Request], answers: list[Answer]
    ) -> None:
        lanes = self._spec.rankings(name)
        for lane in lanes:
            chosen = zip(queries, answers, strict=True)
            self.visit(lane, [query for query, answer in chosen if answer.reply.lane == lane])
        for request, (reply, cached, _) in zip(requests, answers, strict=True):
            if reply.error is None and reply.lane not in lanes:
                reply = Reply(error=f"chose {reply.lane!r}; its lanes are {', '.join(lanes)}")
            elif reply.lane is not None and request.query.id not in self._failures:
                taken = self._steps[reply.lane][request.query.id].reply
                reply = replace(reply, hits=taken.hits, tied=taken.tied)
                request = replace(request, inputs=(taken.hits,))
            self._keep(name, request, Answer(reply, cached))

    def _keep(self, name: str, request: Request, answer: Answer) -> None:
        reply, query_id = answer.reply, request.query.id
        unknown: tuple[str, ...] = ()
        notes = [self._redact(warning) for warning in reply.warnings]
        if answer.located:
            reply = replace(reply, hits=reply.hits[: request.k])
        elif reply.error is None:
            if any(hit.is_blank for hit in reply.hits):
                notes.append(_BLANK)
                reply = replace(reply, hits=_readable(reply.hits))
            try:
                # A `depth` says where the app's list is cut, and so does a stage that reads it.
                if reply.served and name == self._output and not self._spec.stages[name].depth:
                    reply = replace(reply, surplus=self._surplus(reply.hits[request.k :]))
                reply, unknown = self._located(reply, request, notes)
            except UnavailableError as error:
                reply = Reply(error=str(error))
        if reply.error is not None:
            reply = replace(reply, hits=(), error=self._redact(reply.error) or "failed")
            self._failures.setdefault(query_id, f"Stage `{name}`: {reply.error}")
        for note in dict.fromkeys(notes):
            self._notes[name, note].append(query_id)
        self._steps[name][query_id] = _Step(reply, answer.cached, unknown)

    def _surplus(self, hits: Sequence[Hit]) -> Surplus:
        with_text = [hit for hit in hits if hit.text is not None]
        others = self._locator.locate([hit for hit in hits if hit.text is None]).hits
        return Surplus(len(hits), sum(hit.size or 0 for hit in (*with_text, *others)))

    def _located(
        self, reply: Reply, request: Request, notes: list[str]
    ) -> tuple[Reply, tuple[str, ...]]:
        given = [hit for hits in request.inputs for hit in hits]
        hits, unknown, unlocated = self._locator.locate(reply.hits[: request.k], given)
        if unlocated:
            notes.append(_UNLOCATED)
        if _repeats(hits) and not any(map(_repeats, request.inputs)):
            notes.append(_DUPLICATES)
        inner = tuple(
            replace(record, hits=self._locator.locate(_readable(record.hits)).hits)
            for record in reply.inner
        )
        return replace(reply, hits=hits, tied=_tied(reply, request.k), inner=inner), unknown

    def _records(self, name: str, step: _Step) -> list[StageRecord]:
        spec, reply = self._spec.stages[name], step.reply
        inner = [
            replace(
                record,
                name=f"{name}/{record.name}",
                inputs=tuple(f"{name}/{each}" for each in record.inputs),
                error=record.error and self._redact(record.error),
            )
            for record in reply.inner
        ]
        own = StageRecord(
            name,
            spec.kind,
            reply.hits,
            spec.inputs,
            reply.seconds,
            reply.query,
            reply.lane,
            reply.error,
            reply.surplus,
        )
        return [*inner, own]


def _readable(hits: Sequence[Hit]) -> tuple[Hit, ...]:
    return tuple(hit for hit in hits if not hit.is_blank)


def _with_names(result: Result, rename: Callable[[str], str]) -> Result:
    def renamed(hits: Sequence[Hit]) -> tuple[Hit, ...]:
        return tuple(
            h._replace(doc=h.doc and rename(h.doc), id=h.id and rename(h.id)) for h in hits
        )

    return replace(
        result,
        hits=renamed(result.hits),
        unknown_ids=tuple(map(rename, result.unknown_ids)),
        stages=tuple(replace(record, hits=renamed(record.hits)) for record in result.stages),
    )


def _repeats(hits: Sequence[Hit]) -> bool:
    return len(set(map(Locator.identity, hits))) < len(hits)


def _tied(reply: Reply, k: int) -> bool:
    if len(reply.hits) <= k:
        return reply.tied
    last, next_out = reply.hits[k - 1].score, reply.hits[k].score
    return last is not None and last == next_out


def _total(usages: Sequence[Usage]) -> Usage | None:
    tokens = [usage.tokens for usage in usages if usage.tokens is not None]
    costs = [usage.cost for usage in usages if usage.cost is not None]
    return Usage(sum(tokens) if tokens else None, sum(costs) if costs else None) if usages else None
