"""One label's way through the stages that ran for a query."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rbot_retrieval.model.runs import Result, StageRecord
from rbot_retrieval.model.touches import Evidence
from rbot_retrieval.pipeline.locating import Locator


class TrailStep(NamedTuple):
    """A stage that gave hits, and the stages whose hits it was given."""

    record: StageRecord
    feeds: tuple[str, ...]


def links_of(result: Result) -> dict[str, TrailStep]:
    """A query's graph, each stage after its feeds. User code is fed by its last inner stage."""
    links: dict[str, TrailStep] = {}
    passed_over: dict[str, tuple[str, ...]] = {}
    served = {record.name for record in result.stages if record.hits}
    for record in result.stages:
        names = (record.lane,) if record.lane in links and record.lane else record.inputs
        feeds = tuple(f for name in names for f in passed_over.get(name, (name,)) if f in links)
        outer, inner, _ = record.name.partition("/")
        if not inner and record.role == "source":
            feeds = tuple(name for name in links if name.startswith(f"{outer}/"))[-1:]
        # An inner stage may report only its time or its lane, which is no loss of hits.
        silent = inner and record.role != "source" and not record.hits and outer in served
        if record.role == "transform" or silent:
            passed_over[record.name] = feeds
        else:
            links[record.name] = TrailStep(record, feeds)
    return links


def ranker(links: Mapping[str, TrailStep]) -> str | None:
    """The last stage that put hits in order."""
    for name, link in reversed(list(links.items())):
        if not link.feeds or link.record.role in ("fusion", "reranker", "boost"):
            return name
    return None


class Sighting(NamedTuple):
    rank: int
    stage: str


class Drop(NamedTuple):
    """A stage that lost a label, and where the label had stood before it."""

    link: TrailStep
    had: Sighting


@dataclass(frozen=True, slots=True)
class Trail:
    links: Mapping[str, TrailStep]
    evidence: Mapping[str, Evidence]
    """What each stage's hits hold of the label."""
    k: int
    depths: Mapping[str, int]
    """The most hits that a stage could have passed on, where that is known."""

    def rank(self, stage: str) -> int | None:
        found = self.evidence[stage].found
        return None if found is None else found.rank

    def sightings(self, stages: Sequence[str] | None = None) -> list[Sighting]:
        """Where the stages had the label, the best rank first and then the earliest stage."""
        ranks = ((self.rank(s), s) for s in (self.links if stages is None else stages))
        return sorted((Sighting(rank, s) for rank, s in ranks if rank), key=lambda s: s.rank)

    def drop(self) -> Drop | None:
        """The last stage that took the label out of the first k, or a filter that removed it."""
        reranked = later = False
        for link in reversed(list(self.links.values())):
            own, before = self.rank(link.record.name), self.sightings(link.feeds)
            later |= own is not None
            if before and before[0].rank <= self.k and (own is None or own > self.k):
                return Drop(link, before[0])
            recoverable = before and not later and (reranked or before[0].rank <= 2 * self.k)
            if recoverable and link.record.role == "filter" and self._went_past(link, before[0]):
                return Drop(link, before[0])
            reranked |= link.record.role == "reranker"
        return None

    def sources(self, stage: str | None = None) -> Iterator[str]:
        """The stages without feeds that a stage draws on; by default, all of them."""
        if stage is None:
            yield from (name for name, link in self.links.items() if not link.feeds)
        elif not self.links[stage].feeds:
            yield stage
        else:
            for feed in self.links[stage].feeds:
                yield from self.sources(feed)

    def _went_past(self, link: TrailStep, had: Sighting) -> bool:
        """Whether a filter came as far as the label, and did not just have enough before it."""
        kept = link.record.hits
        after = map(Locator.identity, self.links[had.stage].record.hits[had.rank :])
        return (
            len(kept) < self.depths.get(link.record.name, self.k)
            or Locator.identity(kept[-1]) in after
        )
