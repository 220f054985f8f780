"""One pass over the traces, keeping a few dozen bytes of each."""

from __future__ import annotations

import math
import zlib
from array import array
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from rbot_analyzers.report.traces import Signal
from rbot_analyzers.traces.sample import SAMPLE_SIZE, Sample, Sampled, draw
from rbot_analyzers.traces.signals import Marks, Thresholds, churn, low_scores
from rbot_analyzers.traces.terms import words_of
from rbot_retrieval.model.runs import Hit, Role, StageRecord
from rbot_retrieval.traces.model import Trace

LENGTH = "query length"
DIFFICULTY = "predicted difficulty"
OTHER = "(other)"
UNKNOWN = -1

_MAX_SEGMENTS = 24
_MAX_VALUES = 200
_MAX_STAGES = 200
_MAX_DOCUMENTS = 500_000
_HASHED_DOCUMENTS = 4096


@dataclass(slots=True)
class StageTally:
    role: Role
    seconds: array[float] = field(default_factory=lambda: array("d"))
    calls: int = 0
    errors: int = 0
    emptied: int = 0
    churned: int = 0
    slowest: int = 0


class Column:
    """A string for each trace, as a small number. Past `limit` distinct strings, it is `OTHER`."""

    def __init__(self, limit: int) -> None:
        self.codes: dict[str, int] = {}
        self._limit = limit
        self._rows = array("i")

    def set(self, position: int, value: str) -> None:
        if value not in self.codes and len(self.codes) >= self._limit:
            value = OTHER
        if missing := position - len(self._rows):
            self._rows.extend(array("i", [UNKNOWN]) * missing)
        self._rows.append(self.codes.setdefault(value, len(self.codes)))

    def rows(self, count: int) -> NDArray[np.int32]:
        rows = np.full(count, UNKNOWN, dtype=np.int32)
        rows[: len(self._rows)] = self._rows
        return rows


