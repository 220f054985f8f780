"""Whole processes on SciFact, beside scripts that only index and search."""

from __future__ import annotations

import compileall
import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from measure import best_of, data_folder, process, report

PEERS = Path(__file__).parent / "peers"
RBOT = shutil.which("rbot", path=Path(sys.executable).parent) or "rbot"
CONFIG = 'corpus = "corpus.jsonl"\nqueries = "queries.jsonl"\nlabels = "qrels/test.tsv"\n'


def commit(root: Path) -> None:
    identity = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]
    for arguments in (["init", "-b", "main"], ["add", "-A"], [*identity, "commit", "-m", "Base"]):
        subprocess.run(["git", *arguments], cwd=root, check=True, capture_output=True)


def main() -> None:
    # An install compiles its modules. An editable one does not, and Python may be told not to.
    for package in ("rbot", "rbot_reporter", "rbot_analyzers", "rbot_retrieval"):
        compileall.compile_dir(Path(find_spec(package).origin).parent, quiet=1)
    rbot_help, click = best_of(
        process([RBOT, "--help"]), process([sys.executable, "-c", "import click"]), repeats=15
    )
    detail = f"{rbot_help * 1000:.0f} ms, {click * 1000:.0f} ms"
    report("`rbot --help`, over `import click`", rbot_help / click, at_most=3, detail=detail)

    scifact = data_folder() / "scifact"
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        shutil.copytree(scifact, root, dirs_exist_ok=True, copy_function=shutil.copyfile)
        (root / "rbot.toml").write_text(CONFIG)
        process([RBOT, "snapshot"], root)()
        commit(root)
        # Git rereads files that are as young as its index, which no real checkout's are.
        process([sys.executable, "-c", "import time; time.sleep(1.1)"])()
        process(["git", "status"], root)()

        def cold_snapshot() -> None:
            shutil.rmtree(root / ".rbot")
            (root / "retrieval.lock").unlink()
            process([RBOT, "snapshot"], root)()

        snapshot, check, bm25s, rank_bm25 = best_of(
            cold_snapshot,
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
