"""What all adapters share: secrets, a time limit, concurrency, and giving up on a dead service."""

from __future__ import annotations

import re
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar

from pydantic import Field, field_validator

from rbot_retrieval.adapters.records import HitFields
from rbot_retrieval.dense.embedding import Embedder, EmbeddingSpec
from rbot_retrieval.dense.vectors import Vectors
from rbot_retrieval.parts import Traits
from rbot_retrieval.stages.base import Reply, Request, Stage, StageContext, UnavailableError
from rbot_retrieval.web import VARIABLE, Secrets, ServiceError

T = TypeVar("T")

_FAILURES_IN_A_ROW = 5
_WRITTEN_SECRET = re.compile(
    r"(?i)://[^/@\s]*:[^/@\s\0]+@|(?:^|[?&\s])(?:password|api[-_]?key|(?:access_)?token)=[^\0&\s]"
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
    """Its address. `${NAME}` is read from the environment."""
    fields: HitFields = HitFields()
    """Where a result holds its id, document, text, offsets, score and metadata."""
    concurrency: int = Field(default=1, ge=1, le=64)
    """How many queries are sent at once."""

    @field_validator("url")
    @classmethod
    def _holds_no_secret(cls, url: str | None) -> str | None:
        if url and _WRITTEN_SECRET.search(VARIABLE.sub("\0", url)):
            raise ValueError("holds a secret. Put it in the environment, and write `${NAME}` here")
        return url

    @property
    def traits(self) -> Traits:
        return replace(super().traits, external=True)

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
        self._outages: list[str] = []

    def run(self, requests: Sequence[Request]) -> Sequence[Reply]:
        started = time.perf_counter()
        vectors: list[Vectors | None] = [None] * len(requests)
        if self._embedder is not None:
            vectors = list(self._embedder.queries([request.query for request in requests]))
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
        # Waiting out every query's timeout and retries would take hours, for the same verdict.
        if len(outages := self._outages) >= _FAILURES_IN_A_ROW:
            return Reply(error=f"not sent after {_FAILURES_IN_A_ROW} failures: {outages[-1]}")
        started = time.perf_counter()
        try:
            reply = self._backend.ask(request, vector)
            self._outages = []
        except ServiceError as error:
            message = self._secrets.scrub(str(error))
            self._outages = [*self._outages, message] if error.transient else []
            reply = Reply(error=message)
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
