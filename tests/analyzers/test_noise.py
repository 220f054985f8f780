import pytest

from rbot.config.file import parse_config
from rbot_analyzers.gates import retrieval_gates
from rbot_analyzers.gates.policy import Policy
from rbot_analyzers.scoring.comparison import Comparison
from rbot_analyzers.stability.noise import Repeats
from rbot_retrieval.model.suite import Label
from support.sides import side

RULE = "recall@1:-0.02:exact"
CONFIG = parse_config(f'queries = "q"\n[gates]\nrules = ["{RULE}"]', "rbot.toml").config
POLICY = Policy.of(CONFIG.gates, 1, 1)
LABELS = {f"q{n:02}": [Label(doc="a")] for n in range(20)}


def run(found):
    return side(LABELS, {query: ["ab"[n >= found]] for n, query in enumerate(LABELS)}, k=1)


def verdict(bases, heads):
    """Each side is how many queries each of its runs answers, with the review's own first."""
    (base, *bases), (head, *heads) = map(run, bases), map(run, heads)
    actual = Comparison(base, head)
    gates = Repeats(actual, POLICY, heads, bases).judged(retrieval_gates(actual, POLICY))
    return next(gate.verdict for gate in gates if gate.rule == RULE)


@pytest.mark.parametrize(
    ("bases", "heads", "expected"),
    [
        ([18, 15, 18, 16], [15, 18, 15, 17], "inconclusive"),
        ([18, 18, 17, 18, 12, 18, 17, 18], [13, 12, 13, 13, 12, 13, 13, 12], "fail"),
        ([18, 18, 17, 18], [18, 10, 11, 10], "fail"),
        ([18, 18, 15, 18], [18, 16, 14, 17], "pass"),
    ],
    ids=["noise", "one bad run of the base", "a lucky first run", "unlucky repeats"],
)
def test_repeats_excuse_only_what_the_base_usually_does_to_itself(bases, heads, expected):
    assert verdict(bases, heads) == expected
