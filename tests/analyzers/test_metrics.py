from math import log2

import pytest
import pytrec_eval
from hypothesis import given
from hypothesis import strategies as st

from rbot_analyzers.scoring.metrics import FORMULAS
from rbot_retrieval.model.runs import Hit
from rbot_retrieval.model.suite import Label
from support.sides import side, values

DOCS = st.sampled_from("abcdefghijkl")
THEIRS = {
    "recall": "recall",
    "precision": "P",
    "hit_rate": "success",
    "map": "map_cut",
    "ndcg": "ndcg_cut",
}
TEXT = "".join(f"word{n:02} " for n in range(60))


@given(
    st.dictionaries(DOCS, st.integers(0, 3), min_size=1).filter(lambda q: max(q.values()) > 0),
    st.lists(DOCS, unique=True, min_size=1),
    st.integers(1, 12),
)
def test_document_labels_score_as_in_pytrec_eval(qrels, ranking, k):
    measures = {f"{name}.{k}" for name in THEIRS.values()} | {"recip_rank"}
    run = {"q": {doc: float(-rank) for rank, doc in enumerate(ranking)}}
    expected = pytrec_eval.RelevanceEvaluator({"q": qrels}, measures).evaluate(run)["q"]
    ours = side({"q": [Label(doc, grade=grade) for doc, grade in qrels.items()]}, {"q": ranking})
    for name, theirs in THEIRS.items():
        assert values(ours, f"{name}@{k}")["q"] == pytest.approx(
            expected[f"{theirs}_{k}"], abs=1e-9
        )
    assert values(ours, "mrr@99")["q"] == pytest.approx(expected["recip_rank"], abs=1e-9)


spans = st.tuples(st.integers(0, 400), st.integers(2, 90)).map(lambda s: (s[0], min(sum(s), 420)))


@given(
    st.lists(st.tuples(spans, st.sampled_from([1, 1.5, 3])), min_size=1, max_size=5),
    st.lists(spans, max_size=12),
    st.integers(1, 12),
)
def test_every_metric_stays_between_0_and_1(labelled, hits, k):
    labels = [Label("d", TEXT[start:end], grade) for (start, end), grade in labelled]
    one = side({"q": labels}, {"q": [("d", *span) for span in hits]}, {"d": TEXT})
    for metric in (*(f"{family}@{k}" for family in FORMULAS), f"recall@{k * 30}c"):
        assert 0 <= values(one, metric)["q"] <= 1 + 1e-12


def test_a_quote_is_found_where_the_hits_so_far_cover_half_of_it():
    label = Label("d", TEXT[70:139])
    hits = [("d", 50, 90), ("d", 300, 350), ("d", 120, 200)]
    one = side({"q": [label]}, {"q": hits}, {"d": TEXT})
    assert [values(one, f"recall@{k}")["q"] for k in (1, 2, 3)] == [0, 0, 1]
    assert values(one, "mrr@3")["q"] == pytest.approx(1 / 3)
    assert values(one, "precision@3")["q"] == pytest.approx(1 / 3)
    assert values(one, "judged@3")["q"] == pytest.approx(2 / 3)


def test_labels_in_one_hit_take_ranks_of_their_own_best_grade_first():
    labels = [Label("d", "word01", 1), Label("d", "word02", 3)]
    one = side({"q": labels}, {"q": [("d", 300, 350), ("d", 0, 50)]}, {"d": TEXT})
    ideal = 3 + 1 / log2(3)
    assert values(one, "ndcg@3")["q"] == pytest.approx((3 / log2(3) + 1 / 2) / ideal)
    assert values(one, "ndcg@2")["q"] == pytest.approx(3 / log2(3) / ideal)
    assert values(one, "ndcg_exp@3")["q"] == pytest.approx((7 / log2(3) + 0.5) / (7 + 1 / log2(3)))
    assert values(one, "map@3")["q"] == pytest.approx((1 / 2 + 2 / 3) / 2)


def test_a_character_budget_counts_overlaps_and_cuts_the_last_hit():
    one = side({"q": [Label("d", "word20")]}, {"q": [("d", 0, 100), ("d", 50, 200)]}, {"d": TEXT})
    # 100 characters of the first hit, 90 of the second, and then half of the quote's six.
    assert [values(one, f"recall@{n}c")["q"] for n in (192, 193)] == [0, 1]
    assert values(side({"q": [Label("a")]}, {"q": ["a"]}), "recall@100c") is None


def test_a_repeated_hit_is_credited_once():
    one = side({"q": [Label("a")]}, {"q": ["a", "a"]})
    assert [values(one, m)["q"] for m in ("recall@2", "ndcg@2", "precision@2")] == [1, 1, 0.5]


def test_a_query_that_the_run_lacks_scores_0_and_an_unlabelled_one_is_left_out():
    one = side({"a": [Label("x")], "b": [Label("x")], "c": []}, {"a": ["x"], "c": ["x"]})
    assert values(one, "recall@10") == {"a": 1, "b": 0}


def test_a_negative_grade_has_no_gain_and_a_fraction_keeps_its_own():
    labels = [Label("bad", grade=-1), Label("weak", grade=0.2), Label("good")]
    one = side({"q": labels}, {"q": ["bad", "weak"]})
    assert values(one, "ndcg@10")["q"] == pytest.approx(0.2 / log2(3) / (1 + 0.2 / log2(3)))
    assert values(one, "recall@10")["q"] == 0
    assert values(one, "recall@10", min_grade=0.2)["q"] == 0.5


def test_a_label_for_a_missing_document_is_no_miss():
    one = side({"q": [Label("d"), Label("gone")]}, {"q": ["d"]}, {"d": TEXT})
    assert values(one, "recall@10") == {"q": 1}


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("Note: Annual\n plans are refundable for thirty days after purchase. More.", 1),
        ("are refundable for thirty days after purchase. More.", 1),
        ("# Refunds\n\nare refundable for thirty days after purchase. More.", 1),
        ("Monthly plans are refundable for thirty days after purchase.", 0),
        ("Annual plans are refundable for thirty days after a written notice.", 0),
    ],
)
def test_without_a_corpus_a_quote_is_matched_by_text_but_not_by_a_lookalike(text, found):
    label = Label("d", "Annual plans are refundable for thirty days after purchase.")
    assert values(side({"q": [label]}, {"q": [Hit(text=text)]}), "recall@1")["q"] == found
