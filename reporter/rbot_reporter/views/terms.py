"""Measures and fates in plain words, for a reader who has not heard of nDCG."""

from __future__ import annotations

from collections.abc import Mapping

from rbot_analyzers.report.attribution import Tier
from rbot_analyzers.report.labels import LabelStatus
from rbot_analyzers.report.queries import AnswerChange, Fate

FATES: Mapping[Fate, str] = {
    "failed": "failed with an error",
    "lost": "lost its answer",
    "removed": "answer removed",
    "lower": "ranked lower",
    "gained": "gained its answer",
    "higher": "ranked higher",
}
"""What to call each fate of one question, the worst first."""

STATUSES: Mapping[LabelStatus, str] = {
    "valid": "unchanged",
    "re_anchorable": "moved",
    "merged": "merged",
    "split": "split",
    "followed": "edited",
    "orphaned": "removed",
}
"""What became of an expected answer's text."""

TIERS: Mapping[Tier, str] = {
    "exact": "by a rerun",
    "observed_ablation": "from recorded hits",
    "not_replayable": "could not be",
}
"""How an effect was measured."""

_TALLIED: Mapping[Fate, str] = {
    "failed": "failed with an error",
    "lost": "lost an answer",
    "removed": "had an answer removed",
    "lower": "ranked the answer lower",
    "gained": "gained an answer",
    "higher": "ranked the answer higher",
}
_MEANINGS = {
    "recall": "share of answers found in the top {k}",
    "hit_rate": "share of questions answered in the top {k}",
    "precision": "share of the top {k} that is an answer",
    "ndcg": "how high answers rank in the top {k}",
    "ndcg_exp": "how high the best answers rank in the top {k}",
    "mrr": "how high the first answer ranks in the top {k}",
    "map": "how high all answers rank in the top {k}",
    "judged": "share of the top {k} that has a label",
}


def meaning(metric: str) -> str:
    """Such as "share of answers found in the top 10". Empty for a measure of the user's own.

    Higher is better for all but `context`.
    """
    if metric == "context":
        return "characters returned for a question"
    family, _, cutoff = metric.partition("@")
    if family == "recall" and cutoff.endswith("c") and cutoff[:-1].isdecimal():
        return f"share of answers within the first {int(cutoff[:-1]):,} characters"
    return _MEANINGS.get(family, "").format(k=cutoff) if cutoff.isdecimal() else ""


def explained(*metrics: str) -> str:
    """A note for a table that names these scores. Empty if none of them is known."""
    known = [f"{name}: {meaning(name)}" for name in dict.fromkeys(metrics) if meaning(name)]
    return f"{'; '.join(known)}. Higher is better." if known else ""


def ranks_text(answer: AnswerChange) -> str:
    """Such as "rank 1 → 4" or "rank 2 → not found". Empty where ranks say nothing."""
    before, after = answer.base_rank, answer.head_rank
    if answer.fate in ("failed", "removed") or not (before or after):
        return ""
    if before == after:
        return f"still rank {after}, but scores {answer.fate}"
    if before is None:
        return f"not found → rank {after}"
    return f"rank {before} → {after or 'not found'}"


def tally(fates: Mapping[Fate, int]) -> str:
    """Such as "25 lost an answer, 36 ranked the answer lower". Empty if no answer moved."""
    return ", ".join(f"{fates[fate]:,} {_TALLIED[fate]}" for fate in FATES if fates.get(fate))
