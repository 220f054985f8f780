"""Label drift on Chroma's evidence set, and beside retrieval-eval's conformance fixtures."""

import json
import random
import tempfile
from functools import cache
from pathlib import Path

import pytest

from rbot.project.measurement import measure
from rbot.project.versions import open_project
from rbot_analyzers.anchors.labels import Anchors
from rbot_analyzers.labels.repairs import repairs
from rbot_analyzers.labels.soundness import validate
from rbot_analyzers.labels.survey import survey_labels
from rbot_analyzers.scoring.comparison import Comparison
from rbot_analyzers.scoring.metrics import parse_metric
from rbot_analyzers.scoring.sides import Side
from rbot_retrieval.chunking.file import FileChunker
from rbot_retrieval.formats.corpus import read_corpus
from rbot_retrieval.formats.readers import label_rows
from rbot_retrieval.formats.runs import read_run
from rbot_retrieval.formats.snapshot import content_id, text_hash
from rbot_retrieval.formats.suite import read_labels, read_queries
from rbot_retrieval.model.runs import Result, Run
from rbot_retrieval.system.workspace import Workspace
from rbot_retrieval.text.quotes import squeeze
from support.labels import FIXTURES, anchors_of, chunk_labelled, cut

RECALL = parse_metric("recall@10")


@cache
def evidence(data):
    corpus = read_corpus(["docs"], Workspace(data / "evidence"))
    return corpus, read_queries(data / "evidence" / "queries.jsonl", "queries.jsonl")


def texts_of(data):
    return {document.id: document.text for document in evidence(data)[0]}


@cache
def run_at(data, size):
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder) / "rbot.toml"
        source = (data / "evidence").as_posix()
        config.write_text(
            f'corpus = "{source}/docs"\nqueries = "{source}/queries.jsonl"\n'
            f'[chunker]\ntype = "recursive"\nsize = {size}\n'
        )
        with open_project(config, cache=False) as project:
            return measure(project).run


@pytest.mark.slow
@pytest.mark.parametrize(("old", "new"), [(512, 384), (512, 1024), (800, 780), (1000, 400)])
def test_a_rechunk_orphans_nothing_and_the_bounds_hold_the_truth(data, old, new):
    corpus, suite = evidence(data)
    chunked = chunk_labelled(suite, cut(corpus, old))
    before = anchors_of(corpus, old)
    now = anchors_of(corpus, new, before)
    counts = survey_labels(chunked, now).counts
    assert counts.orphaned == 0
    assert counts.total > 300
    assert counts.split + counts.merged > 0

    def paired(labels):
        sides = Side(labels, run_at(data, old), before), Side(labels, run_at(data, new), now)
        return Comparison(*sides).paired(RECALL)

    true, bounded = paired(suite), paired(chunked)
    assert bounded.head.low.mean() <= true.head.mean <= bounded.head.high.mean()
    assert bounded.lowest.mean() <= true.delta <= bounded.highest.mean()


@pytest.mark.slow
def test_deleting_one_answer_orphans_exactly_its_labels(data):
    (corpus, suite), texts = evidence(data), texts_of(data)
    before = anchors_of(corpus, 800)
    gone = suite["q000"].labels[0]
    start, end = before.of(gone).spans[0]
    texts[gone.doc] = texts[gone.doc][:start] + texts[gone.doc][end:]
    for labels in (suite, chunk_labelled(suite, before.live.chunks)):
        expected = {
            (query.id, label.key)
            for query in labels
            for label in query.labels
            if squeeze(label.quote) not in squeeze(texts[label.doc][:60_000])
            if label.doc == gone.doc
        }
        findings = survey_labels(labels, anchors_of(texts, 800, before)).findings
        orphans = [label for label in findings if label.status == "orphaned"]
        assert {(label.query, label.key) for label in orphans} == expected != set()
        line = corpus[gone.doc].text.count("\n", 0, start) + 1
        assert {label.removed_at.line for label in orphans} == {line}


@pytest.mark.slow
def test_rewrapping_and_renaming_orphan_nothing(data):
    corpus, suite = evidence(data)
    before = anchors_of(corpus, 800)
    texts = {
        f"new/{name}": "\n".join(" ".join(words[n : n + 9]) for n in range(0, len(words), 9))
        for name, text in texts_of(data).items()
        for words in [text.split()]
    }
    now = anchors_of(texts, 800, before)
    counts = survey_labels(suite, now).counts
    # In three quotes a number such as "3." now starts a line, where Markdown reads it as a list.
    assert (counts.re_anchorable, counts.followed) == (484, 3)
    assert survey_labels(chunk_labelled(suite, before.live.chunks), now).counts.orphaned == 0


