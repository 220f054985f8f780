"""Real models from Hugging Face, held against sentence-transformers."""

import json
import os
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
import pytrec_eval

from rbot_retrieval.formats.corpus import read_corpus
from rbot_retrieval.formats.suite import read_suite
from rbot_retrieval.model.documents import Corpus
from rbot_retrieval.pipeline.stage import StageContext
from rbot_retrieval.stages.dense.embedder import Embedder
from rbot_retrieval.stages.dense.model_files import find_model
from rbot_retrieval.stages.dense.stage import Dense
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.system.workspace import Workspace
from support.pipelines import docs, run_pipeline, write

pytestmark = pytest.mark.slow

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"
TOKENIZERS_1 = Path(__file__).parents[3] / ".tools" / "tokenizers-1"
TEXTS = [
    "How long is the refund window?",
    "Refunds last 30 days.",
    "",
    "Ünï 日本 🙂",
    "word " * 900,
]
RERANKED = '[stages.first]\ntype = "bm25"\n[stages.second]\ntype = "rerank"\ninputs = ["first"]\n'


@pytest.fixture(scope="module")
def peer():
    return pytest.importorskip("sentence_transformers")


@pytest.fixture(scope="module")
def minilm(peer):
    return peer.SentenceTransformer(MINILM)


def embed(root, **settings):
    context = StageContext("dense", Workspace(root), None, list)
    return Embedder(Dense(type="dense", **settings), context).passages(TEXTS)


@pytest.mark.parametrize("backend", ["onnx", "sentence-transformers"])
def test_vectors_equal_those_of_sentence_transformers(minilm, tmp_path, backend):
    assert embed(tmp_path, model=MINILM, backend=backend) == pytest.approx(
        minilm.encode(TEXTS), abs=1e-4
    )


def test_a_folders_own_pooling_limit_and_normalisation_hold(peer, minilm, tmp_path):
    minilm.save(str(tmp_path / "model"))
    own = peer.SentenceTransformer(str(tmp_path / "model"))
    own.max_seq_length = 16
    pooling = type(own[1])(384, pooling_mode="cls")
    changed = peer.SentenceTransformer(modules=[own[0], pooling])
    changed.save(str(tmp_path / "changed"))
    export = find_model("Xenova/all-MiniLM-L6-v2", None, Workspace(tmp_path))
    shutil.copy(export.path("onnx/model.onnx"), tmp_path / "changed")
    vectors = embed(tmp_path, model="./changed", backend="onnx")
    assert vectors == pytest.approx(changed.encode(TEXTS), abs=1e-4)


@pytest.mark.parametrize("packages", [None, TOKENIZERS_1], ids=["installed", "tokenizers-1"])
def test_onnx_needs_no_torch_and_once_downloaded_no_network(tmp_path, packages):
    pytest.importorskip("onnxruntime")
    if packages and not packages.is_dir():
        pytest.skip("run .ci/tools to fetch tokenizers 1.x")
    np.save(tmp_path / "online.npy", embed(tmp_path, model="all-MiniLM-L6-v2"))
    code = f"""
        import sys, numpy, pathlib
        from rbot_retrieval.stages.dense.embedder import Embedder, StageContext
        from rbot_retrieval.stages.dense.stage import Dense
        from rbot_retrieval.system.workspace import Workspace

        context = StageContext("dense", Workspace(pathlib.Path()), None, list)
        vectors = Embedder(Dense(type="dense", model={MINILM!r}), context).passages({TEXTS!a})
        print("torch" in sys.modules, (vectors == numpy.load("online.npy")).all())
    """
    write(tmp_path, {"offline.py": code})
    offline = {**os.environ, "HF_HUB_OFFLINE": "1", "PYTHONPATH": str(packages or "")}
    printed = subprocess.check_output([sys.executable, "offline.py"], cwd=tmp_path, env=offline)
    assert printed.split() == [b"False", b"True"]


