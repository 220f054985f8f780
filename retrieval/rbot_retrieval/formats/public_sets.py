"""Public test collections by their ir_datasets ids, such as `beir/scifact`."""

from __future__ import annotations

from collections import defaultdict
from difflib import get_close_matches
from typing import Any

from rbot_retrieval.formats.fields import listing
from rbot_retrieval.formats.text import unix_lines
from rbot_retrieval.model.documents import Corpus, Document
from rbot_retrieval.model.suite import Label, Query, Suite
from rbot_retrieval.system.errors import RbotError, missing_extra


def read_public_set(name: str) -> tuple[Suite, Corpus]:
    """The judged queries and the documents. ir_datasets downloads them on first use."""
    dataset = _judged(name)
    try:
        labels = defaultdict(list)
        for qrel in dataset.qrels_iter():
            labels[qrel.query_id].append(Label(doc=qrel.doc_id, grade=qrel.relevance))
        suite = Suite(
            Query(query.query_id, query.default_text(), tuple(dict.fromkeys(found)))
            for query in dataset.queries_iter()
            if (found := labels.get(query.query_id))
        )
        return suite, Corpus(
            {each.id: each for each in map(_document, dataset.docs_iter())}.values()
        )
    except (OSError, RuntimeError, ValueError, AttributeError) as error:
        raise RbotError(
            f"ir_datasets could not read `{name}`: {error}",
            fix="It needs the network once. Its catalog names the sets to fetch by hand.",
        ) from error


def _judged(name: str) -> Any:
    """The set itself or, where only its splits have labels, its test split."""
    try:
        import ir_datasets
    except ImportError:
        raise missing_extra("datasets", f"Reading `{name}` as an ir_datasets id") from None

    def is_whole(each: str) -> bool:
        dataset = ir_datasets.load(each)
        return bool(dataset.has_docs() and dataset.has_queries() and dataset.has_qrels())

    known = list(ir_datasets.registry)
    if name not in known:
        nearest = get_close_matches(name, known, n=3)
        fix = f"Did you mean {listing(nearest)}?" if nearest else "Ids look like `beir/scifact`."
        raise RbotError(f"ir_datasets has no set `{name}`.", fix=fix)
    for each in (name, f"{name}/test"):
        if each in known and is_whole(each):
            return ir_datasets.load(each)
    splits = [each for each in known if each.startswith(f"{name}/") and is_whole(each)]
    fix = f"Name one of {listing(splits)}." if splits else "Name a set that has all three."
    raise RbotError(f"`{name}` lacks documents, queries or labels.", fix=fix)


def _document(record: Any) -> Document:
    if isinstance(title := getattr(record, "title", None), str) and hasattr(record, "text"):
        return Document(record.doc_id, unix_lines(record.text), title)
    return Document(record.doc_id, unix_lines(record.default_text()))
