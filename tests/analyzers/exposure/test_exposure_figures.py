import json
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rbot_analyzers.exposure.spread import Levels, highest
from rbot_retrieval.formats.corpus import read_corpus
from rbot_retrieval.formats.suite import read_suite
from rbot_retrieval.lock import locked_hits
from rbot_retrieval.model.chunks import UNLOCATED, Chunks
from rbot_retrieval.model.documents import Corpus, Document
from rbot_retrieval.model.runs import Hit, Result
from rbot_retrieval.model.suite import Label
from rbot_retrieval.system.workspace import Workspace
from support.exposure import audited, chunks_of, searched, side_of

TWO = {"a": "aaaaabbbbbccccc", "b": "dddddeeeee"}


@given(st.lists(st.integers(0, 40), min_size=1, max_size=30))
def test_figures_equal_their_textbook_definitions(counts):
    spread, total, n = Levels(np.array(counts)).spread(10**6), sum(counts), len(counts)
    differences = sum(abs(a - b) for a in counts for b in counts)
    assert spread.gini == pytest.approx(differences / (2 * n * total) if total else 0)
    assert spread.top5_share == pytest.approx(sum(sorted(counts)[-5:]) / (total or 1))
    assert spread.coverage == pytest.approx(sum(map(bool, counts)) / n)
    xs, ys = zip(*spread.lorenz, strict=True)
    area = sum((xs[i + 1] - xs[i]) * (ys[i + 1] + ys[i]) / 2 for i in range(len(xs) - 1))
    assert 1 - 2 * area == pytest.approx(spread.gini, abs=1e-9)
    assert sum(each.count for each in spread.histogram) == n
    assert all(b.count == sum(b.low <= c <= b.high for c in counts) for b in spread.histogram)


@given(st.lists(st.integers(0, 5), max_size=30), st.integers(0, 8))
def test_ties_among_the_highest_go_to_the_first(values, most):
    expected = sorted((i for i, v in enumerate(values) if v), key=lambda i: -values[i])[:most]
    assert highest(np.array(values, dtype=np.int64), most).tolist() == expected


def test_a_document_counts_once_for_a_query_and_so_does_a_repeated_hit():
    section = audited(side_of(chunks_of(TWO, 5), [["a#0", "a#1", "a#0"], ["a#0"]], k=3))
    head = section.head
    assert (head.total, head.reached, head.appearances, head.ceiling) == (5, 2, 3, 5)
    assert (head.by_document.reached, head.by_document.appearances) == (1, 2)
    assert [(hub.id, hub.count) for hub in section.hubs] == [("a#0", 2), ("a#1", 1)]
    assert [(each.doc, each.dark) for each in section.dark_documents] == [("b", 2), ("a", 1)]


def test_few_queries_are_held_against_what_they_could_reach():
    head = audited(side_of(chunks_of(100), [["d1", "d2"], ["d2", "d3"]], k=2)).head
    assert (head.coverage, head.ceiling, head.ceiling_coverage) == (0.03, 4, 0.75)


@pytest.mark.parametrize(
    ("hit", "shown"),
    [
        (Hit("a", 0, 15), {"a#0", "a#1", "a#2"}),
        (Hit("a", 4, 13), {"a#1", "a#2"}),
        (Hit("a", 4, 7), {"a#1"}),
        (Hit("a"), set()),
        (Hit(id="nowhere"), set()),
    ],
)
def test_a_hit_that_is_no_chunk_counts_for_those_that_it_shows(hit, shown):
    section = audited(side_of(chunks_of(TWO, 5), [[hit]]))
    assert {hub.id for hub in section.hubs} == shown
    assert section.notes


def test_rewritten_chunks_without_a_span_are_known_by_id_or_by_text():
    loose = np.full(2, UNLOCATED)
    corpus = Corpus([Document("a", "text")])
    chunks = Chunks(corpus, np.array([0, 0]), loose, loose, rewritten={0: "one", 1: "two"})
    from_a_lock = locked_hits([Hit("a", text="two")], corpus, scores=False)
    hubs = audited(side_of(chunks, [["a#1"], from_a_lock])).hubs
    assert [(hub.id, hub.count) for hub in hubs] == [("a#1", 2)]


def test_a_failed_query_is_left_out_of_both_sides():
    chunks = chunks_of(4)
    base = side_of(chunks, [["d0"], ["d1"]])
    section = audited(side_of(chunks, [["d0"], Result(error="timed out")]), base)
    assert (section.queries, section.blast_radius.went_dark) == (1, 0)
    assert section.notes == ("Left out: 1 query that failed.",)


