"""A plain app with settings to tune: a chunk size that its build reads, and a number of hits."""

import json

from support.repository import Repository

INGEST = """\
import json, pathlib

size = json.load(open("index.json"))["chunks"]["size"]
assert size > 1, "too small"
pages = {path.name: path.read_text() for path in sorted(pathlib.Path("docs").iterdir())}
chunks = [
    {"doc": name, "text": text[at : at + size]}
    for name, text in pages.items()
    for at in range(0, len(text), size)
]
pathlib.Path("store").mkdir()
pathlib.Path("store/chunks.json").write_text(json.dumps(chunks))
"""
SEARCH = """\
import json

HITS = 4  # for the prompt

CHUNKS = json.load(open("store/chunks.json"))


def search(query):
    word = query.split()[0]
    found = [at for at, chunk in enumerate(CHUNKS) if word in chunk["text"]]
    return [CHUNKS[(found[0] - back) % len(CHUNKS)] for back in range(HITS)]
"""
CONFIG = """\
corpus = "docs"
queries = "queries.jsonl"
k = 4

[stages.app]
type = "python"
target = "search.py:search"
build = ["python", "ingest.py"]
watch = ["search.py", "index.json"]
"""
SIZE = '\n[[advisor.knobs]]\nfile = "index.json"\nkey = "chunks.size"\nvalues = [20, 80]\n'
HITS = '\n[[advisor.knobs]]\nfile = "search.py"\nkey = "HITS"\nvalues = [1, 4]\n'


def files(size=20, knobs=SIZE + HITS):
    """Every answer is 80 characters. Four hits of 20 miss it, and one of 80 is no more text."""

    answers = [
        f"desk{n:02} answers each written request within {n + 2} days".ljust(79, ".")
        for n in range(60)
    ]
    queries = (
        {"id": f"q{n}", "text": f"desk{n:02} hours"}
        | {"labels": [{"doc": f"{n // 10}.md", "quote": answer}]}
        for n, answer in enumerate(answers)
    )
    return {
        **{f"docs/{n}.md": "\n".join(answers[n * 10 : n * 10 + 10]) + "\n" for n in range(6)},
        "queries.jsonl": "".join(f"{json.dumps(query)}\n" for query in queries),
        "index.json": json.dumps({"chunks": {"size": size}}, indent="\t") + "\n",
        "ingest.py": INGEST,
        "search.py": SEARCH,
        "rbot.toml": CONFIG + knobs,
        ".gitignore": "__pycache__/\nstore/\n",
    }


def tunable_app(root, **settings):
    repository = Repository(root)
    for name, text in files(**settings).items():
        repository.write(name, text)
    repository.commit()
    return repository
