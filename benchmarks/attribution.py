"""How often attribution names a planted fault first, and what it adds to the time of a check.

Each seeded change plants one fault among three or four harmless edits. The `hashing` embedder
stands in for a model, and a few lines of Python for a reranker.
"""

from __future__ import annotations

import argparse
import json
import random
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import best_of, data_folder, report

from rbot.check.checks import run_check
from rbot.review.reviews import ReviewOptions

QUERIES = 80
DOCUMENTS = ("state_of_the_union.md", "wikitexts.md")
FILES = {
    "rbot.toml": """\
corpus = "docs"
queries = "queries.jsonl"

[chunker]
type = "recursive"
size = 800
overlap = 0

[stages.clean]
type = "python"
role = "transform"
target = "app/clean.py:clean"
replay = true
watch = ["app/**"]

[stages.lexical]
type = "bm25"
inputs = ["clean"]
k1 = 1.5
b = 0.75
depth = 40

[stages.dense]
type = "dense"
inputs = ["clean"]
model = "hashing"
dimensions = 1024
depth = 41

[stages.hybrid]
type = "weighted"
inputs = ["lexical", "dense"]
alpha = 0.5
depth = 30

[stages.keep]
type = "filter"
inputs = ["hybrid"]
per_document = 30

[stages.rerank]
type = "python"
role = "reranker"
target = "app/rerank.py:by_coverage"
inputs = ["keep"]
replay = true
watch = ["app/**"]
""",
    "app/clean.py": """\
MOST_WORDS = 60


def clean(query):
    words = query.split()
    return " ".join(words[:MOST_WORDS])
""",
    "app/rerank.py": """\
from app.terms import terms

WEIGHT = 2.0


def by_coverage(query, hits):
    asked = terms(query)
    shared = [len(asked & terms(hit["text"])) / max(len(asked), 1) for hit in hits]
    return [WEIGHT * share - rank for rank, share in enumerate(shared)]


def by_brevity(query, hits):
    return [-len(hit["text"]) for hit in hits]


def by_position(query, hits):
    return [-hit["start"] for hit in hits]
""",
    "app/terms.py": """\
import re

SHORTEST = 4


def terms(text):
    return {word for word in re.findall(r"\\w+", text.lower()) if len(word) >= SHORTEST}
""",
    ".gitignore": "__pycache__\n",
}


@dataclass(frozen=True)
class Repository:
    root: Path

    def git(self, *arguments: str) -> None:
        identity = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]
        command = ["git", *identity, "-c", "commit.gpgsign=false", *arguments]
        subprocess.run(command, cwd=self.root, check=True, capture_output=True)

    def rbot(self, *arguments: str, expected: int = 0) -> None:
        command = [sys.executable, "-m", "rbot", *arguments]
        done = subprocess.run(command, cwd=self.root, capture_output=True, text=True, check=False)
        if done.returncode != expected:
            raise SystemExit(done.stderr)

    def start(self) -> None:
        self.git("init", "-q")
        self.rbot("snapshot")
        self.git("add", "-A")
        self.git("commit", "-qm", "Base")

    def read(self, name: str) -> str:
        return (self.root / name).read_text("utf-8")

    def write(self, name: str, text: str) -> None:
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_bytes(text.encode())

    def replace(self, name: str, old: str, new: str) -> None:
        self.write(name, self.read(name).replace(old, new))

    @property
    def queries(self) -> list[dict]:
        return [json.loads(line) for line in self.read("queries.jsonl").split("\n") if line]


Edit = Callable[[Repository, random.Random], None]


def one_of(file: str, old: str, *new: str) -> Edit:
    return lambda repository, rng: repository.replace(file, old, rng.choice(new))


def setting(key: str, old: object, *new: object) -> Edit:
    return one_of("rbot.toml", f"\n{key} = {old}\n", *(f"\n{key} = {each}\n" for each in new))


def delete_answers(repository: Repository, rng: random.Random) -> None:
    for query in rng.sample(repository.queries, rng.randint(5, 12)):
        for label in query["labels"]:
            repository.replace(f"docs/{label['doc']}", label["quote"], "")


def add_distractors(repository: Repository, rng: random.Random) -> None:
    """Pages that ask the questions and do not answer them, as a forum's do."""
    asked = rng.sample(repository.queries, rng.randint(10, 20))
    for query in asked:
        for copy in range(8):
            text = f"Thread {copy}. {query['text']} Does anybody know? {query['text']}\n"
            repository.write(f"docs/forum/{query['id']}-{copy}.md", text)


def add_a_page(repository: Repository, rng: random.Random) -> None:
    dish = rng.choice(["soup", "bread", "salad"])
    repository.write("docs/canteen.md", f"The canteen serves {dish} on Tuesdays.\n")


