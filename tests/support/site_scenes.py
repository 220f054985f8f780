"""Histories to build sites from, made by real checks of real repositories."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

from rbot.history.folder import HistoryFolder
from rbot_analyzers.history.runs import Entry, Summary
from rbot_analyzers.report.stored import parse_report
from support.repository import Repository

REPOSITORY_URL = "https://github.example/team/search"
START = datetime(2025, 6, 2, 9, tzinfo=UTC)
AWKWARD = (
    "@name #12 </details> </noscript> <script>window.hit=1</script> <img src=x onerror=hit=1> "
    "| `tick` ::error:: \"quoted\" 'single' {{ 7 * 7 }} &amp;"
)
AWKWARD_IDS = (
    "d#1",
    "../up",
    "a b+c&d=e",
    "100%",
    "日本語",
    '"><script>hit=1</script>',
    "007",
    "=1",
)
HYBRID = """
[stages.stemmed]
type = "bm25"
[stages.exact]
type = "bm25"
stem = false
[stages.fused]
type = "rrf"
inputs = ["stemmed", "exact"]
[stages.wider]
type = "expand"
inputs = ["fused"]
neighbors = 1
"""


class Recorder:
    """Adds checks to a history, one day apart."""

    def __init__(self, folder, after=None):
        self.folder, self.start = Path(folder), datetime.fromisoformat(after) if after else START
        self.folder.mkdir(parents=True, exist_ok=True)
        self.runs = 0

    def add(self, kind, report, title="", number=None, **findings):
        self.runs += 1
        content = report if isinstance(report, str) else json.dumps(report)
        parsed = parse_report(content, "report.json")
        entry = Entry(
            project=parsed.project.name,
            commit=parsed.head.commit,
            time=self.start + timedelta(days=self.runs),
            title=title,
            run=1000 + self.runs,
            repository_url=REPOSITORY_URL,
            number=number,
            summary=Summary.of(parsed),
        )
        files = {"report": content, **findings}
        HistoryFolder(self.folder).add(
            kind, entry, {f"{name}.json": text.encode() for name, text in files.items()}
        )
        return entry

    def propose(self, repository, title, number):
        """Store the working tree's review as a pull request's, and go back to main."""
        repository.git("checkout", "-q", "-b", f"change-{number}")
        repository.commit(title)
        entry = self.add("pulls", repository.check("--base", "main"), title, number)
        repository.git("checkout", "-q", "main")
        return entry


def awkward_repository(root):
    """Awkward text in every place that users write, and a change that harms every query."""
    repository = Repository(root)
    repository.write(
        "rbot.toml",
        f'name = {json.dumps(AWKWARD)}\ncorpus = "docs.jsonl"\nqueries = "queries.jsonl"\nk = 1\n',
    )
    topics = dict(zip(AWKWARD_IDS, (f"topic{letter}" for letter in "abcdefgh"), strict=True))
    documents = [{"id": id_, "text": f"{AWKWARD} {word}"} for id_, word in topics.items()]
    repository.write_records("docs.jsonl", documents)
    repository.write_records(
        "queries.jsonl",
        (
            {
                "id": id_,
                "text": f"{word} {AWKWARD}",
                "stratum": AWKWARD if number % 2 else "__proto__",
                "labels": [{"doc": id_, "quote": f"{AWKWARD} {word}"}],
            }
            for number, (id_, word) in enumerate(topics.items())
        ),
    )
    repository.baseline()
    louder = [{"id": f"={id_}!", "text": f"{w} {w} {w} {AWKWARD}"} for id_, w in topics.items()]
    documents[0]["text"] = documents[0]["text"].replace("@name", "<b>@other</b>")
    repository.write_records("docs.jsonl", [*documents, *louder])
    return repository
