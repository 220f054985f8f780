"""The whole command, held against known values on public data."""

import json
import random
import shutil

import numpy as np
import pytest

from rbot_analyzers.gates.quality import corrected, tolerance_ruling
from rbot_analyzers.gates.rules import parse_rule
from rbot_analyzers.scoring.scores import Paired, Scores
from support.repository import Repository, failed

TREC_NAMES = {"map": "map@1000", "recip_rank": "mrr@1000"} | {
    f"{theirs}_{k}": f"{ours}@{k}"
    for theirs, ours, cutoffs in (
        ("P", "precision", (5, 10, 100, 1000)),
        ("recall", "recall", (5, 10, 100, 1000)),
        ("ndcg_cut", "ndcg", (5, 10, 100, 1000)),
        ("map_cut", "map", (5, 10, 100)),
        ("success", "hit_rate", (1, 5, 10)),
    )
    for k in cutoffs
}


@pytest.mark.parametrize(
    ("run", "qrels", "expected"),
    [
        ("results.test", "qrels.test", "out.test.aq"),
        ("results.test", "qrels.test.with-comments", "out.test.aq"),
        ("results.trunc", "qrels.test", "out.test.aqc"),
    ],
)
def test_per_query_values_match_trec_eval(data, tmp_path, run, qrels, expected):
    trec = data / "trec"
    metrics = [f"--metric={name}" for name in TREC_NAMES.values()]
    done = Repository(tmp_path, git=False).rbot(
        "score", trec / run, "--qrels", trec / qrels, *metrics, "--format", "json"
    )
    scores = json.loads(done.out)
    rows = [line.split() for line in (trec / expected).read_text().splitlines()]
    rows = [row for row in rows if row[0] in TREC_NAMES]
    assert len(rows) >= 3 * len(TREC_NAMES)
    for measure, query, value in rows:
        name = TREC_NAMES[measure]
        ours = scores["metrics"][name]["head"] if query == "all" else scores["queries"][query][name]
        assert ours == pytest.approx(float(value), abs=5.1e-5), (measure, query)


@pytest.fixture(scope="module")
def scifact(data, tmp_path_factory):
    root = tmp_path_factory.mktemp("scifact")
    shutil.copytree(data / "scifact", root, dirs_exist_ok=True, copy_function=shutil.copyfile)
    repository = Repository(root)
    config = 'corpus = "corpus.jsonl"\nqueries = "queries.jsonl"\nlabels = "qrels/test.tsv"\n'
    repository.write("rbot.toml", config)
    return repository.baseline()


def test_the_default_stage_gives_the_known_ndcg_on_scifact(scifact):
    assert scifact.check()["metrics"]["ndcg@10"]["head"] == pytest.approx(0.686, abs=0.005)


@pytest.mark.slow
def test_edits_to_different_abstracts_change_few_lines_and_merge(scifact):
    def query_lines():
        return {line for line in scifact.read("retrieval.lock").split("\n") if '"query"' in line}

    before, documents = query_lines(), scifact.read("corpus.jsonl").split("\n")
    for branch, position in (("one", 100), ("two", 2000)):
        scifact.git("checkout", "-q", "-b", branch, "main")
        record = json.loads(documents[position])
        record["text"] += " A later study confirmed these findings."
        lines = [*documents[:position], json.dumps(record), *documents[position + 1 :]]
        scifact.write("corpus.jsonl", "\n".join(lines))
        scifact.baseline()
        assert len(query_lines() - before) <= 0.05 * len(before)
    scifact.git("merge", "-q", "--no-edit", "one")
    assert scifact.check()["verdict"] == "pass"
    scifact.git("checkout", "-q", "main")


@pytest.fixture(scope="module")
def evidence(data, tmp_path_factory):
    return Repository.evidence(tmp_path_factory.mktemp("evidence"), data)


def at_size(evidence, size, *options):
    evidence.git("checkout", "-q", "rbot.toml")
    evidence.replace("rbot.toml", "800", str(size))
    return evidence.rbot("check", *options) if options else evidence.check()


def test_small_chunks_fail_on_evidence_and_the_comment_shows_what_was_lost(evidence):
    assert not at_size(evidence, 800)["changed"]
    report = at_size(evidence, 200)
    assert "recall@10:-0.02" in failed(report)
    recall = report["metrics"]["recall@10"]
    assert (recall["base"], recall["head"]) == pytest.approx((0.90, 0.68), abs=0.02)
    comment = at_size(evidence, 200, "--format", "md").out.replace("\\", "")
    lost = [label for label in report["queries"][0]["detail"]["labels"] if not label["head_rank"]]
    assert any(" ".join(label["quote"].split())[:30] in comment for label in lost)


def fails(base, head):
    """The verdict of the default quality rules on per-query values, by metric."""
    tests = {}
    for name in base:
        ids = tuple(map(str, range(len(base[name]))))
        sides = (Scores(ids, values[name], values[name]) for values in (base, head))
        tests[name] = Paired(*sides, head[name] - base[name], head[name] - base[name])
    return any(
        tolerance_ruling(parse_rule(f"{name}:-0.02"), name, tests[name], p).verdict == "fail"
        for name, p in corrected(tests).items()
    )


@pytest.mark.slow
def test_harmless_changes_seldom_fail_and_a_real_drop_mostly_does(evidence):
    queries = sorted(at_size(evidence, 400)["queries"], key=lambda query: query["id"])
    names = ("recall@10", "ndcg@10")
    base, head = (
        {name: np.array([query[side][name] for query in queries]) for name in names}
        for side in ("base", "head")
    )
    rng, trials = random.Random(7), 1000
    alarms = plain_alarms = found = 0
    for _ in range(trials):
        sample = rng.sample(range(len(queries)), 50)
        old, new = ({name: side[name][sample] for name in names} for side in (base, head))
        found += fails(old, new)
        swap = np.array([rng.random() < 0.5 for _ in sample])
        one = {name: np.where(swap, new[name], old[name]) for name in names}
        other = {name: np.where(swap, old[name], new[name]) for name in names}
        alarms += fails(one, other)
        plain_alarms += any((other[name] - one[name]).mean() < -0.02 for name in names)
    print(f"Of {trials}: {alarms} false alarms, {plain_alarms} without a test, {found} found.")
    assert alarms <= 0.05 * trials
    assert plain_alarms >= 0.12 * trials
    assert found >= 0.85 * trials