def test_new_weights_in_a_folder_are_not_answered_from_the_cache(minilm, tmp_path):
    minilm.save(str(tmp_path / "model"))
    workspace, stage = Workspace(tmp_path, tmp_path / "cache"), Dense(type="dense", model="./model")
    before = run_pipeline("", workspace, dense=stage)["red"].hits
    pooling = tmp_path / "model" / "1_Pooling" / "config.json"
    pooling.write_text(json.dumps({**json.loads(pooling.read_text()), "pooling_mode": "max"}))
    assert run_pipeline("", workspace, dense=stage)["red"].hits != before


def test_a_cross_encoder_scores_alike_under_both_backends(peer, tmp_path):
    import torch

    pytest.importorskip("onnx")
    model = peer.CrossEncoder(CROSS_ENCODER, model_kwargs={"attn_implementation": "eager"})
    model.save(str(tmp_path / "model"))
    names = ["input_ids", "attention_mask", "token_type_ids"]
    example = model.tokenizer(["a b"], ["c d"], return_tensors="pt")
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            model.model,
            tuple(example[name] for name in names),
            tmp_path / "model" / "model.onnx",
            input_names=names,
            dynamic_axes={name: {0: "batch", 1: "tokens"} for name in names},
            dynamo=False,
        )
    query = "which small fruit is red"
    pairs = [(query, "cherries are red and small"), (query, "apples are red")]
    expected = model.predict(pairs, activation_fn=torch.nn.Identity())
    for backend in ("onnx", "sentence-transformers"):
        config = f'{RERANKED}model = "./model"\nbackend = "{backend}"'
        result = run_pipeline(config, tmp_path, [query])[query]
        assert docs(result) == ["c", "a"]
        assert [hit.score for hit in result.hits] == pytest.approx(expected, abs=1e-3)


def test_an_embedding_model_is_refused_as_a_reranker(tmp_path):
    pytest.importorskip("huggingface_hub")
    with pytest.raises(RbotError, match="no layer that scores a pair"):
        run_pipeline(f'{RERANKED}model = "{MINILM}"', tmp_path)


def test_bm25_dense_and_a_cross_encoder_run_as_one_graph_on_scifact(minilm, data, tmp_path):
    source = Workspace(data / "scifact")
    suite = read_suite("queries.jsonl", ["qrels/test.tsv"], source)
    queries = [query for query in suite if query.labels][:8]
    qrels = {query.id: {label.doc: 1 for label in query.labels} for query in queries}
    whole = read_corpus(["corpus.jsonl"], source)
    kept = {doc for labels in qrels.values() for doc in labels}
    corpus = Corpus(each for at, each in enumerate(whole) if at < 30 or each.id in kept)
    config = f"""
        k = 5
        stages.lexical = {{ type = "bm25" }}
        stages.dense = {{ type = "dense", model = "{MINILM}", backend = "onnx" }}
        stages.fused = {{ type = "rrf", inputs = ["lexical", "dense"], depth = 6 }}
        stages.best = {{ type = "rerank", inputs = ["fused"], model = "{CROSS_ENCODER}" }}
    """
    run = run_pipeline(config, tmp_path, queries, corpus)

    passages = minilm.encode([f"{each.title} {each.text}" for each in corpus])
    similarities = minilm.encode([query.text for query in queries]) @ passages.T
    for query, row in zip(queries, similarities, strict=True):
        stages = {stage.name: stage.hits for stage in run[query.id].stages}
        expected = [corpus.documents[at].id for at in np.argsort(-row)[:5]]
        assert [hit.doc for hit in stages["dense"][:5]] == expected
        assert set(docs(run[query.id])) < {hit.doc for hit in stages["fused"]}
    scores = {query.id: {hit.doc: hit.score for hit in run[query.id].hits} for query in queries}
    values = pytrec_eval.RelevanceEvaluator(qrels, {"ndcg"}).evaluate(scores)
    assert np.mean([each["ndcg"] for each in values.values()]) > 0.8
