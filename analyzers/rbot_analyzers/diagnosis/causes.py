"""One cause for each missed label. The rules are tried in the order of `Diagnoser._miss`."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache, cached_property, partial
from itertools import product
from typing import NamedTuple

from rbot_analyzers.diagnosis.reruns import Reruns, drawn
from rbot_analyzers.diagnosis.trail import Drop, Sighting, Trail, links_of, ranker
from rbot_analyzers.report.base import Location
from rbot_analyzers.report.misses import Cause, CauseCount, Miss, Misses, Usurper
from rbot_analyzers.scoring.scores import Assessment
from rbot_analyzers.scoring.sides import Side
from rbot_analyzers.wording import code, count, some
from rbot_retrieval.model.documents import NO_DOCUMENTS
from rbot_retrieval.model.filters import allows, parse_filters
from rbot_retrieval.model.runs import Hit, Result, Role, Run, StageRecord
from rbot_retrieval.model.touches import Evidence
from rbot_retrieval.stages.expand import Expand

_Link = tuple[int, Hit, Expand]
"""A hit's rank, the hit, and the stage that reads a link in it."""
_EXAMPLES = 5
_BY_ROLE: Mapping[Role, Cause] = {
    "reranker": "reranker",
    "boost": "boost",
    "expansion": "expansion",
    "router": "router",
}
# A source that does not declare how it matches is known by its name.
_ARMS: Mapping[Cause, re.Pattern[str]] = {
    "lexical_only": re.compile("bm25|lexical|keyword|sparse|full.?text", re.IGNORECASE),
    "dense_only": re.compile("dense|vector|semantic|embed|qdrant|chroma|faiss", re.IGNORECASE),
}


class _Why(NamedTuple):
    cause: Cause
    reason: str
    stage: str | None = None
    had: Sighting | None = None


class _Case(NamedTuple):
    """One missed label."""

    graded: Assessment
    label: int
    trail: Trail
    rank: int | None
    """The label's rank in a deeper run."""
    linking_hits: Callable[[], Mapping[str, list[_Link]]]
    """Worked out at most once for all of a query's labels."""


