import pytest

from rbot_retrieval.formats.runs import read_run
from rbot_retrieval.system.errors import RbotError


def ranking(tmp_path, name, text):
    (tmp_path / name).write_text(text, encoding="utf-8", newline="")
    return {q: [hit.id for hit in hits] for q, hits in read_run(tmp_path / name, name).items()}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("run", "7 Q0 a 1 0.5 t\n7 Q0 007 2 2 t\n"),
        ("run", "\ufeff# ours\r\n7\tQ0\t007\t1\t2\tt\r\n\r\n7 Q0  a 2 0.5 t"),
        ("r.csv", "Results\nQuery ID;Doc ID;Score\n7;a;0,5\n7;007;2\n"),
        ("r.csv", "qid,docno,rank,score\n7,a,2,9\n7,007,1,3\n"),
        ("r.json", '{"7": {"a": 0.5, "007": 2}}'),
        ("r.jsonl", '{"query_id": 7, "ranking": ["007", "a"]}'),
        ("r.jsonl", '{"id": 7, "hits": [["007", 0.1], {"id": "a", "score": 0.9}]}'),
    ],
)
def test_a_run_in_any_form_gives_the_same_ranking(tmp_path, name, text):
    assert ranking(tmp_path, name, text) == {"7": ["007", "a"]}


def test_ties_are_ranked_as_trec_eval_ranks_them_and_close_scores_before_rounding(tmp_path):
    lines = ["q Q0 a 1 1 t", "q Q0 b 2 1 t", "q Q0 0 3 1.000000001 t"]
    for order in (lines, lines[::-1]):
        assert ranking(tmp_path, "run", "\n".join(order)) == {"q": ["0", "b", "a"]}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("run", "", "holds no results"),
        ("run", "q Q0 a 1 1 t\nq Q0 b\n", "run:2: the line has 3"),
        ("run", "q Q0 a 1 nan t\n", "run:1: the score must be a finite number"),
        ("r.csv", "qid,doc,score\nq,a,1\nq,b,\n", "only some hits"),
        ("r.jsonl", '{"id": 1, "hits": []}\n{"id": 1, "hits": []}', "r.jsonl:2: .*second list"),
    ],
)
def test_a_broken_run_is_refused_at_its_line(tmp_path, name, text, message):
    with pytest.raises(RbotError, match=message):
        ranking(tmp_path, name, text)
