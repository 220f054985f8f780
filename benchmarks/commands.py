"""Whole processes on SciFact, beside scripts that only index and search."""

from __future__ import annotations

import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

from measure import best_of, data_folder, process, report
from projects import BEIR, PEERS, RBOT, baseline, cold_snapshot, compile_rbot


def main() -> None:
    compile_rbot()
    rbot_help, click = best_of(
        process([RBOT, "--help"]), process([sys.executable, "-c", "import click"]), repeats=15
    )
    detail = f"{rbot_help * 1000:.0f} ms, {click * 1000:.0f} ms"
    report("`rbot --help`, over `import click`", rbot_help / click, at_most=3, detail=detail)

    scifact = data_folder() / "scifact"
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        shutil.copytree(scifact, root, dirs_exist_ok=True, copy_function=shutil.copyfile)
        baseline(root, BEIR)
        snapshot, check, bm25s, rank_bm25 = best_of(
            partial(cold_snapshot, root),
            process([RBOT, "check"], root),
            process([sys.executable, PEERS / "with_bm25s.py", root]),
            process([sys.executable, PEERS / "with_rank_bm25.py", root]),
            repeats=5,
        )
    for work, over, under, target in (
        ("A cold snapshot of SciFact, over a bm25s script", snapshot, bm25s, {"at_most": 1.3}),
        ("A rank-bm25 script, over that snapshot", rank_bm25, snapshot, {"at_least": 2.5}),
        ("A check with nothing changed, over the bm25s script", check, bm25s, {"at_most": 0.5}),
    ):
        report(work, over / under, detail=f"{over:.2f} s, {under:.2f} s", **target)


if __name__ == "__main__":
    main()
