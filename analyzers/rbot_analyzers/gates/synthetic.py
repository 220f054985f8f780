"""What a synthetic suite may not decide: whether another method of retrieval is worse.

Its queries are made from the documents' own words, so they favour a search by words.
"""

from __future__ import annotations

from collections.abc import Sequence
from statistics import fmean

import numpy as np

from rbot_analyzers.gates.policy import Policy
from rbot_analyzers.gates.rules import Rule
from rbot_analyzers.report.gates import Gate
from rbot_analyzers.scoring.comparison import Comparison
from rbot_analyzers.statistics import NEGLIGIBLE
from rbot_retrieval.model.suite import Label, Query

MAX_BIAS = 0.4
"""The largest share of their score that synthetic queries may lose to their own bias."""
_MIN_MOVED = 2 / 3
_MIN_CONTEXT = 0.4
"""Chunks of half the size are within it: quotes of one sentence overrate their harm."""


def is_synthetic(query: Query, label: Label) -> bool:
    """Whether a program made the label, and no person has since judged or pinned it."""
    author = (label.labeled_by or "").lower()
    if label.pin or author.startswith(("human", "person")):
        return False
    return _is_made(query) or author.startswith("synthetic")


def _is_made(query: Query) -> bool:
    return query.origin.get("synthetic") is True or query.origin.get("kind") == "forge"


def allowing_for_bias(gates: Sequence[Gate], comparison: Comparison, policy: Policy) -> list[Gate]:
    """The gates, with each failure that may be the suite's own bias made inconclusive."""
    tolerances = [r for r in policy.rules if r.metric and r.form == "tolerance" and not r.option]
    names = {"strata", *(rule.text for rule in tolerances)}
    failing = [gate for gate in gates if gate.verdict == "fail" and gate.rule in names]
    if not failing or not all(_is_within_bias(rule, comparison) for rule in tolerances):
        return list(gates)
    if not _is_another_method(comparison):
        return list(gates)
    doubt = {
        "verdict": "inconclusive",
        "title": "Synthetic queries cannot judge this change of method",
        "fix": "Add questions that your users ask to the suite, in a change of their own.",
    }
    why = "Only synthetic queries lost, and they favour a search by the documents' own words."
    return [
        gate.model_copy(update={**doubt, "reason": f"{gate.reason} {why}"})
        if gate in failing and (gate.rule != "strata" or _are_made(gate.ids, comparison))
        else gate
        for gate in gates
    ]


def is_biased(query: Query) -> bool:
    """A variation keeps the words of the team's own query, and so has no such bias."""
    is_own = "original" in query.origin
    return _is_made(query) and not is_own and all(is_synthetic(query, x) for x in query.labels)


def _are_made(strata: Sequence[str], comparison: Comparison) -> bool:
    queries = (pair.base.query for pair in comparison.pairs.values())
    return all(is_biased(query) for query in queries if query.stratum in strata)


def _is_within_bias(rule: Rule, comparison: Comparison) -> bool:
    """Whether the synthetic queries lost no more than bias explains, and the others held."""
    paired = rule.metric and comparison.paired(rule.metric)
    if not paired:
        return False
    biased = np.array([is_biased(comparison.pairs[query].base.query) for query in paired.ids])
    if not biased.any():
        return False
    if not biased.all():
        real = paired.select(~biased)
        if -real.delta > rule.allowance(real.base.mean) + NEGLIGIBLE:
            return False
    made = paired.select(biased)
    return -made.delta <= MAX_BIAS * made.base.mean


def _is_another_method(comparison: Comparison) -> bool:
    """Whether the same documents are ranked in another way, and enough text comes back.

    The runs tell this, so that it holds for any app. A lost document, a wrong filter, a cut list
    and empty results leave most lists alone or return less, and a shuffle brings in no new hit.
    """
    base, head, (before, after) = comparison.base, comparison.head, comparison.context
    if base is None or base.corpus_print is None or base.corpus_print != head.corpus_print:
        return False
    if before is None or after is None or after.mean < _MIN_CONTEXT * before.mean:
        return False
    pairs, movements = comparison.pairs.values(), comparison.movements.values()
    if any(pair.base.result.hits and not pair.head.result.hits for pair in pairs):
        return False
    return fmean(bool(movement.added) for movement in movements) >= _MIN_MOVED
