"""Writes traces to rotating files, on a thread of its own."""

from __future__ import annotations

import logging
import os
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from rbot_retrieval.traces.lines import line_of
from rbot_retrieval.traces.privacy import redacted
from rbot_retrieval.traces.spans import TracedRequest, traces_of

_BATCH = 256
_TICK = 0.05
_IDLE_TICKS = 100
_FILES = "recorded-*.jsonl"
_log = logging.getLogger("rbot.recorder")
_writers: weakref.WeakSet[Writer] = weakref.WeakSet()


class Counts(NamedTuple):
    """What became of this process's sampled traces."""

    written: int
    dropped: int
    """Lost to a full buffer, a folder that cannot be written, or a redaction that raised."""


class Writer:
    """Each process appends to files of its own, so that none needs a lock on them."""

    def __init__(
        self,
        folder: Path,
        redact: Callable[[str], str] | None,
        file_bytes: int,
        folder_bytes: int,
        buffer: int,
    ) -> None:
        self._folder = folder
        self._redact = redact
        self._file_bytes = file_bytes
        self._folder_bytes = folder_bytes
        self._buffer = buffer
        self._reset()
        _writers.add(self)

    def _reset(self) -> None:
        self._waiting: deque[TracedRequest] = deque()
        self._state = threading.Lock()
        self._writing = threading.Lock()
        self._running = False
        self._file: Path | None = None
        self._day = ""
        self._size = self._written = self._dropped = 0
        self._warned: set[str] = set()

    @property
    def counts(self) -> Counts:
        return Counts(self._written, self._dropped)

    def put(self, request: TracedRequest) -> None:
        """Queue a request. It never waits for the disk."""
        with self._state:
            full = len(self._waiting) >= self._buffer
            if not full:
                self._waiting.append(request)
            start, self._running = not self._running, True
        if full:
            self._drop(1, "traces arrive faster than they are written; lower `sample`")
        if start:
            try:
                # Not a daemon: the interpreter then waits for it, even in a multiprocessing
                # child, where exit handlers never run.
                threading.Thread(target=self._run, name="rbot-recorder", daemon=False).start()
            except RuntimeError:
                self._running = False
                self.flush()

    def flush(self) -> None:
        """Write all that was queued before the call."""
        with self._writing:
            left = len(self._waiting)
            while left > 0:
                batch = [self._waiting.popleft() for _ in range(min(left, _BATCH))]
                left -= len(batch)
                self._append([line for request in batch for line in self._lines(request)])

    def warn(self, problem: str) -> None:
        """Log each kind of problem once."""
        if problem not in self._warned and len(self._warned) < 100:
            self._warned.add(problem)
            _log.warning("rbot's recorder: %s.", problem)

    def _run(self) -> None:
        idle = 0
        while True:
            idle = 0 if self._waiting else idle + 1
            self.flush()
            with self._state:
                ending = idle >= _IDLE_TICKS or not threading.main_thread().is_alive()
                if ending and not self._waiting:
                    self._running = False
                    return
            if len(self._waiting) < _BATCH:
                time.sleep(_TICK)

    def _drop(self, count: int, reason: str) -> None:
        with self._state:
            self._dropped += count
        self.warn(f"traces are being dropped: {reason}")

    def _lines(self, request: TracedRequest) -> list[bytes]:
        try:
            traces = traces_of(request)
            if not traces:
                self._drop(1, "a stage ran with no query; wrap it in `recorder.trace(query)`")
            if self._redact is not None:
                traces = [redacted(trace, self._redact) for trace in traces]
            return [line_of(trace) for trace in traces]
        except Exception as error:
            # The message could hold the very text that was to be redacted.
            self._drop(1, f"redacting or encoding one raised {type(error).__name__}")
            return []

    def _append(self, lines: list[bytes]) -> None:
        if not lines:
            return
        content = b"".join(lines)
        try:
            # Opened for each batch, so that a file can be moved or deleted at any time.
            with self._current_file().open("ab") as stream:
                stream.write(content)
        except (OSError, ValueError) as error:
            # The file may end in half a line now, so nothing more goes into it.
            self._file = None
            cause = getattr(error, "strerror", None) or error
            self._drop(len(lines), f"the folder {self._folder.name!r} cannot be written ({cause})")
        else:
            self._size += len(content)
            self._written += len(lines)

    def _current_file(self) -> Path:
        now = time.strftime("%Y%m%dT%H%M%S", time.gmtime())
        self._folder.mkdir(parents=True, exist_ok=True)
        if self._file is None or self._size >= self._file_bytes or now[:8] != self._day:
            self._trim_folder()
            if self._folder.parent.name == ".rbot":
                # Users' queries must not be committed because no rbot command has run here yet.
                with suppress(OSError), (self._folder.parent / ".gitignore").open("x") as ignore:
                    ignore.write("*\n")
            self._file = self._folder / f"recorded-{now}-{os.urandom(6).hex()}.jsonl"
            self._day, self._size = now[:8], 0
        return self._file

    def _trim_folder(self) -> None:
        """Delete the oldest recorded files beyond the folder's allowance."""
        files = []
        for path in self._folder.glob(_FILES):
            with suppress(OSError):
                status = path.stat()
                files.append((status.st_mtime_ns, status.st_size, path))
        total = 0
        for _, size, path in sorted(files, reverse=True):
            total += size
            if total > self._folder_bytes:
                with suppress(OSError):
                    path.unlink()


def _after_fork() -> None:
    """A child has none of its parent's threads, and must not write its parent's traces again."""
    for writer in _writers:
        writer._reset()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
