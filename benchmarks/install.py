"""The Action's install with empty caches, beside pip's of the same checkout. It downloads."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from measure import best_of, report

SOURCE = Path(__file__).resolve().parent.parent
PYTHON = Path(sys.executable).resolve()
JOBS = {"check": "a job that runs the pipeline", "publish": "any other job"}


def main() -> None:
    with tempfile.TemporaryDirectory() as top:

        def run(*command: str | Path, **variables: str) -> None:
            cold = {**os.environ, "PIP_NO_CACHE_DIR": "1", **variables}
            done = subprocess.run(command, cwd=SOURCE, env=cold, check=True, capture_output=True)
            assert b"instead of uv" not in done.stdout, done.stderr

        def fresh(name: str) -> str:
            return tempfile.mkdtemp(prefix=name, dir=top)

        def with_pip() -> None:
            run(PYTHON, "-m", "venv", folder := fresh("pip"))
            run(f"{folder}/bin/python", "-m", "pip", "install", "-c", "constraints.txt", ".")

        def with_action(mode: str) -> Callable[[], object]:
            script = SOURCE / "action/install.py"
            return lambda: run(
                PYTHON, "-I", script, "install", RBOT_MODE=mode, RUNNER_TEMP=fresh(mode)
            )

        pip, *actions = best_of(with_pip, *map(with_action, JOBS), repeats=2)
        for (mode, job), seconds in zip(JOBS.items(), actions, strict=True):
            python = next(Path(top).glob(f"{mode}*/*/bin/python"))
            # What pip compiled ahead, the first command compiles as it imports.
            command = (python, "-I", "-c", "import rbot.cli.github, rbot.github.publication")
            (first,), (later,) = (best_of(partial(run, *command), repeats=1) for _ in range(2))
            detail = f"{seconds:.1f} s, {pip:.1f} s; {first - later:.1f} s more at first start"
            work = f"The Action's cold install for {job}, over pip's of all rbot"
            report(work, seconds / pip, at_most=0.25, detail=detail)


if __name__ == "__main__":
    main()
