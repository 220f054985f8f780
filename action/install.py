"""Installs rbot from the checkout that this file is in, into an environment of its own.

`install.py locate` names the environment and its cache key; `install.py install` fills it.
`install.py plugins` adds plug-ins, which are never cached.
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
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

SOURCE = Path(__file__).resolve().parent.parent
PACKAGES = ("bot", "site", "reporter", "analyzers", "retrieval")
FOR_PIPELINES = ("bm25s", "faiss", "PyStemmer", "rank-bm25", "scipy", "uv")
WITHOUT_PIPELINE = ("start", "publish", "site", "deploy")
PIP = (sys.executable, "-I", "-m", "pip")
# uv reads none of pip's settings. Each has a variable, and a separator for several values.
FROM_PIP = {
    "index-url": ("UV_INDEX_URL", " "),
    "extra-index-url": ("UV_EXTRA_INDEX_URL", " "),
    "find-links": ("UV_FIND_LINKS", ","),
    "trusted-host": ("UV_INSECURE_HOST", " "),
    "cert": ("SSL_CERT_FILE", " "),
}
ONLY_FOR_PIP = ("no-index", "proxy", "client-cert")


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
    """The arguments of each `pip install`, which uv takes too.

    rbot is a path, never a name: the package called `rbot` in the public index is somebody else's.
    """
    if mode not in WITHOUT_PIPELINE:
        return [[f".[{','.join(names)}]" if names else "."]]
    # Such a job restores no cache, and every verdict waits for it.
    needed = [name for name in project()["dependencies"] if not name.startswith(FOR_PIPELINES)]
    return [needed, ["--no-deps", "."]]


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
    """With uv, at the version in constraints.txt. Where that fails, pip may know the way."""
    if (folder / "installed").exists():
        return
    venv.create(folder, clear=True, symlinks=os.name != "nt")
    with ThreadPoolExecutor() as meanwhile:
        settings = meanwhile.submit(pip_settings)
        pip_install("uv", folder, ["uv"], SOURCE)
    if not uv_install(folder, calls, settings.result()):
        print("Installing with pip instead of uv.", flush=True)
        for arguments in calls:
            pip_install("rbot", folder, arguments, SOURCE)
    (folder / "installed").touch()


def uv_install(folder: Path, calls: list[list[str]], settings: dict[str, list[str]]) -> bool:
    """From where pip would. The job's own settings for uv, and its cache, are for its own code."""
    if not settings.keys().isdisjoint(ONLY_FOR_PIP):
        return False
    variables = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("UV_") or name == "UV_TORCH_BACKEND"
    }
    for key, (name, separator) in FROM_PIP.items():
        variables |= {name: separator.join(settings[key])} if settings.get(key) else {}
    python = interpreter(folder)
    # Beside the environment, so that files are linked into it and not copied.
    with TemporaryDirectory(dir=folder.parent) as cache:
        uv = [str(python.with_name("uv")), "pip", "install", "--quiet", f"--python={python}"]
        uv += ["--no-config", f"--cache-dir={cache}", "--index-strategy=unsafe-best-match"]
        # uv splits the name of a file of constraints at its spaces.
        uv += ["--constraint=constraints.txt"]
        return not any(subprocess.call([*uv, *call], cwd=SOURCE, env=variables) for call in calls)


def pip_settings() -> dict[str, list[str]]:
    listed = subprocess.run([*PIP, "config", "list"], capture_output=True, text=True, check=False)
    found = re.findall(r"(?m)^(.+)\.([\w-]+)='(.*)'$", listed.stdout)
    return {
        key: value.replace("\\n", " ").split()
        for strongest_last in ("global", "install", ":env:")
        for section, key, value in found
        if section == strongest_last
    }


def pip_install(what: str, folder: Path, arguments: list[str], cwd: Path) -> None:
    pip = [*PIP, f"--python={interpreter(folder)}", "install", "--quiet", "--no-compile"]
    options = ["--disable-pip-version-check", "--constraint", str(SOURCE / "constraints.txt")]
    if subprocess.call([*pip, *options, *arguments], cwd=cwd):
        sys.exit(f"::error title=rbot::{what} could not be installed. pip's reason is in the log.")


def main(command: str) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036 - the job chooses this interpreter
        sys.exit("::error title=rbot::rbot needs Python 3.11 or later. Set `python-version`.")
    calls = pip_calls(os.environ.get("RBOT_MODE", ""), extras(os.environ.get("RBOT_EXTRAS", "")))
    folder = environment(os.environ["RUNNER_TEMP"], calls)
    if command == "install":
        install(folder, calls)
    elif command == "plugins":
        lines = filter(None, map(str.strip, os.environ["RBOT_PLUGINS"].splitlines()))
        pip_install("The plug-ins", folder, ["--", *lines], Path.cwd())
    else:
        with Path(os.environ["GITHUB_OUTPUT"]).open("a", encoding="utf-8") as outputs:
            outputs.write(f"folder={folder}\npython={launcher(folder)}\n")
            outputs.write(f"key={cache_key(folder)}\n")


if __name__ == "__main__":
    main(sys.argv[1])
