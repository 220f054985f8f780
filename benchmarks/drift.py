"""Label drift beside retrieval-eval, in one process, and how its time grows.

Run it as `python benchmarks/drift.py`, with RBOT_TEST_DATA set.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from pathlib import Path

import retrieval_eval as peer
from measure import best_of, data_folder, report

from rbot_analyzers.anchors.labels import Anchors
from rbot_analyzers.labels.survey import survey_labels
from rbot_analyzers.report.labels import LabelsSection
from rbot_retrieval.chunking.sized import Recursive
from rbot_retrieval.formats.corpus import read_corpus
from rbot_retrieval.formats.snapshot import content_id_of, text_hash
from rbot_retrieval.model.chunks import Chunks
from rbot_retrieval.model.documents import Corpus, Document
from rbot_retrieval.model.suite import Label, Query, Suite
from rbot_retrieval.system.workspace import Workspace

OLD_SIZE, NEW_SIZE = 512, 384


class Rechunk:
    """Labels on evenly spread chunks of a corpus, which is then cut anew."""

    def __init__(self, corpus: Corpus, labels: int) -> None:
        old, self.new = (_cut(corpus, size) for size in (OLD_SIZE, NEW_SIZE))
        self.labels = [
            Label(
                old.document(index).id,
                old.text(index),
                chunk_id=content_id_of(old, index, "old"),
                text_hash=text_hash(old.text(index)),
            )
            for index in (number * len(old) // labels for number in range(labels))
        ]
        self.suite = Suite(Query(f"q{n}", "?", (label,)) for n, label in enumerate(self.labels))

    def ours(self) -> LabelsSection:
        """Every finding is described, as the peer describes each of its own."""
        return survey_labels(self.suite, Anchors(self.new.corpus, lambda: self.new))

    def theirs(self) -> Callable[[], peer.DriftResult]:
        """The peer is given its hashes ready-made."""
        new = self.new
        judgments = [
            peer.Judgment(f"q{n}", own.doc, 1, None, own.chunk_id, own.text_hash, own.quote)
            for n, own in enumerate(self.labels)
        ]
        chunks = [
            peer.CorpusChunk(
                content_id_of(new, index, "new"),
                new.document(index).id,
                ordinal=index,
                text=new.text(index),
                text_sha=text_hash(new.text(index)),
            )
            for index in range(len(new))
        ]
        return lambda: peer.drift(judgments, peer.Corpus(chunks))


def _cut(corpus: Corpus, size: int) -> Chunks:
    return Recursive(size=size).cut(corpus, Workspace(Path()))


def _times(corpus: Corpus, copies: int) -> Corpus:
    """Each document that many times as long. No passage of one copy stands in another."""
    letters = "abcdefghijklmnopqrstuvwxyz"
    ciphers = [str.maketrans(letters, letters[n:] + letters[:n]) for n in range(copies)]
    return Corpus(
        Document(document.id, "\n\n".join(document.text.translate(each) for each in ciphers))
        for document in corpus
    )


def _beside_the_peer(name: str, case: Rechunk, at_least: float | None = None) -> None:
    theirs = case.theirs()
    own_time, their_time = best_of(case.ours, theirs, clock=time.process_time)
    lost, total = theirs().summary.orphaned, len(case.labels)
    report(
        f"Label drift on {name}: times as fast as retrieval-eval",
        their_time / own_time,
        at_least=at_least,
        detail=f"{total:,} labels, {len(case.new):,} chunks; {own_time:.3f} s against "
        f"{their_time:.3f} s; orphans {case.ours().counts.orphaned} against {lost:,}",
    )


def main() -> None:
    data = data_folder()
    evidence = read_corpus(["docs"], Workspace(data / "evidence"))
    small = Rechunk(evidence, 487)
    _beside_the_peer("long documents", small, at_least=5)
    abstracts = read_corpus(["corpus.jsonl"], Workspace(data / "scifact"))
    _beside_the_peer("abstracts", Rechunk(abstracts, 487))
    larger = _times(evidence, 10)
    for what, large in (
        ("labels", Rechunk(evidence, 4870)),
        ("chunks", Rechunk(larger, 487)),
        ("labels and chunks at once", Rechunk(larger, 4870)),
    ):
        few, many = best_of(small.ours, large.ours, clock=time.process_time)
        report(f"Label drift: time for ten times the {what}", many / few, at_most=12)


if __name__ == "__main__":
    main()
