"""Workers that are started when needed, and replaced when lost."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self

from rbot_retrieval.pipeline.stage import UnavailableError
from rbot_retrieval.worker.process import CallResult, LostError, Process
from rbot_retrieval.worker.programs import Program

# Code that always hangs would otherwise cost its timeout for every query of the suite.
MAX_LOSSES_IN_A_ROW = 10


class Pool:
    """Up to `concurrency` processes, each with one request, so a crash or hang costs just that.

    The first starts at once: a bad target raises `RbotError`, and code that fails to load raises
    `UnavailableError`. After that, every failure is an `Outcome` with an error.
    """

    def __init__(
        self,
        program: Program,
        *,
        timeout: float = 30,
        startup_timeout: float = 300,
        concurrency: int = 1,
        slow_start: bool = False,
    ) -> None:
        """With `slow_start`, first calls may take `startup_timeout`, until a process is lost."""
        self._first_timeout = max(timeout, startup_timeout) if slow_start else timeout
        self._program = program
        self._timeout, self._startup_timeout = timeout, startup_timeout
        self._concurrency = concurrency
        self._lock = threading.Lock()
        self._running: set[Process] = set()
        self._losses = 0
        self._given_up: str | None = None
        self._idle = [self._start()]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def call(self, request: Mapping[str, Any]) -> CallResult:
        """Answer one request, which holds the job's arguments by name."""
        if self._given_up is not None:
            return CallResult(error=self._given_up)
        try:
            process = self._take()
        except UnavailableError as error:
            self._given_up = str(error)
            return CallResult(error=self._given_up)
        try:
            is_first = not process.was_asked
            outcome = process.call(request, self._first_timeout if is_first else self._timeout)
        except LostError as error:
            self._first_timeout = self._timeout
            self._retire(process)
            with self._lock:
                self._losses += 1
                if self._losses >= MAX_LOSSES_IN_A_ROW:
                    self._given_up = (
                        f"was not asked, as {MAX_LOSSES_IN_A_ROW} times in a row it {error}"
                    )
            return CallResult(error=str(error))
        with self._lock:
            self._losses = 0
            self._idle.append(process)
        return outcome

    def map(self, requests: Sequence[Mapping[str, Any]]) -> list[CallResult]:
        """One outcome for each request, in their order."""
        if self._concurrency == 1:
            return [self.call(request) for request in requests]
        with ThreadPoolExecutor(self._concurrency) as threads:
            try:
                return list(threads.map(self.call, requests))
            except BaseException:
                # On an interrupt the threads end only once their processes have.
                self.close()
                raise

    def close(self) -> None:
        with self._lock:
            self._given_up = "was stopped"
            running = list(self._running)
        for process in running:
            self._retire(process)

    def _take(self) -> Process:
        while True:
            with self._lock:
                process = self._idle.pop() if self._idle else None
            if process is None:
                return self._start()
            if process.alive:
                return process
            self._retire(process)

    def _start(self) -> Process:
        with self._lock:
            if self._given_up is not None:
                raise UnavailableError(self._given_up)
            process = Process(self._program)
            self._running.add(process)
        try:
            process.wait_until_ready(self._startup_timeout)
        except BaseException:
            self._retire(process)
            raise
        return process

    def _retire(self, process: Process) -> None:
        process.close()
        with self._lock:
            self._running.discard(process)
