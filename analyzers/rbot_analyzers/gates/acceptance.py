"""Which failures an acceptance covers."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from math import ceil

from rbot_analyzers.report.gates import Acceptance, AcceptedFailure, Gate
from rbot_analyzers.statistics import NEGLIGIBLE
from rbot_analyzers.wording import code

_DIGITS = 4


def to_accept(gates: Iterable[Gate]) -> tuple[AcceptedFailure, ...]:
    """What an acceptance of these gates has to record."""
    return tuple(
        AcceptedFailure(
            rule=gate.rule,
            size=None if gate.size is None else ceil(gate.size * 10**_DIGITS - 1e-6) / 10**_DIGITS,
            ids=gate.ids,
        )
        for gate in gates
        if gate.verdict != "pass" and gate.acceptable
    )


def apply_acceptances(gates: Iterable[Gate], acceptances: Sequence[Acceptance]) -> list[Gate]:
    return [_judged(gate, acceptances) for gate in gates]


def _judged(gate: Gate, acceptances: Sequence[Acceptance]) -> Gate:
    if gate.verdict == "pass" or not gate.acceptable:
        return gate
    naming = [(a.file, f) for a in acceptances for f in a.failures if f.rule == gate.rule]
    for file, failure in naming:
        within = gate.size is None or gate.size <= (failure.size or 0) + NEGLIGIBLE
        if within and set(gate.ids) <= set(failure.ids):
            return gate.model_copy(update={"verdict": "pass", "accepted_by": file, "fix": None})
    if not naming:
        return gate
    reason = f"{gate.reason} That is more than {code(naming[-1][0])} accepts."
    return gate.model_copy(update={"reason": reason})
