"""Running a stage's `build` command."""

from __future__ import annotations

import os
import subprocess
import time
from collections import deque
from contextlib import suppress
from dataclasses import replace
from math import ceil
from pathlib import Path
from threading import Thread
from typing import IO

from rbot_retrieval.pipeline.built import BuiltStage
from rbot_retrieval.system.errors import RbotError, refuse_full_disk
from rbot_retrieval.system.redaction import redact_output
from rbot_retrieval.system.workspace import Workspace
from rbot_retrieval.worker.process import echo
from rbot_retrieval.worker.programs import GuardedProcess, Program, command_program, interpreter

_LAST_LINES = 20
_MAX_LINE = 8192
_SECONDS_BETWEEN_REPORTS = 0.5


class BuildError(RbotError):
    """A build failed or ran out of time."""

    def __init__(self, problem: str, output: str = "") -> None:
        super().__init__(problem)
        self.output = output
        """The end of what the build printed, without secrets."""


def run_build(name: str, stage: BuiltStage, workspace: Workspace) -> None:
    """Run the command in the workspace. Raises `BuildError`, or `OSError` if the disk is full."""
    subject, printed = f"The build of stage `{name}`", deque[str](maxlen=_LAST_LINES)
    try:
        guarded = GuardedProcess(_program(stage, workspace))
    except (RbotError, OSError) as error:
        raise BuildError(f"{subject} could not be started.", str(error)) from None
    process, started = guarded.process, time.monotonic()
    listener = Thread(target=_listen, args=(process.stdout, printed, workspace), daemon=True)
    task, limit, code = f"Building {name}, in seconds", ceil(stage.build_timeout), None
    try:
        listener.start()
        if process.stdin is not None:
            process.stdin.close()
        while code is None and (elapsed := time.monotonic() - started) < stage.build_timeout:
            workspace.progress(task, int(elapsed), limit)
            with suppress(subprocess.TimeoutExpired):
                code = process.wait(_SECONDS_BETWEEN_REPORTS)
    finally:
        guarded.kill()
    workspace.progress(task, limit, limit)
    if code == 0:
        return
    listener.join(_SECONDS_BETWEEN_REPORTS)
    output = redact_output("\n".join(list(printed)), workspace)
    refuse_full_disk(output)
    if code is None:
        raise BuildError(
            f"{subject} took over {stage.build_timeout:g} s (`build_timeout`).", output
        )
    raise BuildError(f"{subject} exited with code {code}.", output)


def _program(stage: BuiltStage, workspace: Workspace) -> Program:
    first, *arguments = stage.build or ()
    python = interpreter(stage.python, workspace)
    # A shell script or a Makefile must find the same interpreter.
    path = os.pathsep.join([str(Path(python).parent), os.environ.get("PATH", os.defpath)])
    variables = {**workspace.variables, "PATH": path, "PYTHONUNBUFFERED": "1", "RBOT_BUILDING": "1"}
    program = python if first in ("python", "python3") else first
    workspace = replace(workspace, variables=variables)
    return replace(command_program([program, *arguments], workspace), one_stream=True)


def _listen(stream: IO[bytes], printed: deque[str], workspace: Workspace) -> None:
    with suppress(OSError), stream:
        while line := stream.readline(_MAX_LINE):
            # A progress bar draws itself again after each carriage return.
            if text := line.decode("utf-8", "replace").rstrip().rpartition("\r")[2]:
                printed.append(text)
                echo(text, workspace)