def test_only_exactly_equal_chunks_are_duplicates():
    same = "x" * 60
    texts = {"a": f"{same}1", "b": f"{same}1", "c": f"{same}2", "d": f"{same}1", "e": "", "f": ""}
    found = audited(side_of(chunks_of(texts), [["a", "b"]])).duplicates
    assert (found.groups, found.redundant, found.largest[0].appearances) == (1, 2, 2)
    assert [each.id for each in found.largest[0].chunks] == ["a", "b", "d"]


def test_gold_is_lost_only_if_no_query_at_all_retrieves_it():
    labels = {
        "q0": [Label("a", "aaaaa"), Label("a", "ccccc"), Label("b", "eeee")],
        "q1": [Label("a", "ccccc"), Label("a", "bbb", grade=0), Label("gone", "zzz")],
    }
    gold = audited(side_of(chunks_of(TWO, 5), [["a#0"], ["b#1"]], labels=labels)).head.gold
    assert (gold.passages, gold.lost) == (3, 1)
    assert (gold.micro_recall, gold.macro_recall) == pytest.approx((1 / 4, 1 / 6))
    assert [(each.quote, each.queries) for each in gold.lost_passages] == [("ccccc", ("q0", "q1"))]


def test_the_blast_radius_follows_renamed_documents_and_shifted_chunks():
    base = side_of(chunks_of(TWO, 5), [["a#0", "b#0"], ["a#1", "b#1"], ["a#1"]])
    moved = chunks_of({"a": "zzzzz" + TWO["a"], "c": TWO["b"]}, 5)
    section = audited(side_of(moved, [["a#1", "c#0"], ["a#3", "c#1"], ["a#0"]]), base)
    blast = section.blast_radius
    assert (blast.unit, blast.shared, blast.complete) == ("chunk", 5, True)
    assert [(e.text, e.base_count, e.count) for e in blast.went_dark_list] == [("bbbbb", 2, 0)]
    assert [(e.text, e.base_count, e.count) for e in blast.rescued_list] == [("ccccc", 0, 1)]
    assert [hub.text for hub in section.hubs if hub.new] == ["zzzzz"]


def test_a_deleted_documents_retrieved_chunks_are_listed_apart():
    base = side_of(chunks_of(TWO, 5), [["a#0", "b#1"], ["b#1"]])
    blast = audited(side_of(chunks_of({"a": TWO["a"]}, 5), [["a#0"], ["a#0"]]), base).blast_radius
    assert (blast.removed, blast.went_dark) == (1, 0)
    assert [(e.text, e.base_count, e.count) for e in blast.removed_list] == [("eeeee", 2, 0)]


def test_across_a_rechunk_what_went_dark_is_found_by_its_text():
    base = side_of(chunks_of(TWO, 10), [["a#0"], ["a#0"]])
    section = audited(side_of(chunks_of(TWO, 5), [["a#0"], ["a#2"]]), base)
    assert (section.blast_radius.unit, section.blast_radius.total) == ("document", 0)
    assert [(e.text, e.base_count) for e in section.recut.went_dark_list] == [("bbbbb", 2)]
    assert [e.text for e in section.recut.rescued_list] == ["ccccc"]


def test_the_map_is_bounded_repeatable_and_keeps_topics_apart():
    rng = random.Random(0)
    topics = [[f"{topic}{n}" for n in range(30)] for topic in ("cat", "ship", "tax")]
    chunks = chunks_of({f"d{n:04}": " ".join(rng.sample(topics[n % 3], 10)) for n in range(1000)})
    side = side_of(chunks, [["d0002"]])
    points = audited(side, with_map=True).map
    assert points == audited(side, with_map=True).map
    assert len(points) <= 800
    assert [point.id for point in points if point.count] == ["d0002"]
    places = np.array([(point.x, point.y) for point in points])
    topic = np.array([int(point.id[1:]) % 3 for point in points])
    centres = np.array([places[topic == each].mean(axis=0) for each in range(3)])
    nearest = np.linalg.norm(places[:, None] - centres, axis=2).argmin(axis=1)
    assert (nearest == topic).mean() > 0.95


@pytest.mark.parametrize("texts", [{"a": ""}, {"a": "one"}, {"a": "same", "b": "same"}])
def test_a_corpus_with_hardly_any_text_still_has_a_map(texts):
    assert len(audited(side_of(chunks_of(texts), [[]]), with_map=True).map) == len(texts)


def test_hiding_passages_leaves_no_text():
    chunks = chunks_of({"a": "secret", "b": "secret", "c": "secret too"})
    labels = {"q0": [Label("c", "secret too")]}
    section = audited(*(side_of(chunks, [[doc]], labels=labels) for doc in "ab"), with_map=True)
    assert "secret" in section.model_dump_json()
    assert "secret" not in section.without_text().model_dump_json()


