"""Whatever is done to a file, a reader gives a result or an `RbotError`.

For a longer hunt, set RBOT_FUZZ_ROUNDS to the number of damaged files to try on each reader.
"""

import os
import random
from contextlib import suppress

import pytest

from rbot_retrieval.chunking.file import FileChunker
from rbot_retrieval.formats.corpus import read_corpus
from rbot_retrieval.formats.runs import read_run
from rbot_retrieval.formats.suite import read_labels, read_queries
from rbot_retrieval.model.documents import Corpus, Document
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.system.workspace import Workspace

SAMPLES = [
    ("f.jsonl", '{"id": 1, "text": "é", "labels": [{"doc": "d", "quote": "x", "start": 0}]}\n' * 2),
    ("f.jsonl", '{"query_id": "q", "hits": [{"doc": "d", "text": "x", "score": 1}, ["e", 2]]}\n'),
    ("f.jsonl", '{"id": "d", "doc": "d", "text": "x", "start": 0, "end": 1, "metadata": {}}\n'),
    ("f.json", '{"queries": {"q1": "x"}, "relevant_docs": {"q1": ["d"]}}'),
    ("f.json", '[\n {"query": "x", "relevant_doc_ids": {"d": 2}, "filters": {"a": 1}}\n]'),
    ("f.json", '{"chunks": [{"chunk_id": "c", "doc_uri": "d", "ordinal": 0, "text": "x y"}]}'),
    ("f.json", '{"q": {"d": 1, "e": 0.5}}'),
    ("f.csv", "id,query,doc_ids,filters\n1,\"a,b\",\"['d', 'e']\",{}\n2,c,d;e,\n"),
    ("f.tsv", "query_id\tdoc\tscore\trank\nq\td\t1\t1\nq\te\t0,5\t2\n"),
    ("f.txt", "q 0 d 1\nq 0 e 2\n"),
    ("f.txt", "q Q0 d 1 2.5 t\nq Q0 e 2 1 t\n"),
    ("f.md", "---\ntitle: 'x'\ntags:\n - a\nn: [1, 2]\n---\n# x\n"),
    ("f.html", "<!DOCTYPE html><title>x</title><p hidden>a<pre>b\n&#x41;</pre><![if x]><!-- c -->"),
]
PIECES = [
    *(bytes([byte]) for byte in b"\0\t\n\r \"#',:;<>[\\]{|}\xff\xc3"),
    *b'null true NaN 1e999 -1 [] {} "" \\ud800 \\u0000 &#99999999999; ```'.split(),
    b"\xef\xbb\xbf",
    b"\xff\xfe",
    b"9" * 5000,
    "²".encode(),
    b'"labels":',
]
READERS = {
    "queries": lambda path: [query.fingerprint for query in read_queries(path, path.name)],
    "labels": lambda path: read_labels(path, path.name),
    "run": lambda path: read_run(path, path.name),
    "corpus": lambda path: read_corpus([path.name], Workspace(path.parent)).fingerprint,
    "chunks": lambda path: FileChunker(path=path.name).cut(
        Corpus([Document("d", "x y")]), Workspace(path.parent)
    ),
}


def damaged(rng):
    name, text = rng.choice(SAMPLES)
    content = text.encode()
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(content) + 1)
        end = start + rng.choice([0, 0, 1, 3, 3, 8, 200])
        other = rng.choice(SAMPLES)[1].encode()[rng.randrange(40) :][: rng.randrange(30)]
        content = content[:start] + rng.choice([b"", other, *rng.sample(PIECES, 3)]) + content[end:]
    return name, content


@pytest.mark.parametrize("reader", READERS)
def test_a_damaged_file_never_ends_in_a_traceback(tmp_path, reader):
    rng, crashes = random.Random(reader), {}
    rounds = int(os.environ.get("RBOT_FUZZ_ROUNDS", "120"))
    for name, content in (damaged(rng) for _ in range(rounds)):
        (tmp_path / name).write_bytes(content)
        try:
            with suppress(RbotError):
                READERS[reader](tmp_path / name)
        except Exception as error:
            crashes.setdefault(repr(error)[:60], (name, content[:200]))
    assert crashes == {}
