"""A small two-stage retriever over the help articles."""

import json
import re
from pathlib import Path

LINES = (Path(__file__).parent / "articles.jsonl").read_text("utf-8").splitlines()
ARTICLES = {article["id"]: article for article in map(json.loads, LINES)}


def overlap(query: str, text: str) -> int:
    asked, held = (set(re.findall(r"\w{4,}", words.lower())) for words in (query, text))
    return len(asked & held)


def ranked(scores: dict[str, int]) -> list[dict]:
    order = sorted(scores, key=lambda doc: (-scores[doc], doc))
    return [{"id": doc, "score": scores[doc]} for doc in order if scores[doc]]


def candidates(query: str) -> list[dict]:
    return ranked({doc: overlap(query, article["text"]) for doc, article in ARTICLES.items()})


def rerank(query: str, hits: list[dict]) -> list[dict]:
    return ranked(
        {hit["id"]: hit["score"] + overlap(query, ARTICLES[hit["id"]]["title"]) for hit in hits}
    )


def search(query: str, k: int) -> list[dict]:
    """What `rbot check` calls. It bypasses the recorder, so checks never count as traffic."""
    return rerank(query, candidates(query))[:k]