# Each by the axis that it changes.
FAULTS: dict[str, list[tuple[str, Edit]]] = {
    "chunking": [("chunker.size", setting("size", 800, 120, 160, 200, 250))],
    "model": [("stages.dense.dimensions", setting("dimensions", 1024, 4, 8, 16))],
    "fusion weight": [("stages.hybrid.alpha", setting("alpha", 0.5, 0.0, 0.02, 0.05))],
    "filter": [("stages.keep.per_document", setting("per_document", 30, 1, 2))],
    "reranker": [
        ("stages.rerank.target", one_of("rbot.toml", "by_coverage", "by_brevity", "by_position"))
    ],
    "deleted answer": [("corpus", delete_answers)],
    "distractor documents": [("corpus", add_distractors)],
    "code": [
        ("app/clean.py", one_of("app/clean.py", "= 60", "= 3", "= 4", "= 6")),
        ("app/rerank.py", one_of("app/rerank.py", "share - rank", "share + rank")),
    ],
}
# Most of these move some results, and none is meant to make them worse.
HARMLESS: dict[str, Edit] = {
    "stages.lexical.k1": setting("k1", 1.5, 1.3, 1.4, 1.6),
    "stages.lexical.b": setting("b", 0.75, 0.7, 0.8),
    "stages.lexical.depth": setting("depth", 40, 35, 50),
    "stages.dense.depth": setting("depth", 41, 36, 51),
    "app/clean.py": one_of("app/clean.py", "query.split()", "query.strip().split()"),
    "app/rerank.py": one_of("app/rerank.py", "= 2.0", "= 1.8", "= 2.2"),
    "app/terms.py": one_of("app/terms.py", "= 4", "= 3", "= 5"),
    "corpus": add_a_page,
}


def planted_faults(data: Path, repository: Repository, changes: int) -> None:
    for name, text in FILES.items():
        repository.write(name, text)
    for name in DOCUMENTS:
        repository.write(f"docs/{name}", (data / "docs" / name).read_text("utf-8"))
    usable = [q for q in Repository(data).queries if q["labels"][0]["doc"] in DOCUMENTS]
    chosen = random.Random(0).sample(usable, QUERIES)
    repository.write("queries.jsonl", "".join(json.dumps(query) + "\n" for query in chosen))
    repository.start()
    named, missed, failing, reverted, replays = 0, Counter[str](), 0, 0, 0
    for seed in range(changes):
        rng, kind = random.Random(seed), list(FAULTS)[seed % len(FAULTS)]
        axis, fault = rng.choice(FAULTS[kind])
        fault(repository, rng)
        for harmless in rng.sample([name for name in HARMLESS if name != axis], rng.randint(3, 4)):
            HARMLESS[harmless](repository, rng)
        checked = run_check(repository.root / "rbot.toml", ReviewOptions(base="HEAD", details=1))
        found = checked.attribution
        first = found.axes[0] if found else None
        right = first is not None and first.axis == axis and (first.delta or 0) < 0
        named += right
        missed[kind] += not right
        failing += checked.verdict != "pass"
        reverted += bool(found and found.revert and found.revert.axes == (axis,))
        replays += found.replays if found else 0
        told = f"{first.axis} {first.delta or 0:+.3f}" if first else checked.not_measured
        print(f"{seed}: {kind}: {checked.verdict}, {told}", file=sys.stderr)
        repository.git("restore", ".")
        repository.git("clean", "-fdq")
    misses = "".join(f"; missed {number} of {kind}" for kind, number in (+missed).items())
    detail = f"{named} of {changes} changes, {replays / changes:.0f} replays each{misses}"
    report("Planted fault named first", named / changes, at_least=0.95, detail=detail)
    detail = f"{reverted} of the {failing} changes that did not pass"
    report("Smallest revert is the planted fault", reverted / max(failing, 1), detail=detail)


def cost(data: Path, repository: Repository, repeats: int) -> None:
    """A whole process each time. The cache is off, since it would spare a second run all work."""
    shutil.copytree(data, repository.root, dirs_exist_ok=True, copy_function=shutil.copyfile)
    for folder in (repository.root, repository.root / "docs"):
        folder.chmod(0o755)
    config = (
        'corpus = "docs"\nqueries = "queries.jsonl"\n[chunker]\ntype = "recursive"\nsize = {}\n'
        '[stages.lexical]\ntype = "bm25"\nk1 = {}\nb = {}\n'
    )
    repository.write("rbot.toml", config.format(800, 1.5, 0.75))
    repository.start()

    def check(more: str) -> Callable[[], None]:
        def work() -> None:
            repository.write("rbot.toml", config.format(200, 1.4, 0.7) + more)
            repository.rbot("check", "--base", "HEAD", "--no-cache", expected=1)

        return work

    on, off = best_of(check(""), check("[attribution]\nbudget = 0\n"), repeats=repeats)
    detail = f"{on:.1f} s and {off:.1f} s, three settings changed, no cache"
    report("Check with attribution, to one without", on / off, at_most=4, detail=detail)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--changes", type=int, default=32)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    data = data_folder() / "evidence"
    with TemporaryDirectory() as one, TemporaryDirectory() as other:
        if options.repeats:
            cost(data, Repository(Path(one).resolve()), options.repeats)
        if options.changes:
            planted_faults(data, Repository(Path(other).resolve()), options.changes)


if __name__ == "__main__":
    main()
