"""The manual's recipes, against a stand-in for the search API of Elasticsearch and OpenSearch."""

import base64
import re
import tomllib
from pathlib import Path

import pytest

from rbot_retrieval.model.suite import Query
from support.loopback import Loopback
from support.pipelines import docs
from support.stores import MODEL, VECTORS, search

PAGE = Path(__file__).parents[3] / "docs" / "stores.md"
FILTERS = {"doc": ["parking.md"], "public": True, "team": {"ne": "sales"}, "year": {"gte": 2024}}
CLAUSES = [
    {"terms": {"path": ["parking.md"]}},
    {"term": {"public": True}},
    {"bool": {"must_not": {"term": {"team": "sales"}}}},
    {"range": {"year": {"gte": 2024}}},
]
FOUND = {
    "_index": "handbook",
    "_id": "x8Qk",
    "_score": 1.3,
    "_source": {"path": "parking.md", "text": "Parking policy", "team": "cars"},
}


@pytest.fixture
def follow(tmp_path, monkeypatch):
    def follow(heading):
        section = PAGE.read_text("utf-8").partition(f"### {heading}\n")[2]
        (stage,) = tomllib.loads(re.search(r"(?s)```toml\n(.*?)```", section)[1])["stages"].values()
        reply = {"timed_out": False, "hits": {"total": {"value": 1}, "hits": [FOUND]}}
        with Loopback(lambda request: reply) as server:
            monkeypatch.setenv("ELASTIC_URL", server.url)
            monkeypatch.setenv("ELASTIC_API_KEY", "a2V5")
            monkeypatch.setenv("OPENSEARCH_URL", server.url.replace("//", "//me:p%40ss@"))
            query = Query("q", "Parking policy", filters=FILTERS)
            result = search(stage | (MODEL if "model" in stage else {}), tmp_path, [query])["q"]
        assert (docs(result), result.hits[0].end, result.hits[0].score) == (["parking.md"], 14, 1.3)
        assert result.hits[0].metadata["team"] == "cars"
        (sent,) = server.requests
        assert (sent.method, sent.path) == ("POST", "/handbook/_search")
        assert sent.params == {"allow_partial_search_results": "false"}
        return sent

    return follow


def test_elasticsearch(follow):
    sent = follow("Elasticsearch")
    assert sent.headers["authorization"] == "ApiKey a2V5"
    query = {"bool": {"must": {"match": {"text": "Parking policy"}}, "filter": CLAUSES}}
    assert sent.json == {"size": 3, "query": query}


def test_opensearch(follow):
    sent = follow("OpenSearch")
    assert sent.headers["authorization"] == f"Basic {base64.b64encode(b'me:p@ss').decode()}"
    nearest = {"vector": VECTORS[4].tolist(), "k": 3, "filter": {"bool": {"filter": CLAUSES}}}
    assert sent.json["query"] == {"knn": {"embedding": nearest}}
