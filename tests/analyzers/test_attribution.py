"""Shares, interactions and reverts, on games whose answers are known."""

from itertools import combinations
from math import factorial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rbot_analyzers.attribution.game import BrokenMixError
from rbot_analyzers.attribution.search import shrink, smallest
from rbot_analyzers.attribution.shares import ChangeEffect, share_out
from rbot_analyzers.report.attribution import AxisShare
from rbot_retrieval.system.errors import OutOfTimeError

QUERIES = 12


def play(names, losses, *, held=(), broken=lambda mix: False, replays=None, **options):
    """`losses` gives each query's change whenever all of some axes are applied."""
    asked = []

    def value(mix):
        applied = [np.array(each, float) for axes, each in losses.items() if set(axes) <= mix]
        return sum(applied, np.zeros(QUERIES))

    def replay(mix):
        if replays is not None and len(asked) >= replays:
            raise OutOfTimeError
        asked.append(mix)
        if broken(mix):
            raise BrokenMixError("ImportError")
        return value(mix)

    effect = ChangeEffect("recall@10", tuple(f"q{n:02}" for n in range(QUERIES)), value(set(names)))
    axes = [
        AxisShare(axis=name, delta=None, tier="not_replayable" if name in held else "exact")
        for name in names
    ]
    section = share_out(effect, axes, replay, **options)
    assert len(set(asked)) == len(asked)
    assert all(set(held) <= mix for mix in asked)
    return section, {share.axis: share for share in section.axes}, asked


def loses(*queries, by=1.0):
    return [-by * (number in queries) for number in range(QUERIES)]


def by_the_formula(names, losses, axis):
    def value(mix):
        return sum(np.mean(each) for axes, each in losses.items() if set(axes) <= set(mix))

    others, count = [name for name in names if name != axis], len(names)
    return sum(
        (value([*mix, axis]) - value(mix)) * factorial(size) * factorial(count - size - 1)
        for size in range(count)
        for mix in combinations(others, size)
    ) / factorial(count)


@st.composite
def games(draw, most):
    names = "abcdefghi"[: draw(st.integers(1, most))]
    some = st.frozensets(st.sampled_from(names), min_size=1, max_size=3)
    changes = st.lists(st.sampled_from([-1, -0.5, 0, 0, 0.25]), min_size=QUERIES, max_size=QUERIES)
    return names, draw(st.dictionaries(some, changes, max_size=5))


@given(games(9), st.data())
def test_shares_and_the_unexplained_rest_sum_to_the_total(game, data):
    names, losses = game
    held = data.draw(st.sets(st.sampled_from(names), max_size=2))
    user, needed = data.draw(st.sampled_from(names + "z")), data.draw(st.sampled_from(names))
    replays = data.draw(st.none() | st.integers(0, 40))
    section, shares, _ = play(
        names,
        losses,
        held=held,
        broken=lambda mix: user in mix and needed not in mix,
        replays=replays,
    )
    explained = sum(share.delta or 0 for share in section.axes)
    assert section.total == pytest.approx(sum(map(np.mean, losses.values())))
    assert explained + section.unexplained == pytest.approx(section.total, abs=1e-8)
    without = {name for name, share in shares.items() if share.tier == "not_replayable"}
    assert without == {name for name, share in shares.items() if share.delta is None}
    # What is unexplained is no leftover: it is what the axes without a number do by themselves.
    theirs = sum(np.mean(each) for axes, each in losses.items() if axes <= without)
    assert section.unexplained == pytest.approx(theirs, abs=1e-8)


@given(games(4))
def test_up_to_four_axes_get_shapleys_values(game):
    names, losses = game
    section, shares, asked = play(names, losses)
    assert (section.method, len(asked)) == ("exact", 2 ** len(names))
    for name, share in shares.items():
        assert share.delta == pytest.approx(by_the_formula(names, losses, name), abs=1e-8)
        assert share.ci[0] - 1e-9 <= share.delta <= share.ci[1] + 1e-9


def test_one_fault_among_a_hundred_edits_takes_few_replays():
    names = [f"file{number}" for number in range(100)]
    section, shares, asked = play(names, {("file61",): loses(0, 1, 2)})
    assert (section.axes[0].axis, section.axes[0].delta) == ("file61", -0.25)
    assert sum(share.no_effect for share in shares.values()) == 99
    assert section.method == "exact"
    assert "99 parts" in section.notes[0]
    assert len(asked) < 30


