"""Running queries beyond the suite's, on the sides of a review that can answer them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rbot.project import Project
from rbot_analyzers.exposure.sides import Workload
from rbot_retrieval.errors import RbotError
from rbot_retrieval.queries import Query

if TYPE_CHECKING:
    from rbot.check.review import Review

SAVED_RUN = "a saved run cannot answer new queries"


def answers_new_queries(project: Project) -> bool:
    return all(stage.type != "run" for stage in project.spec.stages.values())


def run_workload(review: Review, queries: Sequence[Query]) -> tuple[Workload | None, list[str]]:
    """The workload's results on both sides or, in a note, why it is left out."""
    if not queries:
        return None, []
    head, base = review.head, review.base
    if (obstacle := _obstacle(review)) is None:
        after = head.run(queries)
        if review.comparison.base is None or base is None:
            return Workload(after), []
        try:
            return Workload(after, after if review.skipped else base.project.run(queries)), []
        except RbotError:
            obstacle = "the base does not run"
    return None, [f"The workload is left out: {obstacle}."]


def _obstacle(review: Review) -> str | None:
    from rbot.check.changes import why_not_rerun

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
