"""What all adapters share: secrets, a time limit, concurrency, and giving up on a dead service."""

from __future__ import annotations

import os
import re
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar

from pydantic import Field

from rbot_retrieval.pipeline.parts import Traits
from rbot_retrieval.pipeline.stage import Reply, Request, Stage, StageContext, UnavailableError
from rbot_retrieval.stages.adapters.records import HitFields
from rbot_retrieval.stages.dense.embedder import Embedder, EmbeddingSpec
from rbot_retrieval.stages.dense.vectors import Vectors
from rbot_retrieval.system.web import VARIABLE, Breaker, Secrets, ServiceError

T = TypeVar("T")

_THIS_MACHINE = re.compile(
    r"(?i)(?:^|//|@|host=)(?:localhost|127(?:\.\d+){3}|0\.0\.0\.0|\[?::1\]?)(?![\w.-])"
    r"|:///|@/|host=/"
)


class Backend(ABC):
    """An open connection to a store or a service. Threads may share it."""

    @abstractmethod
    def ask(self, request: Request, vector: Vectors | None) -> Reply:
        """The answer to one query, or a `ServiceError`."""

    @abstractmethod
    def close(self) -> None:
        """Release the connection."""


class RemoteSpec(EmbeddingSpec, ABC):
    """A stage whose index is somewhere else."""

    url: str | None = None
    """The address of the store or service. `${NAME}` is read from the environment."""
    fields: HitFields = HitFields()
    """Where a result holds its id, document, text, offsets, score and metadata."""
    replay: bool | None = None
    """Whether the base may ask the service too. By default, unless local or with an `embedder`."""
    concurrency: int = Field(default=1, ge=1, le=64)
    """How many queries are sent at once."""

    @property
    def local(self) -> bool:
        """Whether the store or service is on this machine."""
        address = VARIABLE.sub(lambda match: os.environ.get(match[1], ""), self.url or "")
        return _THIS_MACHINE.search(address) is not None

    @property
    def own_traits(self) -> Traits:
        if self.build:
            # Each version fills the store itself.
            return super().own_traits
        traits = replace(super().own_traits, external=True, store=True)
        # What is on this machine was most likely built from the working tree. Asking it for the
        # base's results would compare the change with itself.
        return replace(traits, replayable=False) if self.replay is None and self.local else traits

    @abstractmethod
    def connect(self, context: StageContext, secrets: Secrets) -> Backend:
        """Open the connection. A `ServiceError` fails every query."""

    def open(self, context: StageContext) -> Stage:
        secrets = Secrets()
        try:
            backend = self.connect(context, secrets)
        except ServiceError as error:
            raise UnavailableError(secrets.scrub(str(error))) from None
        try:
            embedder = Embedder(self, context) if self.embeds else None
        except BaseException:
            backend.close()
            raise
        return _RemoteStage(backend, embedder, secrets, self.concurrency)


class _RemoteStage(Stage):
    batch_size = 64

    def __init__(
        self, backend: Backend, embedder: Embedder | None, secrets: Secrets, concurrency: int
    ) -> None:
        self._backend = backend
        self._embedder = embedder
        self._secrets = secrets
        self._threads = ThreadPoolExecutor(concurrency)
        self._breaker = Breaker()

    def run(self, requests: Sequence[Request]) -> Sequence[Reply]:
        started = time.perf_counter()
        vectors: list[Vectors | None] = [None] * len(requests)
        if self._embedder is not None:
            try:
                vectors = list(self._embedder.queries([request.query for request in requests]))
            except ServiceError as error:
                return [Reply(error=str(error))] * len(requests)
        share = (time.perf_counter() - started) / len(requests)
        return list(self._threads.map(self._ask, requests, vectors, [share] * len(requests)))

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        try:
            self._backend.close()
        finally:
            if self._embedder is not None:
                self._embedder.close()

    def _ask(self, request: Request, vector: Vectors | None, embedding_seconds: float) -> Reply:
        started = time.perf_counter()
        try:
            with self._breaker.guard():
                reply = self._backend.ask(request, vector)
        except ServiceError as error:
            reply = Reply(error=self._secrets.scrub(str(error)))
        return replace(reply, seconds=time.perf_counter() - started + embedding_seconds)


def within(seconds: float, service: str, work: Callable[[], T]) -> T:
    """The result of `work`, which is abandoned if it is late: not every client can time out."""
    outcome: Future[T] = Future()

    def attempt() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=attempt, daemon=True).start()
    try:
        return outcome.result(seconds)
    except TimeoutError:
        message = f"{service} did not answer within {seconds:g} s"
        raise ServiceError(message, transient=True) from None
