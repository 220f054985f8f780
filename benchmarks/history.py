"""Ordinary changes to documents, replayed from real histories: how many would rbot block?

Without arguments it replays HTTPX's docs from the public data. Given a repository, a folder of
documents and a number, it replays that many commits with a starter suite.
"""

from __future__ import annotations

import contextlib
import io
import json
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from measure import data_folder, report
from projects import git

from rbot.cli import cli
from rbot_analyzers.forge.drafts import PassageIndex
from rbot_analyzers.forge.sets import Recipe
from rbot_analyzers.forge.starter import everyday_queries
from rbot_retrieval.formats.corpus import read_corpus
from rbot_retrieval.formats.records import write_queries
from rbot_retrieval.formats.suite import read_queries
from rbot_retrieval.system.workspace import Workspace
from rbot_retrieval.text.quotes import squeeze

CONFIG = """\
corpus = "docs"
queries = "queries.jsonl"
chunker = { type = "recursive", size = 800 }
attribution = { budget = 0 }  # the search for a cause never changes a verdict
"""
Report = dict[str, Any]


class Replay:
    """A project that takes each commit's documents in turn. Nobody runs `fix` or `snapshot`."""

    def __init__(self, root: Path, source: Path, folder: str, last: int) -> None:
        self.root, self._source, self._folder = root, source, folder
        options = "--first-parent", f"--max-count={last + 1}"
        first, *self._commits = git(source, "rev-list", *options, "HEAD", "--", folder).split()[
            ::-1
        ]
        root.mkdir()
        git(root, "init", "-q", "-b", "main")
        objects = git(source, "rev-parse", "--path-format=absolute", "--git-path", "objects")
        (root / ".git/objects/info/alternates").write_text(objects)
        (root / "rbot.toml").write_text(CONFIG)
        self.first = first
        self._take(first)

    def start(self, queries: str | None = None) -> None:
        """Commit the given queries, or else a starter suite, with a lock."""
        if queries is None:
            corpus = read_corpus(["docs"], Workspace(self.root))
            queries = write_queries(everyday_queries(PassageIndex(corpus), Recipe(size=100)))
        (self.root / "queries.jsonl").write_text(queries, encoding="utf-8")
        self.rbot("snapshot")
        self._merge()

    def __iter__(self) -> Iterator[tuple[str, Report]]:
        """Each commit with its report. It is merged when the next is asked for."""
        for commit in self._commits:
            self._take(commit)
            yield commit[:7], self.check()
            self._merge()

    def rbot(self, *arguments: str) -> str:
        output = io.StringIO()
        with (
            contextlib.chdir(self.root),
            contextlib.redirect_stdout(output),
            contextlib.redirect_stderr(io.StringIO()),
            contextlib.suppress(SystemExit),
        ):
            cli(list(arguments))
        return output.getvalue()

    def check(self) -> Report:
        return dict(json.loads(self.rbot("check", "--format", "json")))

    def texts(self) -> str:
        return "".join(squeeze(each.text) for each in read_corpus(["docs"], Workspace(self.root)))

    def fails_after(self, harm: Callable[[Path], object]) -> bool:
        harm(self.root / "docs")
        verdict = self.check()["verdict"]
        git(self.root, "reset", "-q", "--hard")
        return bool(verdict == "fail")

    def _take(self, commit: str) -> None:
        git(self.root, "rm", "-rqf", "--ignore-unmatch", "docs")
        git(self.root, "read-tree", "-u", "--prefix=docs/", f"{commit}:{self._folder}")

    def _merge(self) -> None:
        git(self.root, "add", "-A")
        git(self.root, "commit", "-q", "--allow-empty", "-m", "Change")


def failures(found: Report) -> list[str]:
    return [gate["rule"] for gate in found["gates"] if gate["verdict"] == "fail"]


def point_elsewhere(docs: Path) -> None:
    page, answer = docs / "compatibility.md", "of `requests.Session` is `httpx.Client`."
    text = page.read_text(encoding="utf-8")
    assert answer in text
    pointer = "of `requests.Session` is described on the clients page."
    page.write_text(text.replace(answer, pointer), encoding="utf-8")


def with_own_questions(replay: Replay, queries: str) -> None:
    replay.start(queries)
    blocked, cleared, followed = {}, 0, 0
    for commit, found in replay:
        followed += sum(o["new"] and o["status"] == "followed" for o in found["labels"]["findings"])
        if rules := failures(found):
            blocked[commit] = rules
            replay.rbot("accept", "--reason", "The answer is meant to go")
            cleared += not failures(replay.check())
    others = [commit for commit, rules in blocked.items() if "labels" not in rules]
    detail = f"{len(blocked)} remove one: {', '.join(blocked)}; {followed} edits were followed"
    report("Commits blocked that remove no answer", len(others), at_most=0, detail=detail)
    report("Blocked commits that one `accept` clears", cleared, at_least=len(blocked))
    suite, texts = read_queries(replay.root / "queries.jsonl", "queries.jsonl"), replay.texts()
    standing = {q.id for q in suite if any(squeeze(o.quote or "") in texts for o in q.labels)}
    scored = {query["id"] for query in replay.check()["queries"] if query["base"]}
    detail = f"{len(scored)} of {len(suite)} are scored; {len(standing)} have a quote unedited"
    report(
        "Questions unscored whose quote stands", len(standing - scored), at_most=0, detail=detail
    )
    planted = (
        lambda docs: shutil.rmtree(docs / "advanced"),
        lambda docs: (docs / "quickstart.md").write_text("# QuickStart\n"),
        point_elsewhere,
    )
    caught, what = (
        sum(map(replay.fails_after, planted)),
        "a deleted folder, a wiped page, a pointer",
    )
    report("Planted harms that fail", caught, at_least=len(planted), detail=what)


def with_starter_suite(replay: Replay, name: str) -> None:
    replay.start()
    reports = dict(replay)
    blocked = [
        f"{commit} ({', '.join(rules)})" for commit, r in reports.items() if (rules := failures(r))
    ]
    suite = [*reports.values()][-1]["suite"]
    detail = (
        f"of {len(reports)}: {'; '.join(blocked) or 'none'}. "
        f"{suite['compared']} of {suite['queries']} queries are scored at the end"
    )
    report(f"Commits of {name} blocked, starter suite", len(blocked), at_most=1, detail=detail)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        top = Path(name).resolve()
        if sys.argv[1:]:
            source, folder, last = Path(sys.argv[1]).resolve(), sys.argv[2], int(sys.argv[3])
            with_starter_suite(Replay(top / "starter", source, folder, last), source.name)
            return
        git(top, "clone", "-q", str(data_folder() / "history" / "httpx.bundle"), "httpx")
        own = Replay(top / "own", top / "httpx", "docs", 100)
        with_own_questions(own, git(top / "httpx", "show", f"{own.first}:queries.jsonl"))
        with_starter_suite(Replay(top / "starter", top / "httpx", "docs", 100), "HTTPX")


if __name__ == "__main__":
    main()
