"""Results to standard output; progress, warnings and errors to standard error."""

from __future__ import annotations

import io
import os
import signal
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path
from types import FrameType
from typing import TYPE_CHECKING

import click

from rbot_reporter.render.escaping import printable
from rbot_retrieval.system.atomic import write_atomically
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.system.workspace import Progress

if TYPE_CHECKING:
    from rich.progress import Progress as Bars
    from rich.progress import TaskID

    from rbot_analyzers.report.base import Model
    from rbot_reporter.render.blocks import Block

_SECONDS_BEFORE_A_BAR = 1.0
_SECONDS_BETWEEN_LOG_LINES = 15.0


def emit(
    form: str,
    findings: Model,
    blocks: Iterable[Block],
    output: Path | None = None,
    *,
    verbose: bool = True,
) -> None:
    """Give findings as JSON, or their blocks as Markdown or for the terminal."""
    if form == "json":
        write(findings.model_dump_json() + "\n", output)
    elif form == "md":
        from rbot_reporter.render.markdown import to_markdown

        write(to_markdown(blocks), output)
    else:
        from rbot_reporter.render.terminal import print_blocks

        buffer = io.StringIO()
        print_blocks(blocks, buffer if output else sys.stdout, verbose=verbose)
        if output:
            write(buffer.getvalue(), output)


def write(text: str, output: Path | None = None) -> None:
    if output is None:
        click.echo(text, nl=False)
    else:
        write_atomically(output, text)


def say(*lines: str | None) -> None:
    """Tell the user what was done, on standard error."""
    click.echo(printable("\n".join(filter(None, lines))), err=True)


def warn(*messages: str) -> None:
    for message in messages:
        say(f"warning: {message}")


def is_published(form: str, output: Path | None = None) -> bool:
    """Whether others may read the result: anything but a terminal's view off a runner."""
    return (
        form != "term" or output is not None or "CI" in os.environ or "GITHUB_ACTIONS" in os.environ
    )


def untrusted_output() -> AbstractContextManager[None]:
    """On a runner, nothing that the user's code prints may issue a workflow command."""
    if "GITHUB_ACTIONS" not in os.environ:
        return nullcontext()
    from rbot.github.event import foreign_output

    return foreign_output(os.environ)


@contextmanager
def errors_as_exit_codes() -> Iterator[None]:
    """Turn errors that a user can mend into a message and exit code 2."""

    def terminate(number: int, frame: FrameType | None) -> None:
        raise SystemExit(128 + number)

    if threading.current_thread() is threading.main_thread():
        # Unwinding, instead of dying at once, stops workers and removes scratch trees.
        signal.signal(signal.SIGTERM, terminate)
    try:
        yield
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise SystemExit(141) from None
    except RbotError as error:
        say(f"error: {error}")
        raise SystemExit(2) from None
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        say(f"error: {place}{error.strerror or error}\nCheck the path, permissions and free space.")
        raise SystemExit(2) from None


class _ProgressDisplay:
    """Bars on a terminal and a line now and then in a log. Quick work shows nothing."""

    def __init__(self) -> None:
        self._last = time.monotonic()
        self._bars: Bars | None = None
        self._tasks: dict[str, TaskID] = {}

    def __call__(self, task: str, done: int, total: int) -> None:
        waited = time.monotonic() - self._last
        if sys.stderr.isatty():
            if waited >= _SECONDS_BEFORE_A_BAR:
                self._draw(printable(task), done, total)
        elif waited >= _SECONDS_BETWEEN_LOG_LINES:
            self._last = time.monotonic()
            say(f"{task}: {done:,} of {total:,}")

    def _draw(self, task: str, done: int, total: int) -> None:
        if self._bars is None:
            from rich import progress
            from rich.console import Console

            self._bars = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                progress.MofNCompleteColumn(),
                progress.TimeRemainingColumn(),
                console=Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            self._bars.start()
        if task not in self._tasks:
            self._tasks[task] = self._bars.add_task(task)
        self._bars.update(self._tasks[task], completed=done, total=total, visible=done < total)

    def close(self) -> None:
        if self._bars is not None:
            self._bars.stop()


def progress_bars() -> AbstractContextManager[Progress]:
    return closing(_ProgressDisplay())
