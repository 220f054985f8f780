"""Corpora, chunk labels and repositories for the tests of label drift."""

from importlib.resources import files
from pathlib import Path

from rbot_analyzers.anchors.labels import Anchors
from rbot_analyzers.anchors.live import LiveChunks
from rbot_retrieval.chunking.sized import Recursive
from rbot_retrieval.model.documents import Corpus, Document, Place
from rbot_retrieval.model.suite import Label, Query, Suite
from rbot_retrieval.system.workspace import Workspace
from support.repository import Repository

FIXTURES = Path(str(files("retrieval_eval"))) / "spec" / "fixtures"
"""retrieval-eval's conformance fixtures."""

REFUND = "Annual plans are refundable for 30 days after each renewal."
MONTHLY = "Monthly plans end at the close of the period that was paid for."
INVOICE = "Invoices go to the billing contact on the first working day."
PASSWORD = "A forgotten password is reset from the sign-in page by email."
LOCKOUT = "Five failed attempts lock an account for a quarter of an hour."
BILLING = f"{REFUND} {MONTHLY}\n\n{INVOICE}\n"
ACCOUNT = f"{PASSWORD}\n\n{LOCKOUT}\n"
DOCS = {"billing.md": BILLING, "account.md": ACCOUNT}


def corpus_of(docs):
    return Corpus(Document(name, text, source=Place(f"docs/{name}")) for name, text in docs.items())


def cut(corpus, size):
    return Recursive(size=size).cut(corpus, Workspace(Path()))


def anchors_of(docs, size=130, earlier=None, suite=None):
    corpus = docs if isinstance(docs, Corpus) else corpus_of(docs)
    chunks = cut(corpus, size)
    return Anchors(corpus, lambda: chunks, earlier, suite=suite)


def suite_of(*labels):
    return Suite(Query(f"q{n}", f"question {n}", (label,)) for n, label in enumerate(labels))


def chunk_labelled(suite, chunks):
    """The suite as if it were labelled by chunk: each quote marks the one that has most of it."""
    live, anchors = LiveChunks(chunks), Anchors(chunks.corpus)

    def marked(label):
        shares = live.overlapping(label.doc, anchors.of(label).spans[0])
        index, _ = max(shares, key=lambda pair: pair[1])
        return Label(label.doc, chunks.text(index), chunk_id=chunks.id(index))

    return Suite(Query(q.id, q.text, tuple(dict.fromkeys(map(marked, q.labels)))) for q in suite)


def small_repository(root, suite_files, size=130, more=""):
    """Two documents and the given files, committed: the first holds queries, the others labels."""
    repository = Repository(root)
    for name, text in DOCS.items():
        repository.write(f"docs/{name}", text)
    for name, content in suite_files.items():
        if isinstance(content, bytes):
            (repository.root / name).write_bytes(content)
        elif isinstance(content, str):
            repository.write(name, content)
        else:
            repository.write_records(name, content)
    queries, *labels = suite_files
    repository.write(
        "rbot.toml",
        f'corpus = "docs"\nqueries = "{queries}"\nlabels = {labels!r}\n'
        f'[chunker]\ntype = "recursive"\nsize = {size}\n{more}',
    )
    repository.commit()
    return repository


def rename(repository, old="billing.md", new="money.md"):
    (repository.root / "docs" / old).rename(repository.root / "docs" / new)