class TrafficTally:
    """Columns with a row for each trace. A number that was not recorded is NaN or `UNKNOWN`."""

    def __init__(
        self,
        thresholds: Thresholds,
        suite_keys: frozenset[str] = frozenset(),
        difficulty: Callable[[str], str] | None = None,
    ) -> None:
        self.thresholds = thresholds
        self.count = 0
        self.times, self.seconds, self.words = array("d"), array("d"), array("i")
        self.query_hashes = array("q")
        self.segments: dict[str, Column] = {}
        self.stages: dict[str, StageTally] = {}
        self.served = Column(_MAX_DOCUMENTS + _HASHED_DOCUMENTS)
        self.matches: Counter[str] = Counter()
        self.sample: Sample[Sampled] = Sample(SAMPLE_SIZE)
        self._suite_keys = suite_keys
        self._difficulty = difficulty and lru_cache(50_000)(difficulty)
        self._flags: dict[Signal, array[int]] = {
            signal: array("b") for signal in ("error", "no_results", "churn")
        }
        self._scores = array("d")
        self._scorers = Column(_MAX_STAGES)
        self._rising: Counter[str] = Counter()

    def add(self, trace: Trace, key: str) -> None:
        """Take a trace, with its `query_key`."""
        number, hits = draw(trace.id), trace.hits
        words = len(words_of(trace.query))
        self.times.append(math.nan if trace.time is None else trace.time)
        self.seconds.append(math.nan if trace.seconds is None else trace.seconds)
        self.words.append(words)
        self.query_hashes.append(hash(key))
        if key in self._suite_keys:
            self.matches[key] += 1
        if self.sample.wants(number):
            self.sample.add(number, Sampled.of(self.count, trace))
        self._add_segments(trace, words)
        self._add_served(trace, number)
        failed = trace.error is not None or any(stage.error for stage in trace.stages)
        found = trace.found if hits is None else len(hits)
        self._flags["error"].append(failed)
        self._flags["no_results"].append(UNKNOWN if found is None or trace.error else found == 0)
        self._flags["churn"].append(self._add_stages(trace))
        self.count += 1

    def marks(self) -> dict[Signal, Marks]:
        """Each signal, for every trace."""
        flags = {signal: np.asarray(values) for signal, values in self._flags.items()}
        marks = {signal: Marks(values >= 0, values > 0) for signal, values in flags.items()}
        seconds = np.asarray(self.seconds)
        return {
            "error": marks["error"],
            "no_results": marks["no_results"],
            "slow": Marks(~np.isnan(seconds), seconds > self.thresholds.latency_budget),
            "low_score": self._low_scores(),
            "churn": marks["churn"],
        }

    def _add_segments(self, trace: Trace, words: int) -> None:
        length = "1–2 words" if words <= 2 else "3–9 words" if words <= 9 else "10+ words"
        built_in = {LENGTH: length}
        if self._difficulty is not None:
            built_in[DIFFICULTY] = self._difficulty(trace.query)
        for name, value in {**built_in, **trace.segments, **built_in}.items():
            if name not in self.segments and len(self.segments) < _MAX_SEGMENTS:
                self.segments[name] = Column(_MAX_VALUES)
            if name in self.segments:
                self.segments[name].set(self.count, value[:200])

    def _add_served(self, trace: Trace, number: int) -> None:
        hits = trace.hits
        score = hits[0].score if hits else None
        self._scores.append(math.nan if score is None else score)
        if not hits:
            return
        if score is not None:
            self._scorers.set(self.count, trace.output or "")
            if (last := hits[-1].score) is not None and last != score:
                self._rising[trace.output or ""] += 1 if last > score else -1
        # One hit at random from each trace: the hits of one search are not independent draws.
        hit = hits[number % min(len(hits), self.thresholds.k)]
        if doc := hit.doc or hit.id:
            if len(self.served.codes) >= _MAX_DOCUMENTS and doc not in self.served.codes:
                # Too many to name. Hashed, they still count where a name would.
                doc = f"\0{zlib.crc32(doc.encode('utf-8', 'replace')) % _HASHED_DOCUMENTS}"
            self.served.set(self.count, doc)

    def _add_stages(self, trace: Trace) -> int:
        """Count each stage's part. Says whether any churned heavily."""
        heavy = UNKNOWN
        hits_of = {stage.name: stage.hits for stage in trace.stages}
        slowest = None
        if (trace.seconds or 0) > self.thresholds.latency_budget:
            slowest = max(trace.stages, key=lambda stage: stage.seconds or 0, default=None)
        for stage in trace.stages:
            name = stage.name
            if name not in self.stages:
                name = name if len(self.stages) < _MAX_STAGES else OTHER
                self.stages.setdefault(name, StageTally(stage.role))
            tally = self.stages[name]
            tally.calls += 1
            tally.errors += stage.error is not None
            tally.slowest += stage is slowest
            tally.emptied += trace.hits is not None and _emptied(stage, hits_of)
            if stage.seconds is not None:
                tally.seconds.append(stage.seconds)
            # Bringing in what no input had is an expansion's job, and a source has no input.
            if stage.inputs and stage.role not in ("expansion", "source"):
                inputs = [hits_of.get(name, ()) for name in stage.inputs]
                if (share := churn(stage.hits, inputs, self.thresholds.k)) is not None:
                    tally.churned += share > self.thresholds.max_churn
                    heavy = max(heavy, int(share > self.thresholds.max_churn))
        return heavy

    def _low_scores(self) -> Marks:
        scores, scorers = np.asarray(self._scores), self._scorers.rows(self.count)
        marks = Marks(np.zeros(self.count, np.bool_), np.zeros(self.count, np.bool_))
        for name, code in self._scorers.codes.items():
            rows = np.flatnonzero(scorers == code)
            low = low_scores(
                scores[rows], distances=self._rising[name] > 0, bound=self.thresholds.min_score
            )
            if low is not None:
                marks.measured[rows], marks.raised[rows] = True, low
        return marks


def _emptied(stage: StageRecord, hits_of: Mapping[str, tuple[Hit, ...]]) -> bool:
    if stage.hits or stage.error or stage.role in ("transform", "router"):
        return False
    return stage.role == "source" or any(hits_of.get(name) for name in stage.inputs)
