"""Index a BEIR folder with bm25s and search it, and nothing else."""

import json
import sys
from pathlib import Path

import bm25s
import Stemmer

folder = Path(sys.argv[1])
with (folder / "corpus.jsonl").open(encoding="utf-8") as lines:
    texts = [f"{record['title']} {record['text']}" for record in map(json.loads, lines)]
with (folder / "queries.jsonl").open(encoding="utf-8") as lines:
    queries = [json.loads(line)["text"] for line in lines]

options = {"stopwords": "en", "stemmer": Stemmer.Stemmer("english"), "show_progress": False}
index = bm25s.BM25()
index.index(bm25s.tokenize(texts, **options), show_progress=False)
index.retrieve(bm25s.tokenize(queries, **options), k=10, show_progress=False)
