"""rbot's side of the protocol, with one process that is asked one thing at a time."""

from __future__ import annotations

import json
import os
import re
import secrets
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from queue import Empty, SimpleQueue
from typing import IO, Any

from rbot_retrieval.pipeline.stage import UnavailableError
from rbot_retrieval.system import limits
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.system.redaction import redact
from rbot_retrieval.system.workspace import Workspace
from rbot_retrieval.worker.guest.results import as_json
from rbot_retrieval.worker.guest.server import PROTOCOL
from rbot_retrieval.worker.programs import GuardedProcess, Program

_GRACE_SECONDS = 2
_MAX_PRINTED_LINE = 8192
_MAX_WAIT_SECONDS = 7 * 86400


@dataclass(frozen=True, slots=True)
class CallResult:
    """What user code made of one request: a result as JSON, or an error."""

    result: Any = None
    error: str | None = None
    seconds: float | None = None
    warnings: tuple[str, ...] = ()


class LostError(Exception):
    """The process crashed, hung or broke the protocol, and has been killed."""


class Process:
    """A running worker. Threads serve its pipes, so that nothing it does can block rbot."""

    def __init__(self, program: Program) -> None:
        self._program = program
        try:
            self._guarded = GuardedProcess(program)
        except OSError as error:
            raise RbotError(
                f"`{program.name}` cannot be started: {error.strerror}.",
                fix="Check that it runs in a shell. A script needs a `#!` line.",
            ) from error
        self._outgoing: SimpleQueue[bytes | None] = SimpleQueue()
        self._incoming: SimpleQueue[dict[str, Any] | str | None] = SimpleQueue()
        self._printed: deque[str] = deque(maxlen=40)
        self._awaited: str | None = None
        self._idle = self.was_asked = False
        child = self._guarded.process
        _thread(self._write, child.stdin)
        _thread(self._read, child.stdout)
        self._listener = _thread(self._listen, child.stderr)
        _thread(self._reap)

    @property
    def alive(self) -> bool:
        return self._guarded.process.poll() is None

    def wait_until_ready(self, timeout: float) -> None:
        """A bad target raises `RbotError`, and code that fails to load `UnavailableError`."""
        name = self._program.name
        late = f"was not ready within {timeout:g} s (`startup_timeout`)"
        if self._program.setup is None:
            late += f'; it must print {{"protocol": {PROTOCOL}}} and flush its output'
        else:
            self._send(self._program.setup)
        try:
            ready = self._receive(timeout, late)
        except LostError as error:
            raise UnavailableError(f"`{name}` did not start: it {error}") from None
        if ready["protocol"] == PROTOCOL and not ready.get("error"):
            self._idle = True
            return
        self._guarded.kill()
        problem = redact(str(ready.get("error")), self._program.workspace)
        if ready["protocol"] != PROTOCOL:
            raise RbotError(
                f"`{name}` speaks protocol {ready['protocol']}, and this rbot speaks {PROTOCOL}.",
                fix="Upgrade rbot.",
            )
        if ready.get("bad_target"):
            raise RbotError(f"`{name}` cannot be used. {problem}", fix="Correct it in the config.")
        missing = self._program.setup and problem.startswith("ModuleNotFoundError")
        fix = "Install it, or set `python` to the interpreter that has it." if missing else None
        raise UnavailableError(f"`{name}` failed to load: {problem}", fix=fix)

    def call(self, request: Mapping[str, Any], timeout: float) -> CallResult:
        """The reply to one request. `LostError` means that the process is gone."""
        self._idle, self._awaited = False, secrets.token_hex(6)
        self.was_asked = True
        self._printed.clear()
        started = time.perf_counter()
        self._send({"id": self._awaited, **self._program.extra, **request})
        reply = self._receive(timeout, f"gave no answer within {timeout:g} s (`timeout`)")
        self._idle = True
        seconds, own = time.perf_counter() - started, reply.get("seconds")
        if isinstance(own, int | float) and 0 <= own < seconds:
            seconds = own
        if reply.get("error") is not None:
            return CallResult(error=str(reply["error"]) or "failed", seconds=seconds)
        if "result" not in reply:
            return CallResult(error="replied with neither `result` nor `error`", seconds=seconds)
        warnings = reply.get("warnings")
        notes = tuple(map(str, warnings[:10])) if isinstance(warnings, list) else ()
        return CallResult(reply["result"], seconds=seconds, warnings=notes)

    def close(self) -> None:
        """End the worker's input, let it tidy up if it is idle, and kill what is left."""
        self._outgoing.put(None)
        try:
            with suppress(subprocess.TimeoutExpired):
                self._guarded.process.wait(_GRACE_SECONDS if self._idle else 0)
        finally:
            self._guarded.kill()

    def _send(self, message: Mapping[str, Any]) -> None:
        self._outgoing.put(as_json(message).encode() + b"\n")

    def _receive(self, timeout: float, late: str) -> dict[str, Any]:
        try:
            message = self._incoming.get(timeout=min(timeout, _MAX_WAIT_SECONDS))
        except Empty:
            message = late
        if isinstance(message, dict):
            return message
        problem = message or self._ending()
        self._guarded.kill()
        self._listener.join(_GRACE_SECONDS)
        raise LostError(problem + self._last_words())

    def _ending(self) -> str:
        try:
            code = self._guarded.process.wait(_GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            return "closed its output"
        if code >= 0:
            return f"exited with code {code}"
        with suppress(ValueError):
            return f"was killed by {signal.Signals(-code).name}"
        return f"was killed by signal {-code}"

    def _last_words(self) -> str:
        lines = list(self._printed)
        # A stack trace has its cause at one end or the other, depending on the language.
        causes = [line for line in lines if "Error" in line or "Exception" in line]
        output = redact(" ".join(causes[-1:] or lines[-2:]), self._program.workspace)
        return f". It printed: {output}" if output else ""

    def _write(self, stream: IO[bytes]) -> None:
        with suppress(OSError), stream:
            while (line := self._outgoing.get()) is not None:
                stream.write(line)
                stream.flush()

    def _read(self, stream: IO[bytes]) -> None:
        limit = limits.MAX_REPLY_BYTES
        with suppress(OSError), stream:
            while line := stream.readline(limit + 1):
                if len(line) > limit:
                    self._incoming.put(f"sent a reply of more than {limits.size_text(limit)}")
                    return
                if (message := self._parse(line)) is None:
                    self._note(line)
                else:
                    self._incoming.put(message)
        self._incoming.put(None)

    def _parse(self, line: bytes) -> dict[str, Any] | None:
        """The message that is being waited for. Any other line is something that it printed."""
        awaited = self._awaited
        if (awaited or '"protocol"').encode() not in line:
            return None
        if (message := _object_ending(line)) is None:
            return None
        if awaited is None:
            wanted = type(message.get("protocol")) is int
        else:
            # A program may well log the request, which has the same id.
            wanted = message.get("id") == awaited and (
                "query" not in message or "result" in message or "error" in message
            )
        if wanted:
            self._awaited = secrets.token_hex(6)
        return message if wanted else None

    def _listen(self, stream: IO[bytes]) -> None:
        with suppress(OSError), stream:
            while line := stream.readline(_MAX_PRINTED_LINE):
                self._note(line)

    def _note(self, line: bytes) -> None:
        text = line[:_MAX_PRINTED_LINE].decode("utf-8", "replace").strip()
        if text:
            self._printed.append(text)
            echo(text, self._program.workspace)

    def _reap(self) -> None:
        """Kill an ended worker's children, which would hold its pipes open and hide the end."""
        self._guarded.process.wait()
        self._guarded.kill()
        self._outgoing.put(None)


def echo(line: str, workspace: Workspace) -> None:
    """Show a line that user code printed, if `RBOT_WORKER_OUTPUT` asks for that."""
    if os.environ.get("RBOT_WORKER_OUTPUT"):
        # A runner would obey a line that looks like one of its commands.
        print(f"| {redact(line, workspace).replace('##[', '## [')}", file=sys.stderr)


def _object_ending(line: bytes) -> dict[str, Any] | None:
    """The JSON object that ends a line. A print without a line end may stand before it."""
    text = line.decode("utf-8", "replace")
    for brace in islice(re.finditer(r'\{\s*"', text), 8):
        with suppress(ValueError, RecursionError):
            return dict(json.loads(text[brace.start() :]))
    return None


def _thread(target: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=target, args=arguments, daemon=True)
    thread.start()
    return thread
