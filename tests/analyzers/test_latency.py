import pytest

from rbot_analyzers.gates.rules import parse_rule
from rbot_analyzers.report.stability import Latency, LatencySection
from rbot_analyzers.stability.latency import latency_gates
from rbot_retrieval.system.errors import RbotError


@pytest.mark.parametrize(
    ("rule", "base", "heads", "verdict"),
    [
        ("+20%", 100, [119], "pass"),
        ("+20%", 100, [130, 140, 125], "fail"),
        ("+20%", 100, [130, 140, 100], "inconclusive"),
        ("+20%", 100, [900, 100, 100], "pass"),
        ("+20%", 0.2, [0.9, 0.9, 0.9], "pass"),
        ("+50ms", 100, [160, 160, 160], "fail"),
        ("0.25", None, [260, 260, 260], "fail"),
        ("250ms", 200, [260, 260, 260], "fail"),
        ("250ms", 400, [420, 420, 420], "pass"),
        ("250ms", 400, [500, 500, 500], "fail"),
    ],
)
def test_a_ceiling_fails_only_if_every_round_breaks_it(rule, base, heads, verdict):
    def timed(milliseconds):
        return milliseconds and Latency(p50=0, p95=milliseconds / 1000)

    rounds = [LatencySection(base=timed(base), head=timed(head)) for head in heads]
    (gate,) = latency_gates([parse_rule(f"latency-p95:max:{rule}")], rounds)
    assert gate.verdict == verdict


@pytest.mark.parametrize("amount", ["200", "20%"])
def test_a_time_whose_unit_is_unclear_is_refused(amount):
    with pytest.raises(RbotError, match="250ms"):
        parse_rule(f"latency-p50:max:{amount}")
