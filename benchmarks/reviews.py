"""Whole commands on large projects: does a review pay for the change, or for the repository?

Name some of the parts below to run only those.
"""

from __future__ import annotations

import shutil
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path

import projects
from measure import best_of, data_folder, process, report
from projects import CHUNKED, PEERS, baseline, cold, cold_snapshot, edit, git, rbot

ASK_ALL = """\
import json
from rag.retriever import retriever
for line in open("queries.jsonl"):
    retriever.invoke(json.loads(line)["text"])
"""
_EDITS = count()


def ratio(work: str, over: float, under: float, at_most: float) -> None:
    report(work, over / under, at_most=at_most, detail=f"{over:.1f} s, {under:.1f} s")


def one_edit(root: Path, name: str, old: str) -> Callable[[], None]:
    """A check with the cache that the base left, of an edit that no earlier check has seen."""

    def check() -> None:
        edit(root / name, old, f"{old} Note {next(_EDITS)} was added.")
        rbot(root, "check")
        git(root, "checkout", name)

    return check


def labels(top: Path) -> None:
    def times(root: Path) -> list[float]:
        peer = process([sys.executable, PEERS / "with_bm25s.py", root])
        edited = one_edit(root, "corpus.jsonl", '"text": "')
        return best_of(peer, partial(cold_snapshot, root), edited)

    bm25s, snapshot, check = times(projects.many_labels(top / "many", 3_600, 3_000))
    ratio("A cold snapshot with 3,000 queries, over a bm25s script", snapshot, bm25s, 1.3)
    ratio("A check of one edited document there, over that snapshot", check, snapshot, 1.5)
    few = times(projects.many_labels(top / "few", 3_600, 300))[2]
    ratio("That check, over one with a tenth of the queries", check, few, 12)


def pages(top: Path) -> None:
    def times(root: Path) -> list[float]:
        edited = one_edit(baseline(root, CHUNKED), "docs/page-7.md", "# Page 7\n")
        return best_of(partial(cold_snapshot, root), edited, partial(rbot, root, "advise"))

    snapshot, check, advise = times(projects.pages(top / "many", 10_000))
    ratio("A check of one edit in 10,000 files, over their cold snapshot", check, snapshot, 1.5)
    ratio("`advise` there, over that snapshot", advise, snapshot, 4)
    few = times(projects.pages(top / "few", 1_000))[1]
    ratio("That check, over one in a tenth of the files", check, few, 12)


def replays(top: Path) -> None:
    for watch in (True, False):
        roots = (projects.own_code(top / f"{n}-{watch}", n, watch=watch) for n in (50_000, 0))
        among, alone = best_of(*(partial(cold, root, "check") for root in roots))
        work = f"Replays among 50,000 unrelated files, {'with' if watch else 'without'} `watch`"
        ratio(f"{work}, over those without them", among, alone, 1.5)


def build(top: Path) -> None:
    root = baseline(projects.langchain_app(top))
    python, hits = root / ".venv/bin/python", count(6)

    def check() -> None:
        edit(root / "config.yaml", "k: 5", f"k: {next(hits)}")
        rbot(root, "check")
        git(root, "checkout", "config.yaml")

    bare = process([python, "ingest.py"], root), process([python, "-c", ASK_ALL], root)
    review, ingest, ask = best_of(check, *bare)
    work = "A check of a query-time setting with `build`, over one ingest and two query runs"
    ratio(work, review, ingest + 2 * ask, 1.2)


def backtest(top: Path) -> None:
    git(top, "clone", "-q", str(data_folder() / "history/httpx.bundle"), "httpx")
    root = top / "httpx"
    (root / "rbot.toml").write_text(CHUNKED + "attribution = { budget = 0 }\n")
    commits = git(root, "rev-list", "--reverse", "--max-count=61", "HEAD").split()
    whole, tenth = best_of(*(partial(cold, root, "backtest", "--last", n) for n in ("60", "6")))
    shutil.rmtree(root / ".rbot")
    git(root, "checkout", "-q", commits[0])
    git(root, "add", "rbot.toml")
    separate = 0.0
    for commit in commits[1:]:
        git(root, "commit", "-q", "--allow-empty", "-m", "Base")
        git(root, "restore", "--staged", "--worktree", "--source", commit, "docs")
        separate += best_of(partial(rbot, root, "check", "--base", "HEAD"), repeats=1)[0]
    ratio("`backtest` of 60 commits, over as many checks", whole, separate, 0.4)
    ratio("That backtest, over one of a tenth of the commits", whole, tenth, 12)


def memory(top: Path) -> None:
    root = baseline(projects.pages(top, 1, sections=105_000), CHUNKED)
    size = f"{(root / 'docs/page-0.md').stat().st_size / 1e6:.0f} MB"
    unchanged = cold(root, "check")
    report(f"Peak MB of a check with one document of {size}", unchanged, at_most=500)
    edit(root / "docs/page-0.md", "## Part 7\n", "## Part seven\n")
    report("The same after one edit to it", cold(root, "check"), at_most=1_000)


def main() -> None:
    projects.compile_rbot()
    parts = labels, pages, replays, backtest, memory, build
    for part in (each for each in parts if each.__name__ in (sys.argv[1:] or [each.__name__])):
        with tempfile.TemporaryDirectory() as folder:
            part(Path(folder))


if __name__ == "__main__":
    main()
