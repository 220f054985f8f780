"""rbot's own commands as child processes that can neither reach a token nor command the runner."""

from __future__ import annotations

import subprocess
import sys
import threading
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rbot.github.event import foreign_output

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
