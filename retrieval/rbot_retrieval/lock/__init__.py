"""The lock: what a pipeline returned, and fingerprints of all that it was given."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from rbot_retrieval.model.documents import Corpus
from rbot_retrieval.model.runs import Hit, Result, Run, Surplus
from rbot_retrieval.model.touches import Evidence
from rbot_retrieval.system.digests import digest, digest_of
from rbot_retrieval.text.forms import EDITION

MAX_LISTED_DOCUMENTS = 10_000
BUCKETS = 4096
_UUID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.IGNORECASE)
_SCORE_DIGITS = 6


@dataclass(frozen=True, slots=True)
class CorpusPrint:
    """A hash for each document or, in a large corpus, for each bucket of documents."""

    hashes: Mapping[str, str]
    bucketed: bool = False

    @classmethod
    def of(cls, corpus: Corpus) -> CorpusPrint:
        if len(corpus) <= MAX_LISTED_DOCUMENTS:
            return cls(corpus.fingerprints)
        buckets: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for item in corpus.fingerprints.items():
            buckets[_bucket(item[0])].append(item)
        return cls({bucket: digest_of(items) for bucket, items in buckets.items()}, bucketed=True)

    def agrees_on(self, doc: str, other: CorpusPrint) -> bool:
        """Whether a document is known to be equal in this corpus and in `other`."""
        key = _bucket(doc) if self.bucketed else doc
        return self.bucketed == other.bucketed and self.hashes.get(key, "") == other.hashes.get(key)


def _bucket(doc: str) -> str:
    return f"{int(digest(doc), 16) % BUCKETS:03x}"


@dataclass(frozen=True, slots=True)
class Fingerprints:
    """All that decides a pipeline's results, apart from the queries."""

    k: int
    parts: Mapping[str, str]
    """A hash of the settings of `chunker` and of each `stages.NAME`."""
    files: Mapping[str, str]
    """A hash of each file that the chunker and the stages read."""
    corpus: CorpusPrint | None

    def differences(self, other: Fingerprints) -> list[str]:
        """The names of the inputs that differ: config tables, paths, `k` and `corpus`."""
        names = [] if self.k == other.k else ["k"]
        for own, others in ((self.parts, other.parts), (self.files, other.files)):
            names += sorted(name for name in {*own, *others} if own.get(name) != others.get(name))
        return names if self.corpus == other.corpus else [*names, "corpus"]

    def is_same_pipeline(self, other: Fingerprints) -> bool:
        """Whether the two pipelines differ in nothing but their documents."""
        return set(self.differences(other)) <= {"corpus"}


class LockedLabel(NamedTuple):
    doc: str | None
    evidence: Evidence


@dataclass(frozen=True, slots=True)
class LockedQuery:
    fingerprint: str
    hits: tuple[Hit, ...]
    labels: Mapping[str, LockedLabel]
    """By `Label.key`: each label with a gain, and each other one that a hit touches."""
    failed: bool = False
    surplus: Surplus | None = None
    """None in a lock that does not record what was returned beyond `k`."""

    @property
    def result(self) -> Result:
        error = "failed when the lock was written" if self.failed else None
        return Result(self.hits, error, surplus=self.surplus)

    @property
    def located(self) -> bool:
        """Whether the corpus can give back the text of every hit."""
        return all(hit.start is not None for hit in self.hits)


@dataclass(frozen=True, slots=True)
class Lock:
    inputs: Fingerprints
    queries: Mapping[str, LockedQuery]
    reads: Mapping[str, str] | None = None
    """A hash of each file and folder that user code was seen to read, beyond those in `inputs`.

    None for built-in stages, and in a lock from before reads were recorded.
    """
    edition: int = EDITION
    """That of the text forms by which its hits were placed and BM25 counted its terms."""
    extractors: tuple[str, ...] = ()
    """The libraries, with their versions, that gave the text of its PDFs and Office files."""

    def run(self) -> Run:
        return Run(self.inputs.k, {query: entry.result for query, entry in self.queries.items()})

    def records(self, entries: Mapping[str, LockedQuery]) -> bool:
        """Whether `entries` equal the lock's, apart from a surplus that the lock lacks."""
        return entries.keys() == self.queries.keys() and all(
            own
            == (replace(entries[query], surplus=None) if own.surplus is None else entries[query])
            for query, own in self.queries.items()
        )


def locked_hits(hits: Iterable[Hit], corpus: Corpus | None, *, scores: bool) -> tuple[Hit, ...]:
    """Hits without their text, and without anything that differs between equal runs."""
    return tuple(_locked(hit, corpus, scores) for hit in hits)


def _locked(hit: Hit, corpus: Corpus | None, scores: bool) -> Hit:
    text_hash = hit.digest_in(corpus)
    span = None if hit.start is None or hit.end is None else hit.end - hit.start
    volatile = text_hash is not None and _UUID.fullmatch(hit.id or "") is not None
    return Hit(
        doc=hit.doc,
        start=hit.start,
        end=hit.end,
        score=float(f"{hit.score:.{_SCORE_DIGITS}g}") if scores and hit.score is not None else None,
        id=None if volatile or (span is not None and corpus is not None) else hit.id,
        digest=text_hash,
        length=None if hit.size == span else hit.size,
    )
