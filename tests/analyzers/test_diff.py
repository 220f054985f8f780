import pytest

from rbot_analyzers.scoring.comparison import Comparison
from rbot_retrieval.model.runs import Hit
from support.sides import side


def movement(old, new, texts=None, depths=(10, 10)):
    sides = (side({"q": []}, {"q": h}, texts, k) for h, k in zip((old, new), depths, strict=True))
    return Comparison(*sides).movements["q"]


def test_a_swap_and_a_replacement_worked_by_hand():
    moved = movement("abc", "bad", depths=(3, 3))
    assert (moved.added, moved.removed, moved.moved, moved.rescored) == (1, 1, 2, None)
    assert (moved.churn, moved.jaccard) == (2 / (2 * 2), 2 / 4)
    # The lists share 0, 2 and 2 hits at depths 1, 2 and 3.
    assert moved.rbo == pytest.approx(0.1 * (0.9 * 1 + 0.81 * 2 / 3) + 0.729 * 2 / 3)


def test_nine_of_ten_replaced_is_a_large_change_although_rank_churn_is_0():
    moved = movement("abcdefghij", "aklmnopqrs")
    assert moved.churn == 0
    assert (moved.jaccard, moved.text_kept) == pytest.approx((1 / 19, 0.1))


def test_lists_are_compared_at_the_smaller_k():
    assert not movement("abcde", "abc", depths=(5, 3)).changed


def test_across_a_rechunk_the_text_that_stayed_is_measured():
    texts = {"d": "".join(f"{n:03} " for n in range(100))}
    moved = movement([("d", 0, 200)], [("d", 0, 100), ("d", 80, 150), ("d", 300, 400)], texts)
    assert (moved.jaccard, moved.text_kept) == (0, 0.75)


def test_a_hit_is_its_document_and_text_and_a_new_score_is_no_move():
    old, new = ([Hit("d", id=name, text="Ferns.", score=s)] for name, s in (("a", 1.0), ("b", 2.0)))
    moved = movement(old, new)
    assert (moved.changed, moved.rescored) == (False, 1)
