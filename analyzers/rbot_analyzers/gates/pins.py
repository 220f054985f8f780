"""Pinned labels: answers that must keep their place, whatever the means do."""

from __future__ import annotations

from rbot_analyzers.gates.policy import Policy
from rbot_analyzers.report.base import Location, Verdict, worst
from rbot_analyzers.report.gates import Gate
from rbot_analyzers.scoring.comparison import Comparison
from rbot_analyzers.scoring.scores import positions
from rbot_analyzers.wording import code, count
from rbot_retrieval.model.touches import Evidence, Found

_MAX_LISTED = 3


def pin_gates(comparison: Comparison, policy: Policy) -> list[Gate]:
    allowed = policy.settings.max_pin_drop
    pins = [
        (query, label, old, new, _verdict(old, new, allowed))
        for query, (base, head) in comparison.pairs.items()
        for label, old, new in zip(base.labels, base.evidence, head.evidence, strict=True)
        if label.pin and label.grade >= policy.min_grade and old.found
    ]
    broken = [pin for pin in pins if pin[-1] != "pass"]
    if not broken:
        reason = f"{count(len(pins), 'pinned label')} held."
        return [Gate(rule="pins", verdict="pass", reason=reason)] if pins else []
    verdict = worst(pin[-1] for pin in broken)
    changes = [f"{code(query)} {_rank_change(old, new)}" for query, _, old, new, _ in broken]
    more = f", and {len(changes) - _MAX_LISTED} more" if len(changes) > _MAX_LISTED else ""
    places = (Location.of(label.source, "base") for _, label, *_ in broken)
    return [
        Gate(
            rule="pins",
            verdict=verdict,
            reason=f"A pinned answer may fall by {count(allowed, 'rank')} at most, but "
            f"{'; '.join(changes[:_MAX_LISTED])}{more}.",
            title=f"{count(len(broken), 'pinned answer')} "
            f"{'fell or got lost' if verdict == 'fail' else 'may have fallen'}",
            fix=f"See why with {code(f'rbot explain {broken[0][0]}')}.",
            size=sum(_fall(old.found, new.found, policy.k) for _, _, old, new, _ in broken),
            ids=tuple(f"{query}:{label.key}" for query, label, *_ in broken),
            locations=tuple(place for place in places if place),
        )
    ]


def _verdict(old: Evidence, new: Evidence, allowed: int) -> Verdict:
    """For a split label, the pin fails only if it fails wherever the answer may be."""
    if old.split or new.split:
        outcomes = [(old.found_at(at), new.found_at(at)) for at in positions(old, new)]
    else:
        outcomes = [(old.found, new.found)]
    fallen = [a is not None and (b is None or b.rank - a.rank > allowed) for a, b in outcomes]
    return "fail" if all(fallen) else "inconclusive" if any(fallen) else "pass"


def _fall(old: Found | None, new: Found | None, k: int) -> int:
    return 0 if old is None else max(0, (k + 1 if new is None else new.rank) - old.rank)


def _rank_change(old: Evidence, new: Evidence) -> str:
    was = f"rank {old.found.rank}" if old.found else "nowhere"
    if new.found is None:
        return f"lost its answer from {was}"
    if new.split:
        return f"has only part of its answer from {was}"
    return f"fell from {was} to {new.found.rank}"
