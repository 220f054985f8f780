"""One stage of a running pipeline: opened on first need, cached, and with failures contained."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from rbot_retrieval.model.runs import Hit
from rbot_retrieval.pipeline.stage import (
    Reply,
    Request,
    Stage,
    StageContext,
    StageSpec,
    UnavailableError,
)
from rbot_retrieval.system.cache import Cache
from rbot_retrieval.system.digests import digest, digest_of, file_digest
from rbot_retrieval.system.errors import RbotError

StandIn = Callable[[Request], Reply | None]
"""Answers in a stage's place, with located hits. Where it gives None, the stage answers."""
_PACKAGE = Path(__file__).parent.parent


class Answer(NamedTuple):
    reply: Reply
    cached: bool = False
    located: bool = False


class Node:
    def __init__(self, spec: StageSpec, context: StageContext, *, reuse: bool) -> None:
        self._spec = spec
        self._context = context
        self._reuse = reuse
        self._stage: Stage | None = None
        self._unavailable: Reply | None = None

    def answer(self, requests: Sequence[Request], stand_in: StandIn | None = None) -> list[Answer]:
        """One answer for each request. Only bad settings or inputs raise."""
        if stand_in is not None:
            given = [stand_in(request) for request in requests]
            rest = iter(self.answer([r for r, g in zip(requests, given, strict=True) if g is None]))
            return [next(rest) if reply is None else Answer(reply, True, True) for reply in given]
        answers: dict[int, Answer] = {}
        if requests and self._unavailable is None:
            try:
                self._fill(answers, requests)
            except UnavailableError as error:
                self._unavailable = Reply(error=str(error))
        failed = Answer(self._unavailable or Reply())
        return [answers.get(at, failed) for at in range(len(requests))]

    def close(self) -> None:
        stage, self._stage = self._stage, None
        if stage is not None:
            stage.close()

    @cached_property
    def _saved(self) -> SavedReplies | None:
        return SavedReplies.of(self._spec, self._context) if self._reuse else None

    def _fill(self, answers: dict[int, Answer], requests: Sequence[Request]) -> None:
        if self._saved is not None:
            loaded = enumerate(self._saved.load(requests))
            answers.update((at, Answer(reply, True)) for at, reply in loaded if reply is not None)
        missing = [at for at in range(len(requests)) if at not in answers]
        if not missing:
            return
        stage = self._open()
        progress, task = self._context.workspace.progress, f"Running {self._context.name}"
        progress(task, 0, len(missing))
        for done in range(0, len(missing), stage.batch_size):
            places = missing[done : done + stage.batch_size]
            batch = [requests[at] for at in places]
            replies = _timed(stage, batch)
            answers.update(zip(places, map(Answer, replies), strict=True))
            if self._saved is not None:
                self._saved.save(batch, replies)
            progress(task, done + len(batch), len(missing))

    def _open(self) -> Stage:
        if self._stage is None:
            try:
                self._stage = self._spec.open(self._context)
            except RbotError:
                raise
            except Exception as error:
                raise UnavailableError(f"{type(error).__name__}: {error}") from error
        return self._stage


def _timed(stage: Stage, batch: Sequence[Request]) -> list[Reply]:
    started = time.perf_counter()
    try:
        replies = stage.run(batch)
    except RbotError:
        raise
    except Exception as error:
        replies = [Reply(error=f"{type(error).__name__}: {error}")] * len(batch)
    if len(replies) != len(batch):
        replies = [Reply(error=f"gave {len(replies)} replies to {len(batch)} queries")] * len(batch)
    share = (time.perf_counter() - started) / len(batch)
    return [replace(each, seconds=share) if each.seconds is None else each for each in replies]


class SavedReplies:
    """The replies that one stage, with these settings and inputs, has given before."""

    def __init__(self, folder: Path, stage_key: str) -> None:
        self._cache = Cache(folder, f"stage:{stage_key}")

    @classmethod
    def of(cls, spec: StageSpec, context: StageContext) -> SavedReplies | None:
        """None where the stage could depend on something that the key would not show."""
        traits, workspace = spec.traits, context.workspace
        built_in = type(spec).__module__.startswith(f"{_PACKAGE.name}.")
        opaque = traits.user_code or traits.external or traits.reads_anything
        if workspace.cache is None or opaque or not built_in:
            return None
        if (own := spec.cache_key(context)) is None:
            return None
        try:
            files = [_content_digest(workspace.path(name)) for name in traits.reads]
        except OSError:
            return None
        settings = {key: value for key, value in spec.identity().items() if key != "inputs"}
        chunks = None if context.corpus is None else context.chunks().fingerprint
        return cls(workspace.cache, digest_of([_code_digest(), settings, own, files, chunks], 32))

    def load(self, requests: Sequence[Request]) -> list[Reply | None]:
        keys = [_key(request) for request in requests]
        found = self._cache.get_many(keys)
        return [_decode(found[key]) if key in found else None for key in keys]

    def save(self, requests: Sequence[Request], replies: Sequence[Reply]) -> None:
        values = {}
        for request, reply in zip(requests, replies, strict=True):
            if reply.error is None and not (reply.inner or reply.usage or reply.answer):
                # Metadata that JSON cannot hold would come back as something else.
                with suppress(TypeError, ValueError):
                    values[_key(request)] = _encode(reply)
        self._cache.put_many(values)


def _key(request: Request) -> str:
    query = request.query
    # The id counts, because precomputed vectors are looked up by it.
    return digest_of([query.id, query.text, dict(query.filters), request.k, request.inputs], 32)


def _encode(reply: Reply) -> bytes:
    fields = [reply.hits, reply.seconds, reply.tied, reply.query, reply.lane, reply.warnings]
    return json.dumps(fields, separators=(",", ":")).encode()


def _decode(value: bytes) -> Reply:
    hits, seconds, tied, query, lane, warnings = json.loads(value)
    return Reply(
        tuple(map(Hit._make, hits)),
        seconds=seconds,
        tied=tied,
        query=query,
        lane=lane,
        warnings=tuple(warnings),
    )


def _content_digest(path: Path) -> str:
    if path.is_dir():
        return digest_of({each.name: _content_digest(each) for each in path.iterdir()}, 32)
    return file_digest(path)


@cache
def _code_digest() -> str:
    """Stands for rbot's version, and also tells apart two commits that share a number."""
    return digest(b"".join(path.read_bytes() for path in sorted(_PACKAGE.rglob("*.py"))), 32)
