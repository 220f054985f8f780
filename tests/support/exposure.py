"""Sides for exposure tests: from rankings written by hand, or from BM25 on real documents."""

from pathlib import Path

from rbot_analyzers.anchors.labels import Anchors
from rbot_analyzers.exposure.audit import audit
from rbot_analyzers.exposure.gates import exposure_gates
from rbot_analyzers.exposure.sides import AuditSides
from rbot_analyzers.gates.policy import GateSettings, Policy
from rbot_analyzers.scoring.comparison import Comparison
from rbot_analyzers.scoring.sides import Side
from rbot_retrieval.chunking.sized import Fixed, Recursive
from rbot_retrieval.model.chunks import Chunks
from rbot_retrieval.model.documents import Corpus, Document
from rbot_retrieval.model.runs import Result, Run
from rbot_retrieval.model.suite import Query, Suite
from rbot_retrieval.pipeline import Pipeline, PipelineSpec
from rbot_retrieval.stages import STAGES
from rbot_retrieval.system.workspace import Workspace

NOWHERE = Workspace(Path())


def chunks_of(texts, size=None):
    """From texts by id, or from a number of documents called `d0`, `d1` and so on."""
    if isinstance(texts, int):
        texts = {f"d{n}": f"text of document {n}" for n in range(texts)}
    corpus = Corpus(Document(doc, text) for doc, text in texts.items())
    return Fixed(size=size).cut(corpus, NOWHERE) if size else Chunks.whole(corpus)


def side_of(chunks, rankings, k=10, labels=None):
    """A ranking holds chunk ids or hits, or is a `Result`. The queries are `q0`, `q1` and so on."""

    def result(ranking):
        if isinstance(ranking, Result):
            return ranking
        return Result(
            tuple(chunks.hit(chunks.index_of(x)) if isinstance(x, str) else x for x in ranking)
        )

    results = {f"q{n}": result(ranking) for n, ranking in enumerate(rankings)}
    suite = Suite(Query(q, q, tuple((labels or {}).get(q, ()))) for q in results)
    if chunks is None:
        return Side(suite, Run(k, results))
    return Side(suite, Run(k, results), Anchors(chunks.corpus), lambda: chunks)


def searched(documents, suite, size=None, k=10):
    corpus, chunker = Corpus(documents), size and Recursive(size=size)
    chunks = chunker.cut(corpus, NOWHERE) if chunker else Chunks.whole(corpus)
    spec = PipelineSpec(k, chunker, {"lexical": STAGES["bm25"]()})
    with Pipeline(spec, NOWHERE, corpus, lambda: chunks) as pipeline:
        return Side(suite, pipeline.run(suite.queries), Anchors(corpus), lambda: chunks)


def audited(head, base=None, **options):
    return audit(AuditSides(Comparison(base, head)), **options)


def gates_of(base, head, *rules, workload=None):
    """The exposure gates by measure: the given rules, and the defaults that they leave."""
    sides = AuditSides(Comparison(base, head), workload)
    section = audit(sides) if sides.has_corpus else None
    gates = exposure_gates(sides, section, Policy.of(GateSettings(rules=rules), 10))
    return {gate.rule.partition(":")[0]: gate for gate in reversed(gates)}


def verdicts(gates):
    return {gate.verdict for gate in gates.values()}