@pytest.mark.slow
@pytest.mark.parametrize("with_base", [True, False])
def test_reworded_answers_get_their_new_text_as_the_suggestion(data, with_base):
    (corpus, suite), texts, rng = evidence(data), texts_of(data), random.Random(0)
    before, wanted = Anchors(corpus), {}
    for query in suite.queries[::4]:
        label = query.labels[0]
        words = label.quote.split()
        if len(words) > 8 and texts[label.doc].count(label.quote) == 1:
            for at in rng.sample(range(1, len(words) - 1), len(words) // 6):
                words[at] = rng.choice(["perhaps", "the other", "17", "newly"])
            wanted[query.id, label.key] = " ".join(words)
            texts[label.doc] = texts[label.doc].replace(label.quote.strip(), " ".join(words))
    section = survey_labels(suite, anchors_of(texts, 800, before if with_base else None))
    found = {(f.query, f.key): f.suggestion.quote for f in section.findings if f.suggestion}
    exact = sum(
        squeeze(found.get(key, "")).strip(".") == squeeze(text).strip(".")
        for key, text in wanted.items()
    )
    assert len(wanted) > 50
    assert exact >= 0.9 * len(wanted)


def expected(case):
    return json.loads((FIXTURES / case / "expected.json").read_text(encoding="utf-8"))


def test_hashes_are_retrieval_evals():
    vectors = expected("chunk-id")
    for vector in vectors["normalize"]:
        assert text_hash(vector["in"]) == text_hash(vector["out"])
    for vector in vectors["text_sha"]:
        assert text_hash(vector["text"]) == vector["out"]
    for vector in vectors["chunk_id"]:
        *fields, out = vector.values()
        assert content_id(*fields) == out


@pytest.mark.parametrize("case", ["drift", "merge"])
def test_drift_fixtures_give_their_statuses_and_targets(case):
    workspace, answers = Workspace(FIXTURES / case), expected(case)
    corpus = read_corpus(["corpus.json"], workspace)
    anchors = Anchors(corpus, lambda: FileChunker(path="corpus.json").cut(corpus, workspace))
    suite = read_queries(workspace.path("judgments.jsonl"), "judgments.jsonl")
    section = survey_labels(suite, anchors)
    statuses = {query.id: anchors.of(query.labels[0]).status.upper() for query in suite}
    assert statuses == answers["statuses"]
    assert {**dict(section.counts), "invalid_ratio": section.counts.decayed} == {
        **answers["summary"],
        "followed": 0,
    }
    split = {f.query: list(f.chunks) for f in section.findings if f.status == "split"}
    assert split == answers.get("split_into", {})
    moved = [edit for edit in repairs(suite, anchors) if edit.new.chunk_id != edit.old.chunk_id]
    assert {edit.query.id: edit.new.chunk_id for edit in moved} == answers["reanchor"]


@pytest.mark.parametrize(("name", "form"), [("beir.tsv", "beir"), ("trec.qrels", "trec")])
def test_qrels_fixtures_give_their_labels(name, form):
    labels = read_labels(FIXTURES / "qrels" / name, name)
    # A negative grade is kept as written, and gives no gain.
    rows = [(q, label.doc, max(label.grade, 0)) for q, own in labels.items() for label in own]
    assert rows == [tuple(row.values()) for row in expected("qrels")[form]]


@pytest.mark.parametrize("case", ["basic", "strata", "no-positives", "duplicate-ranking"])
def test_metric_fixtures_give_their_values(case):
    answers = expected(case)
    suite = read_queries(FIXTURES / case / "judgments.jsonl", "judgments.jsonl")
    hits = read_run(FIXTURES / case / "run.jsonl", "run.jsonl")
    side = Side(suite, Run(answers["k"], {query: Result(own) for query, own in hits.items()}))
    comparison = Comparison(None, side)

    def scores(name):
        # retrieval-eval's nDCG has the gain 2^grade − 1.
        return comparison.head.scores(parse_metric(name.replace("ndcg", "ndcg_exp")))

    for name, value in {**answers["metrics"], **answers.get("metrics_k1", {})}.items():
        assert scores(name).mean == pytest.approx(value, abs=1e-12), name
    for stratum, own in answers.get("per_stratum", {}).items():
        for name, value in own["metrics"].items():
            part = scores(name).select(comparison.strata(scores(name).ids, side)[stratum])
            assert (len(part.ids), part.mean) == (own["n"], pytest.approx(value, abs=1e-12))


def test_the_unsound_fixture_is_unsound():
    found = validate(label_rows(FIXTURES / "unsound-judgments" / "judgments.jsonl", "j.jsonl"))
    assert (found.ok, [flaw.code for flaw in found.flaws]) == (False, ["conflicting-grades"])
