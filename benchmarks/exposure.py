"""Exposure beside retrieval-fairness, in one process and on the same hits."""

from __future__ import annotations

import time
from collections.abc import Callable

import numpy as np
from measure import best_of, peak_megabytes, report

from rbot_analyzers.anchors.labels import Anchors
from rbot_analyzers.exposure.audit import HUBS, audit
from rbot_analyzers.exposure.gates import exposure_gates
from rbot_analyzers.exposure.listing import Listing
from rbot_analyzers.exposure.reach import Reach
from rbot_analyzers.exposure.sides import AuditSides
from rbot_analyzers.gates.policy import GateSettings, Policy
from rbot_analyzers.scoring.comparison import Comparison
from rbot_analyzers.scoring.sides import Side
from rbot_retrieval.model.chunks import Chunks
from rbot_retrieval.model.documents import Corpus, Document
from rbot_retrieval.model.runs import Result, Run
from rbot_retrieval.model.suite import Query, Suite

K = 10
CHUNKS_A_DOCUMENT = 20
CHUNK_SIZE = 200
CHUNKS_A_QUERY = 100


def chunks_of(total: int) -> Chunks:
    rng, documents = np.random.default_rng(0), total // CHUNKS_A_DOCUMENT
    corpus = Corpus(
        Document(f"docs/{n:06}.md", rng.bytes(CHUNKS_A_DOCUMENT * CHUNK_SIZE // 2).hex(" ", 4))
        for n in range(documents)
    )
    starts = np.tile(np.arange(CHUNKS_A_DOCUMENT) * CHUNK_SIZE, documents)
    docs = np.repeat(np.arange(documents), CHUNKS_A_DOCUMENT)
    return Chunks(corpus, docs, starts, starts + CHUNK_SIZE)


def side_of(chunks: Chunks, seed: int, skew: float = 3) -> Side:
    """One query for every hundred chunks. A few chunks are popular and most are dark."""
    rng, total = np.random.default_rng(seed), len(chunks)
    order = np.random.default_rng(0).permutation(total)
    drawn = order[(rng.random((total // CHUNKS_A_QUERY, 2 * K)) ** skew * total).astype(int)]
    results = {
        f"q{n}": Result(tuple(map(chunks.hit, list(dict.fromkeys(row))[:K])))
        for n, row in enumerate(drawn.tolist())
    }
    suite = Suite(Query(query, query) for query in results)
    return Side(suite, Run(K, results), Anchors(chunks.corpus), lambda: chunks)


def ours(chunks: Chunks, side: Side) -> Callable[[], float]:
    """From hits to figures and hubs. Unlike the peer, it also gives them by document."""
    rankings = [result.hits for result in side.run.results.values()]

    def work() -> float:
        reach = Reach(chunks, rankings, K)
        Listing(chunks, "chunk", reach.by("chunk").counts).hubs(HUBS)
        return reach.figures().gini

    return work


def theirs(chunks: Chunks, side: Side, detail: str) -> Callable[[], float]:
    from retrieval_fairness.metrics import build_report, retrieval_frequencies

    ids = [chunks.id(at) for at in range(len(chunks))]
    rows = [[hit.id for hit in result.hits] for result in side.run.results.values()]
    return lambda: build_report(retrieval_frequencies(rows, ids), len(rows), K, detail=detail).gini


def review(chunks: Chunks, base: Side) -> Callable[[], int]:
    """The whole audit of a change that fails, with its bootstrap. It gives the JSON's size."""
    head = side_of(chunks, 2, skew=6)

    def work() -> int:
        sides = AuditSides(Comparison(base, head))
        section = audit(sides, with_map=True)
        gates = exposure_gates(sides, section, Policy.of(GateSettings(), K))
        if not any(gate.verdict == "fail" for gate in gates):
            raise SystemExit("The planted hubs were not found.")
        return len(section.model_dump_json().encode())

    return work


def main() -> None:
    small, large = ((chunks, side_of(chunks, 1)) for chunks in map(chunks_of, (10**5, 10**6)))
    reviews = review(*small), review(*large)
    short, long = best_of(*reviews, clock=time.process_time)
    detail = f"{long:.2f} s for 1,000,000 chunks and 10,000 queries"
    report("Exposure review: time at ten times the size", long / short, at_most=12, detail=detail)
    report("Exposure review: JSON, MiB", reviews[1]() / 2**20, at_most=1)
    report("Exposure review: peak memory, MB", peak_megabytes(), at_most=2000)
    works = ours(*large), theirs(*large, "full"), theirs(*large, "summary")
    if abs(works[0]() - works[2]()) > 1e-9:
        raise SystemExit("The two tools disagree.")
    own, full, summary = best_of(*works, clock=time.process_time)
    for name, peer in (("report", full), ("summary, without a curve", summary)):
        detail = f"{own:.3f} s against {peer:.2f} s for 1,000,000 chunks"
        report(
            f"Exposure: speed over retrieval-fairness's {name}",
            peer / own,
            at_least=5,
            detail=detail,
        )
    short, long = best_of(ours(*small), works[0], repeats=7, clock=time.process_time)
    report("Exposure figures: time at ten times the size", long / short, at_most=12)


if __name__ == "__main__":
    main()
