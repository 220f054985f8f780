import numpy as np
import pytest

from rbot_analyzers.statistics import (
    benjamini_hochberg,
    detectable_drop,
    drop_p_value,
    holm,
    interval,
    joint_drop_p_values,
)


def test_with_few_differing_queries_the_p_value_is_exact():
    assert drop_p_value(np.array([-1.0] * 5 + [0.0] * 95)) == 1 / 32
    assert drop_p_value(np.array([-1.0, -1.0, 0.5])) == 2 / 8
    assert drop_p_value(np.zeros(9)) == 1


@pytest.mark.slow
@pytest.mark.parametrize("size", [12, 60, 900])
def test_p_values_and_intervals_agree_with_scipy(size):
    from scipy import stats

    deltas = np.random.default_rng(size).normal(-0.3 / size**0.5, 0.2, size)
    expected = stats.permutation_test(
        (deltas,), np.mean, permutation_type="samples", alternative="less", random_state=1
    )
    assert drop_p_value(deltas) == pytest.approx(expected.pvalue, abs=0.015)
    theirs = stats.bootstrap((deltas,), np.mean, method="percentile", random_state=1)
    assert interval(deltas) == pytest.approx(
        tuple(theirs.confidence_interval), abs=0.04 / size**0.5
    )
    p_values = [0.04, 0.001, 0.03, 0.5]
    assert benjamini_hochberg(p_values) == pytest.approx(stats.false_discovery_control(p_values))


def test_the_order_of_the_queries_changes_nothing():
    deltas = np.random.default_rng(3).choice([-1, -0.5, 0, 0.25, 1], 200)
    assert drop_p_value(deltas) == drop_p_value(deltas[::-1])
    assert interval(deltas) == interval(deltas[::-1])


def test_joint_p_values_follow_from_counting_signs():
    together = np.full((5, 2), -1.0) * [1, 0.4]
    assert joint_drop_p_values(together) == [1 / 32, 1 / 32]
    apart = np.kron(np.eye(2), np.full((5, 1), -1.0))
    assert joint_drop_p_values(apart) == pytest.approx([1 - (31 / 32) ** 2] * 2)
    # Once the worst drop is set aside, the other is tested alone.
    assert joint_drop_p_values(apart[:8]) == pytest.approx([1 / 32, 1 / 8])
    assert joint_drop_p_values(np.zeros((3, 2))) == [1, 1]


@pytest.mark.parametrize("queries", [200, 2000])
def test_joint_p_values_of_independent_columns_follow_sidak(queries):
    deltas = np.random.default_rng(1).normal(0, 1, (queries, 3))
    deltas -= deltas.mean(axis=0) + np.array([2, 0, 0]) / queries**0.5
    alone = drop_p_value(deltas[:, 0])
    assert joint_drop_p_values(deltas)[0] == pytest.approx(1 - (1 - alone) ** 3, abs=0.015)


def test_holm_steps_down():
    assert holm([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])


def test_the_detectable_drop_is_found_about_four_times_in_five():
    rng = np.random.default_rng(5)
    drop = detectable_drop(np.full(600, 0.8), rng.normal(0, 0.3, 600))
    found = [drop_p_value(rng.normal(-drop, 0.3, 600)) <= 0.05 for _ in range(400)]
    assert 0.72 < np.mean(found) < 0.88
