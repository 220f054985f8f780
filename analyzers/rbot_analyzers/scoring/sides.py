"""One version of a project, with what it retrieved."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from rbot_analyzers.anchors.labels import Anchors, place_in
from rbot_analyzers.scoring.faults import Faults
from rbot_analyzers.scoring.matches import match
from rbot_analyzers.scoring.metrics import Metric
from rbot_analyzers.scoring.scores import Assessment, Scorer, Scores
from rbot_retrieval.lock import CorpusPrint, LockedLabel, LockedQuery, locked_hits
from rbot_retrieval.model.chunks import Chunks
from rbot_retrieval.model.documents import Corpus, Place
from rbot_retrieval.model.runs import Hit, Result, Run
from rbot_retrieval.model.suite import Label, Query, Suite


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
    min_grade: float = 1
    """The lowest grade that makes a label positive."""
    _scores: dict[Metric, Scores | None] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def faults(self) -> Faults:
        results = [(query.id, self.run[query.id]) for query in self.suite]
        return Faults.of(results, self.corpus, self.run.failed_build)

    def scores(self, metric: Metric) -> Scores | None:
        """None if no query has a positive label, or if the hits lack what the metric needs."""
        if metric not in self._scores:
            self._scores[metric] = self.scorer.scores(metric)
        return self._scores[metric]

    @cached_property
    def scorer(self) -> Scorer:
        return self.scorer_of(self.assessments.values())

    def scorer_of(self, assessments: Iterable[Assessment]) -> Scorer:
        """A scorer of only some queries, or of other results."""
        return Scorer((each.without_orphans() for each in assessments), self.min_grade)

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
        """Match any result against a query's labels, or against others in their place."""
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

    def place(self, hit: Hit) -> Place | None:
        """The file and line at which a hit starts."""
        return place_in(self.corpus, hit.doc, hit.start)

    def digest(self, hit: Hit) -> str | None:
        return hit.digest_in(self.anchors.corpus)

    def identity(self, hit: Hit) -> tuple[Hashable, Hashable]:
        """A hit's document and its text or, where the text is unknown, its id and span."""
        return hit.doc, self.digest(hit) or (hit.doc, hit.id, hit.start, hit.end)

    def locked(self, *, scores: bool) -> dict[str, LockedQuery]:
        """The run as the lock keeps it."""
        return {
            query_id: LockedQuery(
                query.fingerprint,
                locked_hits(result.hits, self.corpus, scores=scores),
                {
                    label.key: LockedLabel(label.doc, matched)
                    for label, matched in zip(labels, evidence, strict=True)
                    if matched.grade > 0 or matched.touches
                },
                failed=result.error is not None,
                surplus=result.surplus,
            )
            for query_id, (query, result, labels, _, evidence) in self.assessments.items()
        }
