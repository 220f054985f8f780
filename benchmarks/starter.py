"""Do the starter suites judge pipelines as real questions do?

Each pipeline answers a data set's real questions, a suite made without a model, and one that the
default local model writes. `--cache FOLDER` keeps embeddings and replies for the next run.
"""

from __future__ import annotations

import argparse
import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import permutations
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from measure import data_folder, report
from projects import git
from scipy.stats import kendalltau

from rbot.config.file import ConfigFile
from rbot.config.forge import CROSS_ENCODER
from rbot.forge.starter import new_queries
from rbot.models.client import open_model
from rbot.project.measurement import measure
from rbot.project.versions import Given, Project, project_of
from rbot_analyzers.forge.drafts import PassageIndex
from rbot_analyzers.forge.sets import Recipe
from rbot_analyzers.gates import retrieval_gates
from rbot_analyzers.scoring.comparison import Comparison
from rbot_analyzers.scoring.metrics import parse_metric
from rbot_analyzers.scoring.sides import Side
from rbot_retrieval.model.suite import Suite

REAL, MINED, WRITTEN = "real questions", "without a model", "with a local model"
LEAST_TAU = {MINED: 0.55, WRITTEN: 0.75}
NDCG, RECALL = parse_metric("ndcg@10"), parse_metric("recall@10")
BM25 = {"type": "bm25"}
DENSE = {"type": "dense", "model": "sentence-transformers/all-MiniLM-L6-v2"}
ARMS = {"words": BM25, "vectors": DENSE}
RERANK = {"type": "rerank", "model": CROSS_ENCODER, "inputs": ["first"]}
PIPELINES: dict[str, tuple[int, dict[str, Any]]] = {
    **{f"BM25, chunks of {size}": (size, {"words": BM25}) for size in (200, 400, 800, 1600)},
    "BM25, no stemming": (800, {"words": BM25 | {"stem": False}}),
    "BM25, k1 0.4": (800, {"words": BM25 | {"k1": 0.4}}),
    "BM25, b 0": (800, {"words": BM25 | {"b": 0.0}}),
    "hashed words": (800, {"vectors": DENSE | {"model": "hashing"}}),
    "dense": (800, {"vectors": DENSE}),
    "hybrid by ranks": (800, ARMS | {"both": {"type": "rrf", "inputs": [*ARMS]}}),
    **{
        f"hybrid, {alpha:.0%} words": (
            800,
            ARMS | {"both": {"type": "weighted", "inputs": [*ARMS], "alpha": alpha}},
        )
        for alpha in (0.3, 0.7)
    },
    "BM25, reranked": (800, {"first": BM25 | {"depth": 20}, "best": RERANK}),
}


def data_sets(folder: Path) -> Iterator[tuple[str, Path, dict[str, str]]]:
    data = data_folder()
    git(folder, "clone", "-q", str(data / "history/httpx.bundle"), "httpx")
    first = git(folder / "httpx", "rev-list", "--max-parents=0", "HEAD").strip()
    git(folder / "httpx", "checkout", "-q", first)
    yield "HTTPX", folder / "httpx", {"corpus": "docs"}
    yield "evidence", shutil.copytree(data / "evidence", folder / "evidence"), {"corpus": "docs"}
    beir = {"corpus": "corpus.jsonl", "labels": "qrels/test.tsv"}
    yield "SciFact", shutil.copytree(data / "scifact", folder / "scifact"), beir


def suites_of(project: Project, name: str, seed: int) -> dict[str, Suite]:
    library, recipe = PassageIndex(project.corpus), Recipe(seed, 100)
    started, is_cold = time.perf_counter(), not project.workspace.cache.exists()
    with open_model(project, "This benchmark") as model:
        written = new_queries(library, recipe, model)
    if is_cold:
        seconds, detail = time.perf_counter() - started, f"of {model.spend.requests} written"
        work = f"Seconds for {len(written)} questions on {name}"
        report(work, seconds, at_most=300, detail=detail)
    mined = new_queries(library, recipe, None)
    return {REAL: project.suite, MINED: Suite(mined), WRITTEN: Suite(written)}


def answers(project: Project, suites: Mapping[str, Suite]) -> dict[str, dict[str, Side]]:
    """Each suite's side under each pipeline."""
    sides: dict[str, dict[str, Side]] = {kind: {} for kind in suites}
    for name, (size, stages) in PIPELINES.items():
        settings = {"chunker": {"type": "recursive", "size": size}, "stages": stages}
        with project.derive(ConfigFile("rbot.toml", project.file.values | settings)) as version:
            for kind, suite in suites.items():
                sides[kind][name] = measure(version, suite, brief=True, max_error_rate=0)
    return sides


def failed(sides: Mapping[str, Side], project: Project) -> set[tuple[str, str]]:
    """The changes that the suite's labels fail. The ceiling on context needs no label."""
    return {
        (old, new)
        for old, new in permutations(sides, 2)
        for gate in retrieval_gates(Comparison(sides[old], sides[new]), project.file.policy)
        if gate.verdict == "fail" and not gate.rule.startswith("context")
    }


def judged(project: Project, name: str, seed: int) -> dict[str, float]:
    sides = answers(project, suites_of(project, name, seed))
    real, taus = sides.pop(REAL), {}
    no_worse = {
        (old, new)
        for old, new in permutations(real, 2)
        if all(real[new].scores(m).mean >= real[old].scores(m).mean for m in (NDCG, RECALL))
    }
    harmful, rng = failed(real, project), np.random.default_rng(seed)
    scores = np.array([side.scores(NDCG).values for side in real.values()])
    draws = (rng.choice(scores, 100, axis=1).mean(axis=1) for _ in range(500))
    ceiling = fmean(kendalltau(scores.mean(axis=1), draw).statistic for draw in draws)
    report(f"Kendall's τ on {name}, 100 of its real questions drawn again", ceiling)
    for kind, own in sides.items():
        means = ([side.scores(NDCG).mean for side in each.values()] for each in (real, own))
        taus[kind], fails = kendalltau(*means).statistic, failed(own, project)
        report(f"Kendall's τ on {name}, {kind}", taus[kind])
        wrong = "; ".join(f"{old} → {new}" for old, new in sorted(fails & no_worse))
        caught = f"it fails {len(fails & harmful)} of the {len(harmful)} that they fail"
        work = f"Changes that it fails, of {len(no_worse)} that real questions call no worse"
        report(work, len(fails & no_worse), at_most=0, detail=f"{wrong or 'none'}; {caught}")
    return taus


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, metavar="FOLDER")
    parser.add_argument("--seed", type=int, default=0)
    options, taus = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as folder:
        cache = (options.cache or Path(folder)).resolve()
        for name, root, values in data_sets(Path(folder)):
            values = {**values, "queries": "queries.jsonl", "model": {"backend": "local"}}
            opened = project_of(ConfigFile("rbot.toml", values), root, Given())
            workspace = replace(opened.workspace, cache=cache / f"{name}.cache")
            with opened.derive(workspace=workspace) as project:
                taus.append(judged(project, name, options.seed))
    for kind, least in LEAST_TAU.items():
        mean, detail = fmean(each[kind] for each in taus), f"{len(PIPELINES)} pipelines"
        report(f"Mean τ, {kind}", mean, at_least=least, detail=detail)


if __name__ == "__main__":
    main()
