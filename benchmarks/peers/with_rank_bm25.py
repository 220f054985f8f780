"""Index a BEIR folder with rank-bm25 and search it, and nothing else."""

import json
import re
import sys
from pathlib import Path

import numpy as np
from rank_bm25 import BM25Okapi

folder, words = Path(sys.argv[1]), re.compile(r"\w\w+").findall
with (folder / "corpus.jsonl").open(encoding="utf-8") as lines:
    texts = [f"{record['title']} {record['text']}" for record in map(json.loads, lines)]
with (folder / "queries.jsonl").open(encoding="utf-8") as lines:
    queries = [json.loads(line)["text"] for line in lines]

index = BM25Okapi([words(text.lower()) for text in texts])
for query in queries:
    np.argsort(-index.get_scores(words(query.lower())))[:10]
