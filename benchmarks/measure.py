"""Timing and reporting for the benchmarks. Every figure is a ratio within one run."""

from __future__ import annotations

import gc
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path


def data_folder() -> Path:
    """The public data sets. Without them the benchmark is skipped."""
    folder = os.environ.get("RBOT_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        print("skipped: set RBOT_TEST_DATA to the folder of public data sets")
        raise SystemExit(0)
    return Path(folder).resolve()


def best_of(
    *works: Callable[[], object], repeats: int = 3, clock: Callable[[], float] = time.perf_counter
) -> list[float]:
    """The least time of each piece of work. They take turns, so that load affects all alike."""
    best = [float("inf")] * len(works)
    for _ in range(repeats):
        for index, work in enumerate(works):
            gc.collect()
            started = clock()
            work()
            best[index] = min(best[index], clock() - started)
    return best


def process(command: Sequence[str | Path], cwd: Path | None = None) -> Callable[[], object]:
    """Work that runs a whole process, which must succeed."""
    return lambda: subprocess.run(command, cwd=cwd, check=True, capture_output=True)


def peak_megabytes() -> float:
    """The most memory that this process has held."""
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 1e3)


def report(
    work: str,
    value: float,
    *,
    at_most: float | None = None,
    at_least: float | None = None,
    detail: str = "",
) -> None:
    """Print one row of the results table."""
    if at_most is not None:
        target, met = f"≤ {at_most:g}", value <= at_most
    elif at_least is not None:
        target, met = f"≥ {at_least:g}", value >= at_least
    else:
        target, met = "", True
    figure = f"{value:.0f}" if value >= 100 else f"{value:.3g}"
    print(f"| {work} | {figure} | {target}{'' if met else ' (missed)'} | {detail} |", flush=True)
