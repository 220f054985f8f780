"""A tiny project in which the answer to one query can be lost at any stage."""

import json

from support.repository import Repository

ANSWER = "The refund window is thirty days."
LEXICAL = '[stages.lexical]\ntype = "bm25"\n'


def document(name, text, **metadata):
    return {"id": name, "text": text, "metadata": {"kind": "new", **metadata}}


def planted(root, stages="", *, ahead=0, docs=(), answer=ANSWER, query=None, git=False):
    """With k = 3, BM25 puts `ahead` documents before the answer, and twelve after it."""
    repository = Repository(root, git=git)
    repository.write_records(
        "corpus.jsonl",
        [
            document("answer", answer, kind="old"),
            *(document(f"ahead{n}", "Refund window, refund window.") for n in range(ahead)),
            *(document(f"noise{n}", f"Filler {n} on a window and its frame.") for n in range(12)),
            *docs,
        ],
    )
    asked = {"id": "q", "text": "refund window", "labels": [{"doc": "answer"}], **(query or {})}
    repository.write_records("queries.jsonl", [asked])
    head = 'corpus = "corpus.jsonl"\nqueries = "queries.jsonl"\nk = 3\n'
    repository.write("rbot.toml", head + stages)
    return repository


def stage(name, kind, **settings):
    lines = (f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
    return f'[stages.{name}]\ntype = "{kind}"\n{"".join(lines)}'


def findings(repository, *arguments):
    done = repository.rbot(*arguments, "--format", "json")
    assert done.code == 0, done.err
    return json.loads(done.out)


def topics(root, stages, count=40, *, git=False):
    """Each query has one answer, which BM25 puts first. Those of the stratum `old` are old."""
    repository = Repository(root, git=git)
    kinds = ["old" if n % 2 else "new" for n in range(count)]
    answers = [document(f"a{n}", f"About topic{n} only.", kind=kinds[n]) for n in range(count)]
    decoys = [document(f"d{n}", f"A longer aside that names topic{n}.") for n in range(count)]
    repository.write_records("corpus.jsonl", answers + decoys)
    repository.write_records(
        "queries.jsonl",
        [
            {"id": f"q{n}", "text": f"topic{n}", "stratum": kinds[n], "labels": [{"doc": f"a{n}"}]}
            for n in range(count)
        ],
    )
    head = 'corpus = "corpus.jsonl"\nqueries = "queries.jsonl"\nk = 3\n'
    repository.write("rbot.toml", head + stages)
    return repository


ONLY_NEW = LEXICAL + stage("fresh", "filter", inputs=["lexical"]) + 'where = { kind = "new" }\n'
