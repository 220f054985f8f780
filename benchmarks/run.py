"""Run the benchmarks, each in a process of its own, and print one table. Name some to run those."""

from __future__ import annotations

import os
import platform
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
SHARED = ("run", "measure", "projects")


def main() -> None:
    every = sorted(path.stem for path in HERE.glob("*.py") if path.stem not in SHARED)
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
    print("| Work | Result | Target | Detail |\n|---|--:|--:|---|", flush=True)
    broken = [
        name
        for name in sys.argv[1:] or every
        if subprocess.run([sys.executable, HERE / f"{name}.py"], check=False).returncode
    ]
    if broken:
        raise SystemExit(f"These did not finish: {', '.join(broken)}")


if __name__ == "__main__":
    main()
