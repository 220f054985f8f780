"""Projects of a given size for the benchmarks of whole commands, written from SciFact's text."""

from __future__ import annotations

import compileall
import json
import os
import random
import shutil
import subprocess
import sys
import time
from collections.abc import Iterable
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from measure import data_folder
from uv import find_uv_bin

ROOT = Path(__file__).parents[1]
PEERS = ROOT / "benchmarks/peers"
RBOT = shutil.which("rbot", path=Path(sys.executable).parent) or "rbot"
BEIR = 'corpus = "corpus.jsonl"\nqueries = "queries.jsonl"\nlabels = "qrels/test.tsv"\n'
PAGES = 'corpus = "docs"\nqueries = "queries.jsonl"\n'
CHUNKED = PAGES + 'chunker = { type = "recursive", size = 800 }\n'
RETRIEVER = """\
import re
from pathlib import Path

from settings import SIZE

PAGES = {page.name: page.read_text() for page in sorted(Path("docs").rglob("*.md"))}
CHUNKS = [
    ({"doc": name, "start": at, "end": at + len(part)}, set(re.findall(r"\\w+", part.lower())))
    for name, text in PAGES.items()
    for at in range(0, len(text), SIZE)
    for part in [text[at : at + SIZE]]
]


def search(query, k):
    words = set(re.findall(r"\\w+", query.lower()))
    return [hit for hit, _ in sorted(CHUNKS, key=lambda chunk: -len(words & chunk[1]))[:k]]
"""


def compile_rbot() -> None:
    """An install compiles its modules. An editable one does not, and Python may be told not to."""
    for package in ("rbot", "rbot_site", "rbot_reporter", "rbot_analyzers", "rbot_retrieval"):
        compileall.compile_dir(Path(find_spec(package).origin).parent, quiet=1)


def git(root: Path, *arguments: str) -> str:
    identity = ["-c", "user.name=rbot benchmarks", "-c", "user.email=benchmarks@example.invalid"]
    command = ["git", *identity, "-c", "commit.gpgsign=false", "-c", "gc.auto=0", *arguments]
    return subprocess.run(command, cwd=root, check=True, capture_output=True, text=True).stdout


def rbot(root: Path, *arguments: str) -> float:
    """Run the command, whose verdict may be a failure. Gives its peak memory in MB."""
    command = subprocess.Popen(
        [RBOT, *arguments], cwd=root, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    errors = command.stderr.read()
    _, status, usage = os.wait4(command.pid, 0)
    command.returncode = os.waitstatus_to_exitcode(status)
    if command.returncode not in (0, 1):
        raise SystemExit(errors.decode())
    return usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def baseline(root: Path, config: str | None = None) -> Path:
    """Commit the project with its lock."""
    if config is not None:
        (root / "rbot.toml").write_text(config)
    git(root, "init", "-q", "-b", "main")
    rbot(root, "snapshot")
    git(root, "add", "-A")
    git(root, "commit", "-q", "-m", "Base")
    # Git rereads files that are as young as its index, which no real checkout's are.
    time.sleep(1.1)
    git(root, "status")
    return root


def cold(root: Path, *arguments: str) -> float:
    """Run the command with no cache."""
    shutil.rmtree(root / ".rbot", ignore_errors=True)
    return rbot(root, *arguments)


def cold_snapshot(root: Path) -> None:
    (root / "retrieval.lock").unlink()
    cold(root, "snapshot")


def edit(path: Path, old: str, new: str) -> None:
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), "utf-8")


def many_labels(root: Path, documents: int, queries: int) -> Path:
    """A BEIR folder. Each query is five words of a document, and has three other labels."""
    rng = random.Random(1)
    records = [
        {"_id": f"d{n}", "title": rng.choice(_sentences()), "text": _paragraph(rng, 9)}
        for n in range(documents)
    ]
    asked, rows = [], ["query-id\tcorpus-id\tscore"]
    for n in range(queries):
        answers = rng.sample(records, 4)
        asked.append({"_id": f"q{n}", "text": _question(rng, answers[0]["title"])})
        rows += (f"q{n}\t{answer['_id']}\t1" for answer in answers)
    _write(root / "corpus.jsonl", _lines(records))
    _write(root / "queries.jsonl", _lines(asked))
    _write(root / "qrels/test.tsv", "\n".join(rows) + "\n")
    return baseline(root, BEIR)


def pages(root: Path, files: int, sections: int = 3, queries: int = 300) -> Path:
    """Markdown files, with questions that are each labelled with a sentence. Not yet in git."""
    rng, asked = random.Random(1), []
    labelled = set(rng.sample(range(files * sections), queries))
    for n in range(files):
        name, parts = f"page-{n}.md", [f"# Page {n}"]
        for section in range(n * sections, (n + 1) * sections):
            quote = f"Finding {section} is that {rng.choice(_sentences())}"
            parts += f"## Part {section}", f"{_paragraph(rng, 2)} {quote}"
            if section in labelled:
                label = {"doc": name, "quote": quote}
                asked.append(
                    {"id": f"q{section}", "text": _question(rng, quote), "labels": [label]}
                )
        _write(root / "docs" / name, "\n\n".join(parts) + "\n")
    _write(root / "queries.jsonl", _lines(asked))
    return root


def own_code(root: Path, unrelated: int, *, watch: bool) -> Path:
    """A Python retriever whose chunk size and a comment were changed, among unrelated files."""
    pages(root, 100, queries=100)
    _write(root / "app.py", RETRIEVER)
    _write(root / "settings.py", "SIZE = 800\n")
    for n in range(unrelated):
        _write(root / f"web/part{n // 100}/file{n}.js", f"export const value = {n};\n")
    stage = '[stages.app]\ntype = "python"\ntarget = "app.py:search"\nreplay = true\n'
    baseline(root, PAGES + stage + 'watch = ["*.py"]\n' * watch)
    edit(root / "settings.py", "800", "200")
    edit(root / "app.py", "def search", "# The best chunks first.\ndef search")
    return root


def langchain_app(root: Path) -> Path:
    """The LangChain example with its packages, which commands then use. Not yet in git."""
    shutil.copytree(ROOT / "examples/langchain", root, dirs_exist_ok=True)
    install = ["pip", "install", "-r", "pyproject.toml", "-c", str(ROOT / "constraints.txt")]
    os.environ["VIRTUAL_ENV"] = str(root / ".venv")
    for arguments in (["venv", "--python", sys.executable], [*install, "--compile-bytecode"]):
        subprocess.run([find_uv_bin(), "-q", *arguments], cwd=root, check=True)
    return root


@cache
def _sentences() -> list[str]:
    with (data_folder() / "scifact/corpus.jsonl").open(encoding="utf-8") as lines:
        texts = [json.loads(line)["text"] for line in lines]
    parts = (part for text in texts for part in text.split(". "))
    return [f"{' '.join(words).rstrip('.')}." for part in parts if len(words := part.split()) >= 8]


def _paragraph(rng: random.Random, sentences: int) -> str:
    return " ".join(rng.choices(_sentences(), k=sentences))


def _question(rng: random.Random, answer: str) -> str:
    return " ".join(rng.sample(answer.split(), 5))


def _lines(records: Iterable[dict[str, Any]]) -> str:
    return "".join(f"{json.dumps(record)}\n" for record in records)


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
