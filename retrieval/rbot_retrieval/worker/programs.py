"""The program to run for user code, and starting it so that it cannot outlive rbot."""

from __future__ import annotations

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import Any, Literal

from rbot_retrieval.model.runs import Role
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.system.workspace import Workspace
from rbot_retrieval.worker.guest.imports import Tree

Job = Role | Literal["chunker", "embedder"]

_SCRIPT = Path(__file__).parent / "guest" / "start.py"
# GitHub's tokens, and the files through which a step could change the steps after it.
_WITHHELD = frozenset(
    {
        *("GITHUB_TOKEN", "GH_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GH_ENTERPRISE_TOKEN"),
        *(
            "ACTIONS_RUNTIME_TOKEN",
            "ACTIONS_ID_TOKEN_REQUEST_TOKEN",
            "ACTIONS_ID_TOKEN_REQUEST_URL",
        ),
        *("GITHUB_ENV", "GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STATE", "GITHUB_STEP_SUMMARY"),
    }
)
_POSIX_GUARD = "trap '' HUP INT TERM TTIN TTOU; read line; kill -s KILL 0"
_WINDOWS_GUARD = (
    "import subprocess, sys; sys.stdin.readline(); "
    "subprocess.run(['taskkill', '/F', '/T', '/PID', sys.argv[1]])"
)


def shared_variables() -> dict[str, str]:
    """rbot's environment variables, less those that other people's code must not see."""
    variables = {name: value for name, value in os.environ.items() if name not in _WITHHELD}
    # The Action adds the library of rbot's own Python, which another Python must not load.
    if (own := variables.pop("RBOT_JOB_LIBRARY_PATH", None)) is not None:
        variables["LD_LIBRARY_PATH"] = own
    return variables


@dataclass(frozen=True, slots=True)
class Program:
    name: str
    """The name to show in a message."""
    arguments: tuple[str, ...]
    workspace: Workspace
    setup: Mapping[str, Any] | None = None
    """A message that the program is sent before it reports ready."""
    extra: Mapping[str, Any] = field(default_factory=dict)
    """Fields to add to every request."""
    one_stream: bool = False
    """Whether the program's standard error goes to its standard output."""

    def environment(self) -> dict[str, str]:
        variables = shared_variables()
        # rbot sets this for itself.
        variables.pop("PYDANTIC_DISABLE_PLUGINS", None)
        # Otherwise the order of a set would differ between runs, and read as a change.
        variables["PYTHONHASHSEED"] = "0"
        root, replay = self.workspace.root.resolve(), self.workspace.replay
        variables["PWD"] = str(root)
        entries = list(filter(None, variables.get("PYTHONPATH", "").split(os.pathsep)))
        if replay:
            moved = Tree(replay.scratch, replay.original).counterpart
            entries = [(Path(entry).is_absolute() and moved(entry)) or entry for entry in entries]
            # In a git hook, these would lead git from the copy back to the user's repository.
            for name in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"):
                variables.pop(name, None)
        variables["PYTHONPATH"] = os.pathsep.join([str(_SCRIPT.parent), *entries])
        variables["RBOT_TREE"] = json.dumps(
            {
                "top": str(replay.scratch if replay else _repository(root)),
                "original": replay and str(replay.original),
                "log": str(self.workspace.log.path),
                "interpreters": dict(self.workspace.interpreters),
            }
        )
        return {**variables, **self.workspace.variables}


def python_program(
    target: str,
    job: Job,
    workspace: Workspace,
    python: str | None = None,
    options: Mapping[str, Any] | None = None,
) -> Program:
    """The user's interpreter, serving `file.py:name` or `module:name`."""
    place, _, name = target.rpartition(":")
    outside = place.endswith(".py") and _is_outside(place, workspace)
    setup = {
        "target": f"{workspace.path(place)}:{name}" if outside else target,
        "job": job,
        "options": dict(options or {}),
        "root": str(workspace.root.resolve()),
    }
    return Program(target, (interpreter(python, workspace), str(_SCRIPT)), workspace, setup)


def command_program(
    command: Sequence[str], workspace: Workspace, options: Mapping[str, Any] | None = None
) -> Program:
    """A program that speaks the protocol itself. No shell is involved."""
    # A program that was built is in no commit, and the working tree's must not stand in for it.
    program = _executable(command[0], workspace.root)
    if program is None and workspace.replay and _is_dependency(command[0], workspace):
        program = _executable(command[0], workspace.original_root)
    if program is None:
        raise RbotError(
            f"The program `{command[0]}` was not found, or is not executable.",
            fix="Install or build it, or correct its name. Paths are relative to the config.",
        )
    program = workspace.interpreters.get(program, program)
    extra = {"options": dict(options)} if options else {}
    return Program(" ".join(command), (program, *command[1:]), workspace, extra=extra)


def interpreter(python: str | None, workspace: Workspace) -> str:
    """The interpreter that the config names or, by default, the active environment's."""
    root = workspace.original_root.absolute()
    for name in [python] if python else _default_interpreters(root):
        if found := _executable(name, root):
            return workspace.interpreters.get(found, found)
    raise RbotError(
        f"The interpreter `{python or 'python3'}` was not found.",
        fix='Set `python` to the one that has your dependencies, such as ".venv/bin/python".',
    )


def _default_interpreters(root: Path) -> Iterator[str]:
    # Conda activates `base` in every shell, so that says nothing about this project.
    conda = (
        None if os.environ.get("CONDA_DEFAULT_ENV") == "base" else os.environ.get("CONDA_PREFIX")
    )
    own = (str(folder / ".venv") for folder in (root, _repository(root)))
    for folder in filter(None, (os.environ.get("VIRTUAL_ENV"), conda, *own)):
        yield from (str(Path(folder, each)) for each in ("bin/python", "Scripts/python.exe"))
        yield str(Path(folder, "python.exe"))
    # The Action, pipx and `uv tool` give rbot an environment that holds nothing of the user's.
    markers = ("pipx_metadata.json", "uv-receipt.toml")
    private = any(Path(sys.prefix, marker).exists() for marker in markers)
    if not private and "RBOT_ACTION_PYTHON" not in os.environ:
        yield sys.executable
    yield from ("python3", "python")


def _executable(name: str, root: Path) -> str | None:
    """Links are not followed, since an environment's `python` is one."""
    if Path(name).name == name:
        found = shutil.which(name)
        return found and str(Path(found).absolute())
    return shutil.which(str(root.absolute() / Path(name).expanduser()))


def _is_dependency(name: str, workspace: Workspace) -> bool:
    """Whether a program belongs to an environment or lies outside the repository."""
    environment = (workspace.original_root / name).parent.parent
    marks = ("pyvenv.cfg", "conda-meta")
    installed = "node_modules" in Path(name).parts or any((environment / m).exists() for m in marks)
    return installed or _is_outside(name, workspace)


def _is_outside(name: str, workspace: Workspace) -> bool:
    """Whether a path leaves the scratch tree, which stands only for the repository."""
    replay, path = workspace.replay, (workspace.root / name).resolve()
    return replay is not None and not path.is_relative_to(replay.scratch.resolve())


def _repository(root: Path) -> Path:
    return next((each for each in (root, *root.parents) if (each / ".git").exists()), root)


class GuardedProcess:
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

    def kill(self) -> None:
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
