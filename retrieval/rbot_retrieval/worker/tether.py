"""Starting a process that cannot outlive rbot, and neither can its children."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from subprocess import DEVNULL, PIPE

from rbot_retrieval.worker.programs import Program

_POSIX_GUARD = "trap '' HUP INT TERM TTIN TTOU; read line; kill -s KILL 0"
_WINDOWS_GUARD = (
    "import subprocess, sys; sys.stdin.readline(); "
    "subprocess.run(['taskkill', '/F', '/T', '/PID', sys.argv[1]])"
)


class Tether:
    """A process, and a guard that kills it once a pipe from rbot closes.

    The system closes that pipe however rbot ends, SIGKILL included. The guard is a process of its
    own because a worker that is stuck in C code could not notice.
    """

    def __init__(self, program: Program) -> None:
        self._lock = threading.Lock()
        if sys.platform == "win32":
            self.process = _start(program, None)
            arguments = [sys.executable, "-I", "-c", _WINDOWS_GUARD, str(self.process.pid)]
            self._guard = subprocess.Popen(arguments, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL)
        else:
            # The guard leads a new process group, which the worker joins, and kills just that.
            self._guard = subprocess.Popen(
                ["/bin/sh", "-c", _POSIX_GUARD],
                stdin=PIPE,
                stdout=DEVNULL,
                stderr=DEVNULL,
                env={},
                process_group=0,
            )
            try:
                self.process = _start(program, self._guard.pid)
            except BaseException:
                self._guard.communicate()
                raise

    def cut(self) -> None:
        """Kill the process and whatever it started. Any thread may call this, more than once."""
        with self._lock:
            if self._guard.returncode is None:
                if sys.platform != "win32":
                    # Until the guard is waited for, no other group can have its number.
                    with suppress(OSError):
                        os.killpg(self._guard.pid, signal.SIGKILL)
                self._guard.communicate(b"\n")
        with suppress(OSError):
            self.process.kill()
        self.process.wait()


def _start(program: Program, group: int | None) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        program.arguments,
        cwd=program.workspace.root,
        env=program.environment(),
        stdin=PIPE,
        stdout=PIPE,
        stderr=subprocess.STDOUT if program.one_stream else PIPE,
        process_group=group,
    )