@pytest.mark.slow
def test_the_summary_of_a_million_chunks_stays_under_a_mebibyte():
    rng = np.random.default_rng(0)
    texts = {
        f"handbook/part-{n}/a-rather-long-name.md": f"{n % 4000} lorem ipsum " * 300
        for n in range(10_000)
    }
    corpus = chunks_of(texts).corpus
    starts = np.tile(np.arange(100) * 40, 10_000)
    chunks = Chunks(corpus, np.repeat(np.arange(10_000), 100), starts, starts + 40)
    base, head = (
        side_of(chunks, [list(map(chunks.hit, row)) for row in rng.integers(0, 10**6, (10**4, 10))])
        for _ in range(2)
    )
    section = audited(head, base, with_map=True)
    assert section.blast_radius.went_dark > 50_000
    assert len(section.model_dump_json().encode()) < 2**20


@pytest.mark.slow
@pytest.mark.parametrize("size", [None, 500])
def test_figures_match_retrieval_fairness_on_scifact(data, tmp_path, size):
    metrics = pytest.importorskip("retrieval_fairness.metrics")
    diff = pytest.importorskip("retrieval_fairness.diff")
    workspace = Workspace(data / "scifact")
    documents = list(read_corpus(["corpus.jsonl"], workspace, ()))
    suite = read_suite("queries.jsonl", ["qrels/test.tsv"], workspace)
    head = searched(documents, suite, size)
    chunks = head.chunks()
    ids = [chunks.id(at) for at in range(len(chunks))]
    rows = [[hit.id for hit in head.run[query.id].hits] for query in suite]
    counts = metrics.retrieval_frequencies(rows, ids)
    theirs, section = metrics.build_report(counts, len(suite), 10), audited(head)
    ours = section.head
    assert (ours.ceiling, ours.dark) == (theirs.reachability_ceiling, theirs.dark_matter_count)
    for own, other in [
        (ours.coverage, theirs.coverage_pct),
        (ours.ceiling_coverage, theirs.coverage_of_ceiling),
        (ours.dark_matter, theirs.dark_matter_pct),
        (ours.gini, theirs.gini),
        (ours.top5_share, theirs.hub_capture_top5),
        (ours.top10_share, theirs.hub_capture_top10),
    ]:
        assert own == pytest.approx(other, abs=1e-9)
    assert [hub.count for hub in section.hubs] == [n for _, n in theirs.hub_leaderboard]
    xs, ys = zip(*theirs.lorenz_curve, strict=True)
    assert np.abs(np.interp(xs, *zip(*ours.lorenz, strict=True)) - ys).max() < 1e-9

    other_rows = [
        [*row[:6], *(x for x in rows[n - 1][:4] if x not in row)] for n, row in enumerate(rows)
    ]
    other_counts = metrics.retrieval_frequencies(other_rows, ids)
    change = audited(side_of(chunks, other_rows), side_of(chunks, rows), full=True)
    dark = {each.id for each in change.blast_radius.went_dark_list}
    assert dark == set(diff.newly_dark_matter(counts, other_counts))
    overlaps = diff.per_query_overlap(rows, other_rows)
    assert change.overlap == pytest.approx(np.mean(overlaps), abs=1e-9)
    if size is None:
        gold = their_gold(tmp_path, suite, rows, ids)
        assert (ours.gold.passages, ours.gold.lost) == (
            gold.relevant_in_corpus,
            gold.dark_and_relevant,
        )
        # It rounds its recalls to four places, and gives the parts of only the micro one.
        micro = gold.qrels_pairs_in_topk / gold.qrels_pairs_total
        assert ours.gold.micro_recall == pytest.approx(micro, abs=1e-9)
        assert ours.gold.macro_recall == pytest.approx(gold.macro_recall_at_k, abs=5e-5)


def their_gold(folder, suite, rows, ids):
    import retrieval_fairness as peer
    from retrieval_fairness.qrels import validate_qrels
    from retrieval_fairness.serialize import save_probe
    from retrieval_fairness.types import Hit as TheirHit
    from retrieval_fairness.types import Query as TheirQuery

    class Store:
        def search(self, vector, top_k):
            return [TheirHit(x, 1 / rank, rank) for rank, x in enumerate(rows[int(vector[0])], 1)]

    queries = [TheirQuery(query.id, [float(n)]) for n, query in enumerate(suite)]
    save_probe(peer.probe(Store(), queries, 10, ids), str(folder / "probe.json"))
    qrels = {query.id: {label.doc: int(label.grade) for label in query.labels} for query in suite}
    (folder / "qrels.json").write_text(json.dumps(qrels))
    return validate_qrels(str(folder / "probe.json"), str(folder / "qrels.json"))
