"""One stage of a running pipeline: opened on first need, cached, and with failures contained."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from rbot_retrieval.pipeline.reuse import SavedReplies
from rbot_retrieval.pipeline.stage import (
    Reply,
    Request,
    Stage,
    StageContext,
    StageSpec,
    UnavailableError,
)
from rbot_retrieval.system.errors import RbotError

StandIn = Callable[[Request], Reply | None]
"""Answers in a stage's place, with located hits. Where it gives None, the stage answers."""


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
