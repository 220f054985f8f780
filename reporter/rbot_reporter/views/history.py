"""The history in words: a decline of the default branch, a run, and what moved one question."""

from __future__ import annotations

from rbot_analyzers.advisor.decline import Decline
from rbot_analyzers.history.lineage import Move
from rbot_analyzers.history.runs import Summary
from rbot_analyzers.report.misses import CAUSES
from rbot_analyzers.report.queries import AnswerChange
from rbot_analyzers.wording import count, figure
from rbot_reporter.views.terms import FATES, meaning, ranks_text

_OTHER_QUESTIONS = "Questions that were added, dropped or had their answer removed are not counted."


def decline_headline(decline: Decline) -> str:
    steps = [entry for entry in decline.costly if entry.summary.base != entry.commit]
    span = "with no merge to blame"
    if steps:
        span = "in one merge" if len(steps) == 1 else f"over {len(steps):,} merges"
    if not decline.lost:
        return f"{decline.metric} has fallen {span}"
    whose = "has lost its" if len(decline.lost) == 1 else "have lost their"
    return f"{count(len(decline.lost), 'question')} {whose} answer {span}"


def decline_text(decline: Decline) -> str:
    """The two values are as each run's own report gives them."""
    metric, about = decline.metric, meaning(decline.metric)
    best, now = (
        figure(found.value if (found := entry.summary.metrics.get(metric)) else None)
        for entry in (decline.best, decline.latest)
    )
    name = f"{metric} ({about})" if about else metric
    sentences = [
        f"{name} was {best} on {decline.best.time:%Y-%m-%d}, and is {now} now.",
        "The fall is more than chance." if decline.is_real else "The fall could be chance.",
        "" if decline.same_queries else _OTHER_QUESTIONS,
    ]
    return " ".join(filter(None, sentences))


def run_text(summary: Summary) -> str:
    """What a run did to the questions or, where it did nothing to them, why it did not pass."""
    counts = summary.answers
    fates = (f"{title}: {counts[fate]:,}" for fate, title in FATES.items() if counts.get(fate))
    harmed = any(counts.get(fate) for fate in ("failed", "lost", "removed", "lower"))
    return " · ".join(filter(None, ["" if harmed else summary.headline, *fates]))


def move_text(move: Move) -> str:
    """Such as "lost its answer, rank 2 → not found; recall@10 1.00 → 0.00"."""
    parts = []
    if move.fate is not None:
        answer = AnswerChange(fate=move.fate, base_rank=move.base_rank, head_rank=move.head_rank)
        parts.append(", ".join(filter(None, [FATES[move.fate], ranks_text(answer)])))
    if move.metric is not None:
        parts.append(f"{move.metric} {figure(move.before, 2)} → {figure(move.after, 2)}")
    if move.cause is not None and move.fate in (None, "lost"):
        parts.append(CAUSES[move.cause].lower())
    return "; ".join(parts)
