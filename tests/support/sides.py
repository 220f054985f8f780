"""Sides built from a few lines of data."""

from dataclasses import replace

from rbot_analyzers.anchors.labels import Anchors
from rbot_analyzers.scoring.metrics import parse_metric
from rbot_analyzers.scoring.sides import Side
from rbot_retrieval.model.documents import Corpus, Document
from rbot_retrieval.model.runs import Hit, Result, Run
from rbot_retrieval.model.suite import Query, Suite


def side(labels, hits, texts=None, k=10):
    """Labels and hits by query id. A hit may be a document's id, or its id, start and end."""
    corpus = texts and Corpus(Document(doc, text) for doc, text in texts.items())
    suite = Suite(Query(query, query, tuple(each)) for query, each in labels.items())
    results = {query: Result(tuple(map(_hit, each))) for query, each in hits.items()}
    return Side(suite, Run(k, results), Anchors(corpus))


def _hit(hit):
    return hit if isinstance(hit, Hit) else Hit(hit) if isinstance(hit, str) else Hit(*hit)


def values(one, metric, min_grade=1):
    scores = replace(one, min_grade=min_grade).scores(parse_metric(metric))
    return scores and dict(zip(scores.ids, scores.values.tolist(), strict=True))