class Diagnoser:
    """Finds the causes of the misses among some of a side's assessed queries.

    Only `max_probed` queries are run again. The rest are diagnosed from the record.
    """

    def __init__(
        self,
        side: Side,
        reruns: Reruns,
        assessments: Iterable[Assessment] | None = None,
        max_probed: int | None = None,
    ) -> None:
        self._side, self._min_grade, self._reruns = side, side.min_grade, reruns
        self._spec, self._k = reruns.spec, side.run.k
        self._depths = {name: self._spec.depth(name) for name in self._spec.stages}
        self._assessments = list(side.assessments.values() if assessments is None else assessments)
        recoverable = (
            graded.query
            for graded in self._assessments
            if graded.result.error is None
            and any(not graded.evidence[index].orphaned for index in self._missed(graded))
        )
        self._probed = drawn(recoverable, max_probed)

    @cached_property
    def misses(self) -> Misses:
        found = ((graded.query.id, tuple(self._misses(graded))) for graded in self._assessments)
        return {query: misses for query, misses in found if misses}

    def counts(self) -> tuple[CauseCount, ...]:
        """The misses by cause and stage, the costliest first."""
        scored = {
            graded.query.id: sum(
                e.grade >= self._min_grade and not e.orphaned for e in graded.evidence
            )
            for graded in self._assessments
        }
        groups: dict[tuple[Cause, str | None], list[str]] = defaultdict(list)
        for query, misses in self.misses.items():
            for miss in misses:
                groups[miss.cause, miss.stage].append(query)
        total = sum(map(bool, scored.values()))
        counts = (
            CauseCount(
                cause=cause,
                stage=stage,
                labels=len(queries),
                queries=len(set(queries)),
                recall=0 if cause == "stale_label" else sum(1 / scored[q] for q in queries) / total,
                examples=tuple(dict.fromkeys(queries))[:_EXAMPLES],
            )
            for (cause, stage), queries in groups.items()
        )
        return tuple(sorted(counts, key=lambda each: (-each.recall, each.cause, each.stage or "")))

    def _missed(self, graded: Assessment) -> list[int]:
        evidence = enumerate(graded.evidence)
        return [at for at, e in evidence if e.grade >= self._min_grade and e.found is None]

    def _misses(self, graded: Assessment) -> Iterator[Miss]:
        if not (missed := self._missed(graded)):
            return
        links, deeper, depths = (links_of(graded.result), self._deep(graded), dict(self._depths))
        last = links.get(self._spec.output)
        if last and last.record.role == "filter" and deeper and self._deeper:
            # Only past its cutoff does it show whether it would have kept a label.
            links[last.record.name] = last._replace(record=replace(last.record, hits=deeper.hits))
            depths[last.record.name] = self._spec.depth(last.record.name, self._deeper.k)
        seen = {name: self._evidence(graded, link.record.hits) for name, link in links.items()}
        deep = self._evidence(graded, deeper.hits if deeper else ())
        linking_hits = cache(partial(self._linking_hits, graded))
        for at in missed:
            trail = Trail(links, {name: each[at] for name, each in seen.items()}, self._k, depths)
            yield self._miss(_Case(graded, at, trail, deep[at].rank, linking_hits))

    def _miss(self, case: _Case) -> Miss:
        why = (
            self._unanswerable(case)
            or self._dropped(case)
            or self._excluded(case)
            or self._cut(case.graded.evidence[case.label])
            or self._diverted(case)
            or self._just_below(case)
            or self._linked(case)
            or self._far_off(case)
        )
        return Miss(
            label=case.label,
            doc=case.graded.anchors[case.label].doc or case.graded.labels[case.label].chunk_id,
            cause=why.cause,
            reason=why.reason,
            stage=why.stage,
            found_by=why.had and why.had.stage,
            found_rank=why.had and why.had.rank,
            rank=self._past_cutoff(case),
            usurper=None if why.cause == "stale_label" else self._displacing_hit(case, why),
        )

    def _unanswerable(self, case: _Case) -> _Why | None:
        result = case.graded.result
        if case.graded.evidence[case.label].orphaned:
            return _Why("stale_label", "What the label names is not in the corpus.")
        if result.error is not None:
            stage = next((record.name for record in result.stages if record.error), None)
            return _Why("error", f"The query failed{f' in {code(stage)}' if stage else ''}.", stage)
        if len(self._relevant(case.graded)) >= self._k:
            return _Why("no_room", "Every hit holds another of the query's answers.")
        return None

    def _dropped(self, case: _Case) -> _Why | None:
        if (drop := case.trail.drop()) is None:
            return None
        name, role = drop.link.record.name, drop.link.record.role
        now = case.trail.rank(name) or (name == self._spec.output and self._past_cutoff(case))
        if role in ("filter", "source") and not now:
            fate = "removed it"
        else:
            fate = f"put it at rank {now}" if now else f"left it out of its first {self._k}"
        cause = self._arm(case.trail, drop) if role == "fusion" else _BY_ROLE.get(role, "filter")
        only = "Only " if cause in _ARMS else ""
        wording = f"{only}{code(drop.had.stage)} had it at rank {drop.had.rank}"
        return _Why(cause, f"{wording}, and {code(name)} {fate}.", name, drop.had)

    def _arm(self, trail: Trail, drop: Drop) -> Cause:
        """A loss in fusion, unless only one kind of arm had the label as a candidate."""

        def kinds(stages: Iterable[str]) -> set[Cause | None]:
            return {self._kind(source) for stage in stages for source in trail.sources(stage)}

        having = {sighting.stage for sighting in trail.sightings(drop.link.feeds)}
        own, others = kinds(having), kinds(set(drop.link.feeds) - having)
        return (own.pop() or "fusion") if len(own) == 1 and others - own else "fusion"

    def _kind(self, source: str) -> Cause | None:
        stage = self._spec.stages.get(source)
        for word in ((stage and stage.traits.matching) or "", source.rpartition("/")[2]):
            for cause, pattern in _ARMS.items():
                if pattern.search(word):
                    return cause
        return None

    def _excluded(self, case: _Case) -> _Why | None:
        """Only rbot's own sources are known to read a query's filters as rbot does."""
        graded, chunks = case.graded, self._side.chunks
        stages = [self._spec.stages.get(name) for name in case.trail.sources()]
        known = stages and all(stage and stage.traits.searches_chunks for stage in stages)
        doc = graded.anchors[case.label].doc
        if not (known and graded.query.filters and chunks and doc in chunks().corpus and doc):
            return None
        conditions, hits = (
            parse_filters(graded.query.filters),
            map(chunks().hit, chunks().of_document(doc)),
        )
        if any(allows(conditions, hit, chunks().corpus) for hit in hits):
            return None
        return _Why("filter", "The query's own filters exclude its document.")

    def _cut(self, evidence: Evidence, stage: str | None = None) -> _Why | None:
        if not evidence.touches or evidence.found is not None:
            return None
        most = max(evidence.touches, key=lambda touch: touch.end - touch.start)
        where = f"Hit {most.rank}" if stage is None else f"Candidate {most.rank} of {code(stage)}"
        share = (most.end - most.start) / evidence.size
        wording = f"{where} holds only {share:.0%} of it. The rest is across a chunk boundary."
        return _Why("chunk_boundary", wording)

    def _diverted(self, case: _Case) -> _Why | None:
        for name, lane, run in self._bypasses:
            rank = self._evidence(case.graded, run[case.graded.query.id].hits)[case.label].rank
            if rank and lane is None:
                wording = f"Without the rewrite by {code(name)}, it is found at rank {rank}."
                return _Why("transform", wording, name)
            if rank and lane is not None and name in case.trail.links:
                taken = code(case.trail.links[name].record.lane)
                wording = (
                    f"{code(name)} chose the lane {taken}. {code(lane)} finds it at rank {rank}."
                )
                return _Why("router", wording, name, Sighting(rank, lane))
        return None

    def _just_below(self, case: _Case) -> _Why | None:
        below = self._below(case)
        return below if below and below.cause == "below_k" else None

    def _below(self, case: _Case) -> _Why | None:
        had = next(iter(case.trail.sightings()), None)
        if rank := self._past_cutoff(case):
            wording = f"It is at rank {rank}, and k is {self._k}."
        elif had and had.rank > self._k:
            rank, wording = had.rank, f"At best it was at rank {had.rank}, in {code(had.stage)}."
        elif case.rank or had:
            rank, wording = 0, "It comes up only when more hits are asked for."
        else:
            return None
        cause: Cause = "below_k" if 0 < rank <= 2 * self._k else "ranked_low"
        return _Why(cause, wording, ranker(case.trail.links), had)

    def _linked(self, case: _Case) -> _Why | None:
        """Only if no hit is from its document, and following the link does bring the label."""
        graded, chunks = case.graded, self._side.chunks
        doc, hits = graded.anchors[case.label].doc, graded.result.hits
        if chunks is None or doc is None or any(hit.doc == doc for hit in hits):
            return None
        for rank, hit, reader in case.linking_hits().get(doc, ()):
            added = tuple(map(chunks().hit, chunks().of_document(doc)[: reader.linked_chunks]))
            if rank < self._k and self._evidence(graded, added)[case.label].found:
                wording = f"Hit {rank}, from {code(hit.name)}, links to its document."
                return _Why("link_not_followed", wording, None, Sighting(rank, hit.name))
        return None

    def _linking_hits(self, graded: Assessment) -> Mapping[str, list[_Link]]:
        """By document, the hits that link to it."""
        found: dict[str, list[_Link]] = defaultdict(list)
        corpus = self._side.corpus or NO_DOCUMENTS
        for (rank, hit), reader in product(enumerate(graded.result.hits, 1), self._link_readers):
            for doc in reader.linked_documents(hit, corpus) if hit.doc in corpus else ():
                found[doc].append((rank, hit, reader))
        return found

    def _far_off(self, case: _Case) -> _Why:
        trail, result = case.trail, case.graded.result
        parts = (self._cut(evidence, stage) for stage, evidence in trail.evidence.items())
        if why := self._below(case) or next(filter(None, parts), None):
            return why
        sources = list(trail.sources())
        if why := next(filter(None, (self._fixed_k(case, name) for name in sources)), None):
            return why
        stage = sources[0] if len(sources) == 1 else None
        deep = self._deep(case.graded)
        lists = [result.hits, *(link.record.hits for link in trail.links.values())]
        depth = max(map(len, [*lists, deep.hits if deep else ()]))
        if depth == self._k and deep is None:
            wording = "It is not among the hits, and no deeper list is on record."
            return _Why("not_returned", wording, stage)
        wording = f"It is not among the {count(depth, 'candidate')}"
        wording = wording if depth else "There were no candidates"
        return _Why(
            "never_candidate", f"{wording}{f' of {some(sources)}' if sources else ''}.", stage
        )

    def _fixed_k(self, case: _Case, source: str) -> _Why | None:
        """A source that gave fewer hits than it was asked for, and never gives more than that."""
        stage = self._spec.stages.get(source)
        if stage is None or not (stage.traits.self_contained or stage.traits.saved):
            return None
        given, asked = _returned(case.trail.links[source].record), self._depths[source]
        if source == self._spec.output and self._deeper and (deep := self._deep(case.graded)):
            asked = self._spec.depth(source, self._deeper.k)
            if _returned(deep.stages[-1]) > given:
                return None
        if not 0 < given < asked or given < self._most_returned[source]:
            return None
        wording = f"{code(source)} gives {count(given, 'hit')} when it is asked for {asked}"
        return _Why("fixed_k", f"{wording}, so rbot cannot see what ranks below them.", source)

    @cached_property
    def _most_returned(self) -> Mapping[str, int]:
        most: Counter[str] = Counter()
        for record in (record for graded in self._assessments for record in graded.result.stages):
            most[record.name] = max(most[record.name], _returned(record))
        return most

    def _past_cutoff(self, case: _Case) -> int | None:
        return case.rank if case.rank and case.rank > self._k else None

    def _displacing_hit(self, case: _Case, why: _Why) -> Usurper | None:
        """The first hit that answers nothing, from the rank that the label had before."""
        hits, relevant = case.graded.result.hits, self._relevant(case.graded)
        start = why.had.rank if why.had and why.stage else 1
        irrelevant = [rank for rank in range(1, len(hits) + 1) if rank not in relevant]
        rank = min(irrelevant, key=lambda rank: (rank < start, rank), default=None)
        if rank is None:
            return None
        hit = hits[rank - 1]
        return Usurper(rank=rank, name=hit.name, location=Location.of(self._side.place(hit)))

    def _relevant(self, graded: Assessment) -> set[int]:
        found = (e for e in graded.evidence if e.grade >= self._min_grade and e.found)
        return {touch.rank for evidence in found for touch in evidence.touches}

    def _evidence(self, graded: Assessment, hits: tuple[Hit, ...]) -> tuple[Evidence, ...]:
        return self._side.assess(graded.query, Result(hits), graded.labels).evidence

    def _deep(self, graded: Assessment) -> Result | None:
        result = self._deeper.results.get(graded.query.id) if self._deeper else None
        return result if result and result.error is None else None

    @cached_property
    def _deeper(self) -> Run | None:
        return self._reruns.deeper(self._probed)

    @cached_property
    def _bypasses(self) -> list[tuple[str, str | None, Run]]:
        """The queries with misses, down each lane of each router and without each transform."""
        trials: list[tuple[str, str | None]] = []
        for name in reversed(self._spec.order):
            if (kind := self._spec.stages[name].kind) == "router":
                trials += [(name, lane) for lane in self._spec.rankings(name)]
            elif kind == "transform":
                trials.append((name, None))
        runs = ((n, lane, self._reruns.without(n, self._probed, lane)) for n, lane in trials)
        return [(name, lane, run) for name, lane, run in runs if run is not None]

    @cached_property
    def _link_readers(self) -> list[Expand]:
        own = [stage for stage in self._spec.stages.values() if isinstance(stage, Expand)]
        return [Expand(links="links", markdown_links=True), *own]


def _returned(record: StageRecord) -> int:
    return len(record.hits) + record.surplus.hits
