import pytest

from rbot_analyzers.scoring.sides import Side
from rbot_analyzers.scoring.ties import settle
from rbot_retrieval.lock import CorpusPrint
from rbot_retrieval.model.runs import Hit, Result, Run
from rbot_retrieval.model.suite import Query, Suite

TAIL = [0.61234, 0.52345, 0.43456, 0.34567, 0.25678]


def side(docs, scores=None, hashes=None, others=()):
    lists = [zip(docs, scores or [None] * len(docs), strict=True), *others]
    results = {
        f"q{n}": Result(tuple(Hit(doc, score=score) for doc, score in hits))
        for n, hits in enumerate(lists)
    }
    suite = Suite(Query(query, query) for query in results)
    return Side(suite, Run(len(docs), results), corpus_print=hashes and CorpusPrint(hashes))


def order(now, earlier, same_pipeline=True):
    return "".join(
        hit.doc for hit in settle(now, earlier, same_pipeline=same_pipeline).run["q0"].hits
    )


@pytest.mark.parametrize(
    "scores",
    [
        [0.8123457, 0.8123456, *TAIL],
        [0.8123456, 0.8123456, *TAIL],
        [0.1000001, 0.1000002, *TAIL[::-1]],
        [1e-6, -1e-6, *(-score for score in TAIL[::-1])],
    ],
    ids=["near", "equal", "distances", "logits"],
)
def test_a_swap_within_a_tie_is_put_back(scores):
    assert order(side("bacdefg", scores), side("abcdefg")) == "abcdefg"


@pytest.mark.parametrize(
    "scores",
    [
        None,
        [1.0] * 7,
        [0.8123456] * 7,
        [1 - 1e-9 * rank for rank in range(7)],
        [3, 3, 2, 1, 0.5, 0.2, 0.1],
        [0.699999988079071, 0.699999988079071, *TAIL],
        [3 + 2e-9, 3 + 1e-9, 2 + 2e-9, 2 + 1e-9, 1 + 2e-9, 1 + 1e-9, 0],
        [0.8124, 0.8123, *TAIL],
        [0.3123457, 0.3123456, *TAIL],
    ],
    ids=["none", "one", "constant", "jitter", "grades", "float32", "steps", "apart", "unsorted"],
)
def test_scores_that_cannot_vouch_for_a_tie_excuse_no_swap(scores):
    assert order(side("bacdefg", scores), side("abcdefg")) == "bacdefg"


def test_a_score_that_other_queries_get_too_is_coarse():
    now = side("bacdefg", [2 / 3, 2 / 3, *TAIL], others=[[("x", 2 / 3), ("y", 1 / 3)]])
    assert order(now, side("abcdefg")) == "bacdefg"


def test_a_real_move_beside_a_tie_leaves_the_list_as_it_was_served():
    now = side("badcefg", [0.8123457, 0.8123456, *TAIL])
    assert order(now, side("abcdefg")) == "badcefg"


def test_another_pipeline_must_have_had_the_same_scores():
    tied = [0.8123457, 0.8123456, *TAIL]
    now = side("bacdefg", tied)
    assert order(now, side("abcdefg"), False) == "bacdefg"
    assert order(now, side("abcdefg", [0.9, *tied[1:]]), False) == "bacdefg"
    assert order(now, side("abcdefg", tied), False) == "abcdefg"


def test_a_document_that_was_edited_into_a_tie_is_a_change():
    hashes = dict.fromkeys("abcdefg", "1")
    now = side("bacdefg", [0.8123457, 0.8123456, *TAIL], hashes | {"b": "2"})
    assert order(now, side("abcdefg", hashes=hashes)) == "bacdefg"


def test_a_document_that_was_edited_into_a_tie_across_the_cutoff_is_a_change():
    hashes, scores = dict.fromkeys("abcdefg", "1"), [*TAIL, 0.1234567]
    deeper = side("abcdegf", [*scores, 0.1234567]).run["q0"]

    def last(edits):
        now, earlier = side("abcdeg", scores, hashes | edits), side("abcdef", hashes=hashes)
        return settle(now, earlier, same_pipeline=True, ask=lambda *_: deeper).run["q0"].hits[-1]

    assert (last({}).doc, last({"f": "2"}).doc) == ("f", "g")
