"""Scoring 10,000 queries of 100 hits, beside pytrec_eval.

Each tool starts from its own form of the labels and the run, in memory, and ends with every
query's value of the same four metrics.
"""

from __future__ import annotations

import random

import pytrec_eval
from measure import best_of, report

from rbot_analyzers.scoring.comparison import Comparison
from rbot_analyzers.scoring.metrics import parse_metric
from rbot_analyzers.scoring.sides import Side
from rbot_retrieval.model.runs import Hit, Result, Run
from rbot_retrieval.model.suite import Label, Query, Suite

QUERIES, HITS = 10_000, 100
METRICS = {
    "recall@100": "recall.100",
    "ndcg@10": "ndcg_cut.10",
    "mrr@100": "recip_rank",
    "map@100": "map_cut.100",
}


def main() -> None:
    rng = random.Random(1)
    qrels, scores = {}, {}
    for query in map(str, range(QUERIES)):
        pool = [f"d{number}" for number in rng.sample(range(1_000_000), HITS * 3 // 2)]
        scores[query] = {doc: float(HITS - rank) for rank, doc in enumerate(pool[:HITS])}
        qrels[query] = {doc: rng.randint(1, 3) for doc in rng.sample(pool, 3)}
    suite = Suite(
        Query(query, "", tuple(Label(doc, grade=grade) for doc, grade in grades.items()))
        for query, grades in qrels.items()
    )
    results = {
        query: Result(tuple(Hit(doc, score=score) for doc, score in ranked.items()))
        for query, ranked in scores.items()
    }

    def ours() -> dict[str, float]:
        comparison = Comparison(None, Side(suite, Run(HITS, results)))
        return {name: comparison.head.scores(parse_metric(name)).mean for name in METRICS}

    def theirs() -> dict[str, dict[str, float]]:
        return pytrec_eval.RelevanceEvaluator(qrels, set(METRICS.values())).evaluate(scores)

    expected = theirs().values()
    for name, mean in ours().items():
        key = METRICS[name].replace(".", "_")
        assert abs(mean - sum(each[key] for each in expected) / QUERIES) < 1e-9
    own, peer = best_of(ours, theirs, repeats=5)
    work = "Scoring 10,000 queries of 100 hits, over pytrec_eval"
    report(work, own / peer, at_most=1, detail=f"{own:.2f} s, {peer:.2f} s")


if __name__ == "__main__":
    main()