def test_screening_keeps_axes_that_harm_only_together():
    section, shares, _ = play("abcdefgh", {"bg": loses(*range(6))})
    assert (shares["b"].delta, shares["g"].delta) == (-0.25, -0.25)
    (interaction,) = section.interactions
    assert (interaction.axes, interaction.delta) == (("b", "g"), -0.5)
    assert interaction.only_together
    assert {(cause.status, cause.axes) for cause in section.queries} == {
        ("combination", ("b", "g"))
    }


def test_many_axes_with_effects_are_sampled_and_say_so():
    losses = {name: loses(at, by=0.1) for at, name in enumerate("abcdefg")}
    losses |= {"c": loses(2, 7, 8, 9), "abd": loses(10)}
    section, shares, asked = play("abcdefg", losses)
    assert section.method == "sampled"
    assert "estimates" in section.notes[0]
    assert section.axes[0].axis == "c"
    assert len(asked) < 2**7
    for name, share in shares.items():
        assert share.ci[0] <= by_the_formula("abcdefg", losses, name) <= share.ci[1]
    assert section == play("abcdefg", losses)[0]
    causes = {cause.id: (cause.status, set(cause.axes)) for cause in section.queries}
    assert causes["q07"] == ("confirmed", {"c"})
    assert causes["q10"] == ("combination", set("abd"))


def test_a_hurry_ends_sampling_after_one_pair_of_orders():
    losses = {name: loses(at) for at, name in enumerate("abcdef")}
    section, shares, _ = play("abcdef", losses, unhurried=lambda: False)
    assert (section.method, section.orders) == ("sampled", 2)
    assert shares["a"].delta == pytest.approx(-1 / QUERIES)
    assert shares["a"].ci is None


def test_time_that_runs_out_before_one_order_leaves_no_number():
    section, shares, _ = play("abc", {"a": loses(0)}, replays=2)
    assert {share.tier for share in shares.values()} == {"not_replayable"}
    assert "attribution.budget" in shares["a"].reason
    assert section.unexplained == section.total
    assert [cause.status for cause in section.queries] == ["unexplained"]


def test_each_worsened_query_is_told_what_reproduces_it():
    losses = {"a": loses(0, 1), "b": loses(1), "ab": [0, 1, -1] + [0] * 9, "c": loses(3)}
    section, _, _ = play("abc", losses, held="c")
    assert [(cause.id, cause.status, cause.axes) for cause in section.queries] == [
        ("q00", "confirmed", ("a",)),
        ("q01", "ambiguous", ("a", "b")),
        ("q02", "combination", ("a", "b")),
        ("q03", "unexplained", ()),
    ]


def test_effects_that_merely_add_up_are_no_interaction():
    assert play("ab", {"a": loses(0, 1), "b": loses(2, 3)})[0].interactions == ()


def test_two_axes_that_do_the_same_harm_interact_without_needing_each_other():
    same = loses(*range(6))
    section, _, _ = play("ab", {"a": same, "b": same, "ab": [-each for each in same]})
    assert [(each.delta, each.only_together) for each in section.interactions] == [(0.5, False)]


def test_an_axis_that_others_cannot_run_without_is_held_and_gets_no_number():
    _, shares, _ = play("abc", {"a": loses(0)}, broken=lambda mix: "a" in mix and "c" not in mix)
    assert (shares["c"].delta, shares["c"].tier) == (None, "not_replayable")
    assert shares["c"].detail == "ImportError"
    assert shares["a"].delta == pytest.approx(-1 / QUERIES)


@given(st.sets(st.integers(0, 11), min_size=1, max_size=4), st.integers(0, 12))
def test_the_smallest_revert_holds_just_what_is_needed(needed, suspects):
    parts = list(range(12))
    found = smallest(parts[:suspects], parts[suspects:], lambda some: needed <= set(some))
    assert set(found) == needed


def test_no_revert_is_offered_when_even_all_of_them_fail():
    assert smallest("ab", "cd", lambda some: False) is None


def test_a_search_cut_short_gives_the_last_revert_that_passed():
    passed = []

    def suffices(some):
        if passed:
            raise OutOfTimeError
        passed.append(some)
        return True

    assert shrink(range(8), suffices) == passed[0] == [0, 1, 2, 3]
