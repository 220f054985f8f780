"""Trends in simulated histories."""

import pytest

from rbot_analyzers.advisor.runs import compare_runs
from rbot_analyzers.advisor.trends import trends_of
from rbot_retrieval.system.errors import RbotError
from support.histories import NOISES, commit, simulated

TEN_SMALL_LOSSES = dict.fromkeys(range(18, 28), 0.01)


def shifts(observed, key="recall@10", **options):
    return [shift for shift in trends_of(observed, **options).shifts if shift.trend == key]


def edited(run, **changes):
    return run._replace(summary=run.summary.model_copy(update=changes))


def with_queries(run, **changes):
    return edited(run, queries=run.summary.queries.model_copy(update=changes))


def test_every_kind_of_series_is_watched():
    found = trends_of(simulated(0, runs=7))
    groups = {"metric", "stratum", "forge", "context", "exposure", "labels", "latency"}
    assert {trend.group for trend in found.trends} == groups and found.shifts == ()


@pytest.mark.parametrize("noise", [None, "flaky", "wandering"])
@pytest.mark.parametrize("at", [1, 17, 29])
def test_a_planted_step_is_found_at_its_commit(noise, at):
    (step,) = shifts(simulated(1, noise, losses={at: 0.12}))
    assert (step.kind, step.end, step.standing) == ("step", at, True)
    assert f"at `{commit(at)[:7]}` (Change {at})" in step.summary


@pytest.mark.parametrize("noise", [None, "flaky", "wandering"])
def test_ten_merges_that_each_lose_half_the_tolerance_are_an_erosion(noise):
    (erosion,) = shifts(simulated(2, noise, losses=TEN_SMALL_LOSSES))
    assert (erosion.kind, erosion.standing) == ("erosion", True)
    assert erosion.after - erosion.before == pytest.approx(-0.1, abs=0.04)


def test_without_noise_an_erosion_is_exactly_its_merges_and_its_queries():
    (erosion,) = shifts(simulated(2, losses=TEN_SMALL_LOSSES))
    assert (erosion.start, erosion.end, len(erosion.queries)) == (17, 27, 30)
    assert "over 10 commits" in erosion.summary


@pytest.mark.parametrize("runs", range(3, 10))
def test_a_large_step_is_found_in_a_short_history_of_small_changes(runs):
    (step,) = shifts(simulated(3, "wandering", runs=runs, losses={runs - 1: 0.16}))
    assert (step.kind, step.end) == ("step", runs - 1)


def test_two_large_steps_do_not_pass_for_noise_where_a_run_repeats_exactly():
    found = shifts(simulated(3, runs=5, losses={1: 0.15, 3: 0.15}))
    assert [(each.kind, each.end) for each in found] == [("step", 3), ("step", 1)]


def test_two_steps_are_not_one_erosion():
    found = shifts(simulated(3, losses={8: 0.1, 20: 0.1}))
    assert [(each.kind, each.end) for each in found] == [("step", 20), ("step", 8)]


def test_one_large_gain_does_not_hide_an_erosion_around_it():
    found = shifts(simulated(3, losses=dict.fromkeys(range(10, 26), 0.01) | {18: -0.15}))
    assert {(each.kind, each.worse) for each in found} == {("erosion", True), ("step", False)}


def test_a_reverted_step_no_longer_stands_nor_does_a_muted_one():
    found = shifts(simulated(3, losses={8: 0.1, 12: -0.1}))
    assert [(each.worse, each.standing) for each in found] == [(False, False), (True, False)]
    (muted,) = shifts(simulated(3, losses={8: 0.1}), muted=[f"step:{commit(8)[:7]}"])
    assert muted.worse and not muted.standing


def test_hard_queries_that_join_the_suite_are_no_decline():
    def grown(run):
        old, more = run.summary.queries, range(100)
        run = edited(run, size=400, exposure={"coverage": 0.8, "gini": 0.4})
        return with_queries(
            run,
            ids=(*old.ids, *(f"new{n}" for n in more)),
            fingerprints=old.fingerprints + ("new",) * 100,
            strata=old.strata + (None,) * 100,
            metrics={name: column + (0.0,) * 100 for name, column in old.metrics.items()},
        )

    observed = simulated(4, runs=12)
    found = trends_of([*observed[:6], *map(grown, observed[6:])])
    assert found.shifts == () and len(set(found.trends[0].values)) == 1


def test_relabelled_queries_do_not_count_as_moved():
    observed = simulated(4, runs=12, losses={6: 0.2})
    relabelled = [with_queries(run, fingerprints=("other",) * 300) for run in observed[6:]]
    assert trends_of([*observed[:6], *relabelled]).shifts == ()


def test_a_run_in_which_queries_failed_is_left_out():
    observed = simulated(5, runs=8, losses={7: 0.5})
    found = trends_of([*observed[:7], edited(observed[7], errors=150)])
    assert found.shifts == () and "1 run" in found.notes[0]


def test_a_step_between_two_runs_of_one_commit_is_not_blamed_on_it():
    observed = simulated(5, runs=8, losses={7: 0.2})
    again = observed[7]._replace(ref=observed[6].ref.model_copy(update={"scheduled": True}))
    (step,) = shifts([*observed[:7], again])
    assert "with no new commit" in step.summary


def test_latency_must_stay_slow_to_count():
    (step,) = shifts(simulated(6, slowdown=20), "latency-p50")
    assert (step.end, step.standing) == (20, True) and "50 ms to 150 ms" in step.summary
    assert shifts(simulated(6, slowdown=29), "latency-p50") == []


@pytest.mark.parametrize(
    ("key", "change"),
    [("context", {"context": 9000}), ("gini", {"exposure": {"coverage": 0.6, "gini": 0.65}})],
)
def test_a_step_in_a_figure_of_the_whole_suite(key, change):
    observed = simulated(7, runs=12)
    (step,) = trends_of([*observed[:9], *(edited(run, **change) for run in observed[9:])]).shifts
    assert (step.trend, step.kind, step.end, step.standing) == (key, "step", 9, True)


@pytest.mark.slow
@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize(("runs", "trials"), [(5, 200), (12, 100), (30, 60)])
def test_at_most_one_flat_noisy_history_in_twenty_raises_anything(noise, runs, trials):
    histories = (simulated(seed, noise, runs=runs) for seed in range(trials))
    assert sum(bool(trends_of(history).shifts) for history in histories) <= 0.05 * trials


def test_any_two_runs_compare_on_the_queries_that_they_share():
    first, _, last = simulated(8, runs=3, losses={1: 0.05, 2: 0.05})
    found = compare_runs(first, last)
    assert found.metrics["recall@10"].delta == pytest.approx(-0.1)
    assert (found.shared, len(found.moved), len(found.strata)) == (300, 30, 5)
    partly = with_queries(last, fingerprints=("same",) * 200 + ("other",) * 100)
    found = compare_runs(first, partly)
    assert (found.shared, found.only_before, found.only_after) == (200, 100, 100)
    with pytest.raises(RbotError, match="share no labelled query"):
        compare_runs(first, with_queries(last, fingerprints=("other",) * 300))
