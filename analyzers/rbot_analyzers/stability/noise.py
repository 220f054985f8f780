"""How much a retriever differs from itself, and which failures that alone could explain."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from statistics import median

from rbot_analyzers.gates import retrieval_gates
from rbot_analyzers.gates.evidence import evidence_gates
from rbot_analyzers.gates.policy import Policy
from rbot_analyzers.report.gates import Gate
from rbot_analyzers.report.stability import Noise, SelfDifference
from rbot_analyzers.scoring.comparison import Comparison
from rbot_analyzers.scoring.metrics import Metric
from rbot_analyzers.scoring.sides import Side
from rbot_analyzers.statistics import NEGLIGIBLE

_MAX_LISTED = 200
# The largest of a few draws is often passed by the next one.
_MARGIN = 1.25
_HIGH = 5 / 6


class Repeats:
    """Several runs of the head and, where it could be rerun, of the base.

    Where the change leaves the pipeline alone, `bases` may be `heads` itself: its noise is the
    base's, though its results need not be.
    """

    def __init__(
        self, actual: Comparison, policy: Policy, heads: Sequence[Side], bases: Sequence[Side]
    ) -> None:
        self._actual, self._policy = actual, policy
        self._heads, self._bases = heads, bases
        self._reruns = () if bases is heads else bases

    def noise(self, metrics: Sequence[Metric]) -> Noise:
        return Noise(
            repeats=len(self._heads),
            head=_self_difference(self._among(self._heads), metrics),
            base=_self_difference(self._null, metrics) if self._bases else None,
            explains_change=self._explains_change(metrics),
        )

    def judged(self, gates: Sequence[Gate]) -> list[Gate]:
        """The gates on the two runs, in the light of the repeats.

        A failure turns inconclusive if the base fails as badly against itself. Noise that only the
        head has excuses nothing, since the change may have brought it.
        """
        broken = {
            gate.rule: gate
            for side in self._heads
            for gate in evidence_gates(Comparison(None, side), self._policy)
            if gate.verdict == "fail"
        }
        broken |= {gate.rule: gate for gate in gates if gate.rule in broken and not gate.acceptable}
        others = [self._missed(gate) for gate in gates if gate.rule not in broken]
        return [*broken.values(), *(_excused(g) if self._is_noise(g) else g for g in others)]

    def _is_noise(self, gate: Gate) -> bool:
        if gate.verdict != "fail" or not gate.acceptable or gate.size is None:
            return False
        alone = [each.get(gate.rule) for each in self._null_gates]
        again = [gate, *(each.get(gate.rule) for each in self._repeated_gates)]
        if not any(alone):
            return False
        lasting = set.intersection(*(set(each.ids if each else ()) for each in again))
        flaky = {i for each in alone if each for i in each.ids}
        return median(map(_size, again)) <= _allowed(list(map(_size, alone))) and lasting <= flaky

    def _missed(self, gate: Gate) -> Gate:
        """A gate that only the review's own run got past has failed."""
        again = [found for each in self._repeated_gates if (found := each.get(gate.rule))]
        failures = sorted((each for each in again if each.verdict == "fail"), key=_size)
        if gate.verdict == "fail" or len(failures) < len(self._heads):
            return gate
        usual = failures[len(failures) // 2]
        reason = f"Each of the {len(failures)} repeats failed, though the first run did not."
        update = {
            "reason": f"{usual.reason} {reason}",
            "title": "Retrieval got worse when repeated",
        }
        return gate if self._is_noise(usual) else usual.model_copy(update=update)

    def _explains_change(self, metrics: Sequence[Metric]) -> bool:
        if not self._actual.moved or not any(each.moved for each in self._null):
            return False
        changes = [self._actual, *self._repeated]
        usual = [
            median(sizes) for sizes in zip(*(_sizes(c, metrics) for c in changes), strict=True)
        ]
        most = map(_allowed, zip(*(_sizes(c, metrics) for c in self._null), strict=True))
        return all(a <= b + NEGLIGIBLE for a, b in zip(usual, most, strict=True))

    def _among(self, sides: Sequence[Side]) -> list[Comparison]:
        """Each run against the next, and the last against the first."""
        pairs = zip(sides, [*sides[1:], *sides[:1]], strict=True)
        return [Comparison(a, b) for a, b in pairs]

    @cached_property
    def _null(self) -> list[Comparison]:
        return self._among(self._bases)

    @cached_property
    def _repeated(self) -> list[Comparison]:
        real = self._actual
        bases = [*self._reruns] or [real.base for _ in self._bases if real.base is not None]
        return [
            Comparison(base, head, real.edits, real.carried)
            for base, head in zip(bases, self._heads, strict=False)
        ]

    @cached_property
    def _null_gates(self) -> list[dict[str, Gate]]:
        # The run that stands for the base may have been a lucky one.
        base = self._actual.base
        lucky = [Comparison(base, side) for side in self._reruns if base is not None]
        noisy = any(each.moved for each in self._null)
        return [self._tripped(each) for each in [*self._null, *lucky]] if noisy else []

    @cached_property
    def _repeated_gates(self) -> list[dict[str, Gate]]:
        return [self._tripped(each) for each in self._repeated]

    def _tripped(self, comparison: Comparison) -> dict[str, Gate]:
        gates = retrieval_gates(comparison, self._policy)
        return {gate.rule: gate for gate in gates if gate.verdict != "pass"}


def _size(gate: Gate | None) -> float:
    return 0.0 if gate is None else gate.size or 0.0


def _allowed(sizes: Sequence[float]) -> float:
    """What noise can excuse. The largest of many would excuse more with every repeat."""
    return _MARGIN * sorted(sizes)[int(_HIGH * len(sizes))]


def _sizes(comparison: Comparison, metrics: Sequence[Metric]) -> list[float]:
    """How far the lists moved, and how far each metric did."""
    paired = (comparison.paired(metric) for metric in metrics)
    distance = 1 - comparison.diff.movement.rbo if comparison.diff else 0.0
    return [distance, *(0.0 if each is None else abs(each.delta) for each in paired)]


def _self_difference(pairs: Sequence[Comparison], metrics: Sequence[Metric]) -> SelfDifference:
    unstable = sorted({q for pair in pairs for q, move in pair.movements.items() if move.changed})
    means = {
        str(metric): [scores.mean for pair in pairs if (scores := pair.head.scores(metric))]
        for metric in metrics
    }
    return SelfDifference(
        queries=len(pairs[0].head.suite),
        unstable=len(unstable),
        ids=tuple(unstable[:_MAX_LISTED]),
        rbo=sum(pair.diff.movement.rbo for pair in pairs if pair.diff) / len(pairs),
        metrics={name: (min(each), max(each)) for name, each in means.items() if each},
    )


def _excused(gate: Gate) -> Gate:
    return gate.model_copy(
        update={
            "verdict": "inconclusive",
            "reason": f"{gate.reason} The base differs as much from itself.",
            "title": "The retriever's own noise could explain this",
            "fix": "Make the retriever steadier: seed it, or raise its index's search effort.",
        }
    )
