"""Traces for tests: read back from a folder, or made up."""

import random

from rbot_retrieval.model.runs import Hit, StageRecord
from rbot_retrieval.traces.files import SkippedLines, read_traces
from rbot_retrieval.traces.model import Trace

DAY = 86_400
START = 1_750_032_000  # 2025-06-16T00:00:00Z


def recorded(folder):
    """Every trace in a folder, none of whose lines may be torn."""
    skipped = SkippedLines()
    files = sorted(folder.glob("*.jsonl"))
    traces = [trace for path in files for trace in read_traces(path, path.name, skipped)]
    assert skipped == SkippedLines()
    return traces


def graph(trace):
    return [(stage.name, stage.role, stage.inputs) for stage in trace.stages]


def hits(*ids, top=1.0):
    return tuple(Hit(id=str(id), score=top - rank / 100) for rank, id in enumerate(ids))


def served(number, query="refund window", results=None, **fields):
    """A trace of one source stage."""
    results = hits("a", "b") if results is None else results
    stages = (StageRecord("search", "source", results),)
    return Trace(str(number), query, hits=results, output="search", stages=stages, **fields)


def week(seed, size, first_day=0, *, words=4, latency=0.1, empty=0.05, popular=0, top=0.8):
    """Independent traces over seven days, with a long tail of documents."""
    rng = random.Random(f"{seed} {first_day}")
    for number in range(size):
        length = 1 + int(rng.expovariate(1 / words))
        doc = popular + int(rng.paretovariate(0.6))
        results = hits(doc, doc + 1, doc + 2, top=rng.gauss(top, 0.05))
        yield served(
            f"{seed}-{first_day}-{number}",
            " ".join(["word"] * length),
            () if rng.random() < empty else results,
            time=START + DAY * (first_day + 7 * (number + 1) / size),
            seconds=latency * rng.lognormvariate(0, 1),
        )
