"""Installs rbot from the checkout that this file is in, into an environment of its own.

`install.py locate` names the environment and its cache key; `install.py install` fills it.
`install.py plugins`, run by that environment, adds plug-ins, which are never cached.
Nothing is put on PATH, so the job's own Python stays the one that runs the user's code.
"""

from __future__ import annotations

import hashlib
import os
import platform
import re
import shlex
import subprocess
import sys
import venv
from pathlib import Path
from typing import Any

SOURCE = Path(__file__).resolve().parent.parent
PACKAGES = ("bot", "site", "reporter", "analyzers", "retrieval")
FOR_PIPELINES = ("bm25s", "faiss", "PyStemmer", "rank-bm25", "scipy", "uv")


def project() -> dict[str, Any]:
    import tomllib

    text = (SOURCE / "pyproject.toml").read_text(encoding="utf-8")
    return dict(tomllib.loads(text)["project"])


def extras(text: str) -> list[str]:
    """The named extras. pip would only warn of an unknown one, and rbot fail much later."""
    known = sorted(project()["optional-dependencies"].keys() - {"test", "dev"})
    names = sorted(set(re.split(r"[\s,]+", text)) - {""})
    if not set(names) <= set(known):
        sys.exit(f"::error title=rbot::The `extras` input takes only: {', '.join(known)}.")
    return names


def pip_calls(mode: str, names: list[str]) -> list[list[str]]:
    """The arguments of each `pip install`.

    rbot is a path, never a name: the package called `rbot` in the public index is somebody else's.
    """
    if mode not in ("start", "publish", "deploy"):
        return [[f".[{','.join(names)}]" if names else "."]]
    # Such a job restores no cache, and every verdict waits for it.
    needed = [name for name in project()["dependencies"] if not name.startswith(FOR_PIPELINES)]
    return [["--no-compile", *needed], ["--no-compile", "--no-deps", "."]]


def environment(temporary: str, calls: list[list[str]]) -> Path:
    identity = repr((str(SOURCE), calls)).encode()
    return Path(temporary) / f"rbot-{hashlib.sha256(identity).hexdigest()[:8]}"


def interpreter(folder: Path) -> Path:
    return folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def launcher(folder: Path) -> Path:
    """What starts the environment's Python. On Linux, a script that shows it to its library.

    The job's own library path is kept aside for the user's code, which has another Python.
    """
    if sys.platform != "linux":
        return interpreter(folder)
    script, library = folder.with_suffix(".sh"), shlex.quote(f"{sys.base_prefix}/lib")
    script.write_text(
        '#!/bin/sh\nexport RBOT_JOB_LIBRARY_PATH="$LD_LIBRARY_PATH"\n'
        f'export LD_LIBRARY_PATH={library}"${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}"\n'
        f'exec {shlex.quote(str(interpreter(folder)))} "$@"\n',
        encoding="utf-8",
    )
    script.chmod(0o755)
    return script


def cache_key(folder: Path) -> str:
    """Changes with all that the environment is made from, and with where it must lie."""
    key = hashlib.sha256(repr((str(folder), sys.executable, sys.version)).encode())
    files = [SOURCE / "pyproject.toml", SOURCE / "constraints.txt"]
    files += sorted(path for package in PACKAGES for path in (SOURCE / package).rglob("*"))
    for path in files:
        if path.is_file() and "__pycache__" not in path.parts:
            key.update(path.relative_to(SOURCE).as_posix().encode() + path.read_bytes())
    return f"rbot-env-{sys.platform}-{platform.machine()}-{key.hexdigest()[:24]}"


def install(folder: Path, calls: list[list[str]]) -> None:
    if (folder / "installed").exists():
        return
    venv.create(folder, clear=True, with_pip=True, symlinks=os.name != "nt")
    for arguments in calls:
        pip_install("rbot", interpreter(folder), arguments, SOURCE)
    (folder / "installed").touch()


def pip_install(what: str, python: Path, arguments: list[str], cwd: Path) -> None:
    pip = [str(python), "-I", "-m", "pip", "install", "--quiet"]
    options = ["--disable-pip-version-check", "--constraint", str(SOURCE / "constraints.txt")]
    if subprocess.run([*pip, *options, *arguments], cwd=cwd, check=False).returncode:
        sys.exit(f"::error title=rbot::{what} could not be installed. pip's reason is in the log.")


def main(command: str) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036 - the job chooses this interpreter
        sys.exit("::error title=rbot::rbot needs Python 3.11 or later. Set `python-version`.")
    if command == "plugins":
        lines = filter(None, map(str.strip, os.environ["RBOT_PLUGINS"].splitlines()))
        pip_install("The plug-ins", Path(sys.executable), ["--", *lines], Path.cwd())
        return
    calls = pip_calls(os.environ.get("RBOT_MODE", ""), extras(os.environ.get("RBOT_EXTRAS", "")))
    folder = environment(os.environ["RUNNER_TEMP"], calls)
    if command == "install":
        install(folder, calls)
        return
    with Path(os.environ["GITHUB_OUTPUT"]).open("a", encoding="utf-8") as outputs:
        outputs.write(f"folder={folder}\npython={launcher(folder)}\n")
        outputs.write(f"key={cache_key(folder)}\n")


if __name__ == "__main__":
    main(sys.argv[1])
