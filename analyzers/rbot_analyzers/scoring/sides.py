"""One version of a project, with what it retrieved."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from rbot_analyzers.drift.anchors import Anchor, Anchors
from rbot_analyzers.scoring.matching import match
from rbot_retrieval.chunks import Chunks
from rbot_retrieval.documents import Corpus
from rbot_retrieval.lock import CorpusPrint, LockedLabel, LockedQuery, locked_hits
from rbot_retrieval.queries import Label, Query, Suite
from rbot_retrieval.runs import Hit, Result, Run
from rbot_retrieval.touches import Evidence


class Assessment(NamedTuple):
    """One query's result, held against its labels. The three tuples run in parallel."""

    query: Query
    result: Result
    labels: tuple[Label, ...]
    anchors: tuple[Anchor, ...]
    evidence: tuple[Evidence, ...]

    def only(self, kept: Sequence[bool]) -> Assessment:
        """The same with some labels left out."""
        if all(kept):
            return self
        indices = [index for index, keep in enumerate(kept) if keep]
        return self._replace(
            labels=tuple(self.labels[index] for index in indices),
            anchors=tuple(self.anchors[index] for index in indices),
            evidence=tuple(self.evidence[index] for index in indices),
        )

    def without_orphans(self) -> Assessment:
        """An orphaned label is reported apart, and is not a miss."""
        for label in self.evidence:
            if label.orphaned:
                return self.only([not each.orphaned for each in self.evidence])
        return self


@dataclass(frozen=True, eq=False)
class Side:
    """A suite, a run of it, and the corpus that it ran on."""

    suite: Suite
    run: Run
    anchors: Anchors = field(default_factory=lambda: Anchors(None))
    chunks: Callable[[], Chunks] | None = None
    recorded: Mapping[str, LockedQuery] = field(default_factory=dict)
    """The lock's entries, when the run was read from one. They stand in for text that it lacks."""
    corpus_print: CorpusPrint | None = None
    """The corpus's fingerprints, which a lock gives even when the corpus is not at hand."""

    @property
    def corpus(self) -> Corpus | None:
        return self.anchors.corpus

    @cached_property
    def assessments(self) -> Mapping[str, Assessment]:
        """Each of the suite's queries, with all of its labels."""
        return {query.id: self.assess(query, self.run[query.id]) for query in self.suite}

    def assess(
        self, query: Query, result: Result, labels: tuple[Label, ...] | None = None
    ) -> Assessment:
        """Hold any result against a query's labels, or against others in their place."""
        labels = query.labels if labels is None else labels
        anchors = tuple(map(self.anchors.of, labels))
        evidence = match(labels, anchors, result.hits, self.corpus)
        entry = self.recorded.get(query.id)
        if entry is not None and entry.hits is result.hits and not (self.corpus and entry.located):
            keys = [label.key for label in labels]
            evidence = tuple(
                entry.labels[key].evidence._replace(grade=own.grade) if key in entry.labels else own
                for key, own in zip(keys, evidence, strict=True)
            )
        return Assessment(query, result, labels, anchors, evidence)

    def digest(self, hit: Hit) -> str | None:
        """The hash of a hit's text, worked out once for each span."""
        if hit.digest is not None or hit.text is not None or hit.start is None:
            return hit.digest_in(self.corpus)
        if (span := hit[:3]) not in self._digests:
            self._digests[span] = hit.digest_in(self.corpus)
        return self._digests[span]

    def locked(self, *, scores: bool) -> dict[str, LockedQuery]:
        """The run as the lock keeps it."""
        return {
            query_id: LockedQuery(
                query.fingerprint,
                locked_hits(result.hits, self.corpus, scores=scores),
                {
                    label.key: LockedLabel(label.doc, held)
                    for label, held in zip(labels, evidence, strict=True)
                    if held.grade > 0 or held.touches
                },
                failed=result.error is not None,
                surplus=result.surplus,
            )
            for query_id, (query, result, labels, _, evidence) in self.assessments.items()
        }

    @cached_property
    def _digests(self) -> dict[tuple[object, ...], str | None]:
        return {}
