"""Dense retrieval beside FAISS and sentence-transformers, and what the cache saves on SciFact.

python benchmarks/dense.py [search] [embedding] [scifact]
"""

from __future__ import annotations

import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from measure import best_of, data_folder, report

from rbot_retrieval.formats.corpus import read_corpus
from rbot_retrieval.model.chunks import Chunks
from rbot_retrieval.pipeline.stage import StageContext
from rbot_retrieval.stages.dense.embedder import Embedder
from rbot_retrieval.stages.dense.search import Index
from rbot_retrieval.stages.dense.stage import Dense
from rbot_retrieval.system.workspace import Workspace

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
ABSTRACTS = 300
CONFIG = f"""
corpus  = "corpus.jsonl"
queries = "queries.jsonl"
labels  = "qrels/test.tsv"

[stages.dense]
type    = "dense"
model   = "{MODEL}"
backend = "onnx"
"""


def search() -> None:
    """Both sides start from raw vectors and end with each query's ten best by cosine."""
    import faiss

    random = np.random.default_rng(0)
    vectors = random.standard_normal((100_000, 384), np.float32)
    queries = random.standard_normal((1_000, 384), np.float32)

    def bare() -> Any:
        index = faiss.IndexFlatIP(384)
        faiss.normalize_L2(vectors)
        faiss.normalize_L2(queries)
        index.add(vectors)
        return index.search(queries, 10)[1]

    def ours() -> Any:
        return [found.rows for found in Index(vectors, "cosine").search(queries, 10)]

    agree = np.mean(bare() == ours())
    own, peer = best_of(ours, bare, repeats=5)
    detail = f"{own:.2f} s against {peer:.2f} s; {agree:.1%} of ranks equal"
    work = "Exact dense search, 100,000 × 384, 1,000 queries, to bare FAISS"
    report(work, own / peer, at_most=1.2, detail=detail)


def embedding() -> None:
    """Each side loads its model and embeds, and rbot fills an empty cache. Imports are untimed."""
    from sentence_transformers import SentenceTransformer

    chunks = Chunks.whole(read_corpus(["corpus.jsonl"], Workspace(data_folder() / "scifact")))
    texts = [chunks.indexed_text(row) for row in range(ABSTRACTS)]
    stage = Dense(type="dense", model=MODEL, backend="onnx")

    def ours(texts: list[str]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            workspace = Workspace(Path(folder), Path(folder))
            Embedder(stage, StageContext("dense", workspace, None, lambda: chunks)).passages(texts)

    def theirs(texts: list[str]) -> None:
        SentenceTransformer(MODEL, local_files_only=True).encode(texts)

    ours(texts[:1])
    SentenceTransformer(MODEL)
    own, peer = best_of(lambda: ours(texts), lambda: theirs(texts), repeats=2)
    detail = f"{ABSTRACTS} abstracts: {own:.1f} s against {peer:.1f} s"
    report("Cold embedding, speed to sentence-transformers", peer / own, at_least=1, detail=detail)


def scifact() -> None:
    """Whole processes: a check with an empty cache, and one after an abstract was edited."""
    with tempfile.TemporaryDirectory() as folder:
        root = Path(shutil.copytree(data_folder() / "scifact", Path(folder, "scifact")))

        def run(*command: str) -> str:
            return subprocess.check_output(command, cwd=root, text=True, stderr=subprocess.DEVNULL)

        def commit() -> None:
            run("git", "add", ".")
            run(
                "git",
                "-c",
                "user.name=rbot",
                "-c",
                "user.email=rbot@localhost",
                "commit",
                "-m",
                ".",
            )

        def check() -> tuple[float, Any]:
            started = time.perf_counter()
            printed = run(sys.executable, "-m", "rbot", "check", "--format", "json")
            return time.perf_counter() - started, json.loads(printed)["metrics"]["ndcg@10"]

        run("git", "init", "--initial-branch", "main")
        commit()
        (root / "rbot.toml").write_text(CONFIG, "utf-8")
        cold, ndcg = check()
        run(sys.executable, "-m", "rbot", "snapshot")
        commit()
        corpus = root / "corpus.jsonl"
        corpus.chmod(0o644)
        first, _, rest = corpus.read_text("utf-8").partition("\n")
        edited = json.loads(first) | {"text": "This abstract has been withdrawn."}
        corpus.write_text(f"{json.dumps(edited)}\n{rest}", "utf-8")
        warm, _ = check()
    work = "nDCG@10 of all-MiniLM-L6-v2 through ONNX on SciFact"
    distance, detail = abs(ndcg["head"] - 0.645), f"nDCG@10 is {ndcg['head']:.4f}"
    report(f"{work}, distance from 0.645", distance, at_most=0.01, detail=detail)
    detail = f"{warm:.1f} s against {cold:.0f} s"
    report(
        "A dense check after one edit, speed to a cold one", cold / warm, at_least=20, detail=detail
    )


if __name__ == "__main__":
    for part in (search, embedding, scifact):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
