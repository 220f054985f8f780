"""A step and its runner: outputs, the summary, annotations, and child commands kept from both."""

from __future__ import annotations

import os
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from rbot.github.event import foreign_output

SUMMARY_LIMIT = 1_000_000
"""Bytes. The runner drops a step's whole summary above 1 MiB."""

Level = Literal["notice", "warning", "error"]


@dataclass(frozen=True, slots=True)
class ActionsRunner:
    environ: Mapping[str, str]

    def set_outputs(self, outputs: Mapping[str, object]) -> None:
        delimiter = os.urandom(16).hex()
        for name, value in outputs.items():
            text = str(value).lower() if isinstance(value, bool) else str(value)
            self._append("GITHUB_OUTPUT", f"{name}<<{delimiter}\n{text}\n{delimiter}\n")

    def add_summary(self, markdown: str) -> None:
        self._append("GITHUB_STEP_SUMMARY", f"{markdown}\n")

    def say(self, level: Level, message: str, **properties: object) -> None:
        """Show a message in the log and on the run's page."""
        fields = ",".join(
            f"{name}={_escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}"
            for name, value in {"title": "rbot", **properties}.items()
        )
        print(f"::{level} {fields}::{_escaped(message)}", file=sys.stderr, flush=True)

    def _append(self, variable: str, text: str) -> None:
        if path := self.environ.get(variable):
            with Path(path).open("ab") as file:
                file.write(text.encode("utf-8", "replace"))


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


_WITHHELD = (
    "GITHUB_TOKEN",
    "GH_TOKEN",
    "GITHUB_ENV",
    "GITHUB_OUTPUT",
    "GITHUB_PATH",
    "GITHUB_STATE",
    "GITHUB_STEP_SUMMARY",
)


@dataclass(frozen=True, slots=True)
class Finished:
    code: int
    error: str
    """What it printed from its last `error:` on, or else how it ended."""


def run_rbot(arguments: Sequence[str], environ: Mapping[str, str]) -> Finished:
    variables = {
        name: value
        for name, value in environ.items()
        if name not in _WITHHELD and not name.startswith("ACTIONS_")
    }
    tail: deque[str] = deque(maxlen=40)
    ended, printing = threading.Event(), threading.Lock()
    # One stream carries the markers and the output, since a runner reads two in any order.
    with foreign_output(environ):
        child = subprocess.Popen(
            [sys.executable, "-I", "-m", "rbot", *arguments],
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )

        def forward() -> None:
            for line in child.stdout or ():
                with printing:
                    if ended.is_set():
                        return
                    tail.append(line)
                    print(line, end="", file=sys.stderr, flush=True)

        reader = threading.Thread(target=forward, daemon=True)
        reader.start()
        code = child.wait()
        # A server that the user's code left running may hold the pipe open for good.
        reader.join(timeout=5)
        with printing:
            ended.set()
    _, found, error = ("\n" + "".join(tail)).rpartition("\nerror: ")
    fallback = f"`rbot {arguments[0]}` ended with status {code}. Its log has the reason."
    return Finished(code, error.strip()[:2000] if found else fallback)
