"""Getting more from the sides of a review: a workload's results, and the base's chunks."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from rbot.project.versions import Project
from rbot.review.changes import why_not_rerun
from rbot.review.reviews import Review
from rbot_analyzers.exposure.sides import AuditSides, Workload
from rbot_analyzers.scoring.sides import Side
from rbot_retrieval.model.suite import Query
from rbot_retrieval.system.errors import RbotError

SAVED_RUN = "a saved run cannot answer new queries"


def answers_new_queries(project: Project) -> bool:
    return not project.spec.traits.saved


def sides_of(review: Review, workload: Sequence[Query]) -> tuple[AuditSides, list[str]]:
    """The sides to audit, with notes on what had to be left out."""
    results, notes = _run_workload(review, workload)
    return AuditSides(review.comparison, results, _with_usable_chunks(review)), notes


def _with_usable_chunks(review: Review) -> Side | None:
    """The base, without its chunks if its own chunker may not be rerun, or no longer runs."""
    base, side = review.base, review.comparison.base
    if base is None or side is None or side.chunks is None:
        return side
    if review.skipped:
        return replace(side, chunks=review.comparison.head.chunks)
    chunker = base.project.config.chunker
    if chunker is None or not chunker.traits.user_code:
        return side
    if chunker.traits.replayable and not base.dependencies.obstacle:
        with suppress(RbotError):
            side.chunks()
            return side
    return replace(side, chunks=None)


def _run_workload(review: Review, queries: Sequence[Query]) -> tuple[Workload | None, list[str]]:
    """The workload's results on both sides or, in a note, why it is left out."""
    if not queries:
        return None, []
    head, base = review.head, review.base
    if (obstacle := _obstacle(review)) is None:
        after = head.runner.run(queries)
        if review.comparison.base is None or base is None:
            return Workload(after), []
        try:
            before = after if review.skipped else base.project.runner.run(queries)
            return Workload(after, before), []
        except RbotError:
            obstacle = "the base does not run"
    return None, [f"The workload is left out: {obstacle}."]


def _obstacle(review: Review) -> str | None:
    base, side = review.base, review.comparison.base
    if not all(map(answers_new_queries, [review.head, *([base.project] if base else [])])):
        return SAVED_RUN
    if side is None or review.skipped:
        return None
    if base is None:
        return "outside git, the base cannot be run"
    if side.corpus is None and base.project.config.corpus:
        return "git does not hold the base's documents"
    obstacle = why_not_rerun(base)
    return obstacle and f"the base would have to be rerun, and {obstacle}"
