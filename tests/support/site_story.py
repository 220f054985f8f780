"""A team's history: real edits of HTTPX's docs, with regressions planted between them."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rbot.history import read_history
from support.repository import Repository
from support.site_scenes import Recorder

CONFIG = """name = "httpx"
corpus = "docs"
queries = "queries.jsonl"

[chunker]
type = "recursive"
size = 800

[stages.exact]
type = "bm25"
stem = false

[advisor]
budget = 0

[bench.sweep]
chunker.size = [200, 400, 600, 700, 900, 1600]
k = [3, 5, 9]
"""
SECOND_SEARCH = """
[stages.stemmed]
type = "bm25"
[stages.fused]
type = "rrf"
inputs = ["exact", "stemmed"]
"""
HARMFUL_BOOST = """
[stages.lift]
type = "boost"
inputs = ["exact"]
where = { doc = ["contributing.md", "api.md", "index.md", "exceptions.md"] }
factor = 50
"""
BURYING = [f"Add answers from support, part {number}" for number in range(1, 9)]
DEMOTING = "Add a glossary"
DELETING = "Delete the page on HTTP/2"
RECHUNK, OPEN_PULL, FUSION = 21, 22, 23
"""The numbers of pull requests that were never merged."""


@dataclass(frozen=True)
class Story:
    top: Path

    @property
    def site(self):
        return self.top / "site"

    @property
    def repository(self):
        return Repository(self.top / "repository", git=False)

    @cached_property
    def planted(self):
        """By a merge's title, the ids of the queries that it was written to hurt."""
        return json.loads((self.top / "planted.json").read_text("utf-8"))

    @cached_property
    def history(self):
        return read_history(self.top / "history").projects[0]

    def merge(self, title):
        return next(entry for entry in self.history.runs if entry.title == title)

    def pull(self, number):
        return next(entry for entry in self.history.pulls if entry.number == number)

    def findings(self, name):
        return json.loads(next(self.top.glob(f"history/*/scheduled/*/{name}.json")).read_bytes())

    def build(self):
        options = "--history", self.top / "history", "--output", self.site
        done = self.repository.rbot("site", "build", *options, "--advice", self.top / "advice.json")
        assert (done.code, done.err) == (0, "")
        return self


def _words(query):
    return set(re.findall(r"\w+", query["text"].lower()))


def _own_words(query, queries):
    return _words(query).difference(*(_words(other) for other in queries if other is not query))


def _echo(query, queries, copies):
    """Chunks that repeat the words that only this question has, and do not answer it."""
    text = " ".join(sorted(_own_words(query, queries)) * 4)
    return "".join(f"{text} {'-' * (700 - len(text) - n)}\n\n" for n in range(copies))


def _run(repository, *arguments):
    done = repository.rbot(*arguments)
    assert done.code == 0, done.err


def tell(top, data):
    """Eight merges each bury an answer or two, one ranks another lower, and one deletes a page."""
    repository = Repository(top / "repository")
    repository.git("fetch", "-q", data / "history" / "httpx.bundle", "main")
    first, *real = repository.git("rev-list", "--reverse", "FETCH_HEAD").split()
    repository.git("reset", "-q", "--hard", first)
    repository.write("rbot.toml", CONFIG)
    repository.commit("Put search under review")
    queries = sorted(repository.check()["queries"], key=lambda query: query["id"])
    answered = [
        query
        for query in queries
        if query["head"]["recall@10"] == 1
        and [label["doc"] == "http2.md" for label in query["detail"]["labels"]] == [False]
        and len(_own_words(query, queries)) > 2
    ]
    demoted = next(query for query in answered if query["id"] == "q74")
    answered = [query for query in answered if query["head"]["mrr@10"] < 1]
    planted = {DEMOTING: [demoted["id"]]}
    for number, title in enumerate(BURYING):
        buried = answered[number::8]
        planted[title] = [query["id"] for query in buried]
        repository.write(
            f"docs/support-{number}.md", "".join(_echo(q, queries, 10) for q in buried)
        )
        repository.commit(title)
        if number % 2:
            repository.git("cherry-pick", real.pop(0))
    repository.write("docs/glossary.md", _echo(demoted, queries, 3))
    repository.commit(DEMOTING)
    repository.git("rm", "-q", "docs/http2.md")
    repository.commit(DELETING)
    repository.git("cherry-pick", real.pop(0))
    (top / "planted.json").write_text(json.dumps(planted), "utf-8")

    recorder = Recorder(top / "history", after=repository.git("log", "-1", "--format=%cI"))
    _run(repository, "backtest", "--last", 15, "--history", recorder.folder)
    repository.replace("rbot.toml", "800", "200")
    recorder.propose(repository, "Use smaller chunks", RECHUNK)
    repository.write("docs/glossary.md", _echo(demoted, queries, 10))
    recorder.propose(repository, "Extend the glossary", OPEN_PULL)
    repository.write("rbot.toml", CONFIG + SECOND_SEARCH)
    recorder.propose(repository, "Add a second search", FUSION)
    _run(repository, "scheduled", "--output", top / "out", "--history", recorder.folder)
    files = {path.stem: path.read_text("utf-8") for path in (top / "out").glob("*.json")}
    recorder.add("scheduled", files.pop("report"), **files)
    repository.write("rbot.toml", CONFIG.replace("budget = 0", "") + HARMFUL_BOOST)
    options = "--history", recorder.folder, "--format", "json", "--output", top / "advice.json"
    _run(repository, "advise", *options)
    return Story(top)
