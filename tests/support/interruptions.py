"""Python code in a process that is killed, or finds the disk full, while it writes."""

import os
import signal
import subprocess
import sys

import pytest

needs_signals = pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL and RLIMIT_FSIZE")

_PRELUDE = """
import os, resource, signal, sys
left, how, watched = int(os.environ["AT"]), os.environ["HOW"], tuple(os.environ["IN"].split())
def count(frame, event, argument):
    global left
    caller = frame if event == "c_call" else frame.f_back if event == "call" else None
    if caller is not None and caller.f_code.co_filename.endswith(watched):
        if caller.f_code.co_name != "<module>":
            left -= 1
            if left == 0 and how == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            if left == 0:
                resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
"""
COMMAND = "from rbot.cli import main\nsys.setprofile(count)\nmain()"


def interrupted(code, *arguments, cwd, how, at, inside="atomic.py"):
    """Strike at the given call that the named files make, once `code` sets `count` to watch."""
    return subprocess.run(
        [sys.executable, "-c", _PRELUDE + code, *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, "HOW": how, "AT": str(at), "IN": inside},
        capture_output=True,
        text=True,
        check=False,
    )


def killed_at_every(step, code, *arguments, **options):
    """Run again and again, killed later each time, and yield after each, until one run ends."""
    at = 1
    while (done := interrupted(code, *arguments, how="kill", at=at, **options)).returncode:
        assert done.returncode == -signal.SIGKILL, done.stderr
        yield at
        at += step
