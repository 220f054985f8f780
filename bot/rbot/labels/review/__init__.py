"""`rbot labels review`: what only a person can decide. Each answer is saved as it is given."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from rbot.labels.review.answers import Bulk, proposal_steps, take_proposals
from rbot.labels.review.decayed import DecayedLabels, Step
from rbot.labels.review.dialog import Dialog, StoppedError
from rbot.labels.review.hits import Judging, counterparts
from rbot.labels.survey import files_of, with_base
from rbot.project.measurement import measure
from rbot.project.versions import Project
from rbot.review.reviews import ReviewOptions, open_review
from rbot_analyzers.scoring.faults import ANY_BUT_ALL
from rbot_analyzers.scoring.sides import Side
from rbot_analyzers.wording import count
from rbot_retrieval.formats.records import as_grade
from rbot_retrieval.formats.suite import read_queries
from rbot_retrieval.model.suite import Suite


@dataclass(frozen=True)
class Agenda:
    """What to review. With a file of queries or of suggestions, only that."""

    base: str | None = None
    hits: Literal["new", "all", "none"] = "new"
    depth: int = 3
    queries: Path | None = None
    suggestions: Path | None = None
    take: Bulk | None = None


def review_labels(project: Project, agenda: Agenda) -> str:
    """Ask until all is answered or the person stops, and say what came of it."""
    dialog = Dialog(files_of(project))
    if agenda.take is not None:
        return take_proposals(dialog.files, project.corpus, agenda.take, _relevant(project))
    with _steps(project, agenda, dialog) as steps, suppress(StoppedError, KeyboardInterrupt):
        for number, step in enumerate(steps, 1):
            step((number, len(steps)))
    if not steps:
        return "There is nothing to review."
    summary = f"Saved {count(dialog.saved, 'answer')}."
    if left := len(steps) - dialog.saved:
        summary += f" {count(left, 'question')} left: run it again to go on."
    if dialog.rewrites:
        summary += " Narrowing or deleting a label changes the test, which takes `rbot accept`."
    return summary


@contextmanager
def _steps(project: Project, agenda: Agenda, dialog: Dialog) -> Iterator[list[Step]]:
    judging = Judging(dialog, project.config.min_grade)
    steps: list[Step] = []
    if agenda.queries is not None:
        given = counterparts(read_queries(agenda.queries, str(agenda.queries)), project.suite)
        suite = Suite({query.id: query for query in given}.values())
        steps += judging.all_hits(_checked(project, measure(project, suite)), agenda.depth)
    if agenda.suggestions is not None:
        suggested = read_queries(agenda.suggestions, str(agenda.suggestions))
        steps += judging.suggestions(suggested, project.suite)
    if agenda.queries or agenda.suggestions:
        yield steps
        return
    if agenda.hits == "all":
        steps = judging.all_hits(_checked(project, measure(project)), agenda.depth)
    elif agenda.hits == "new":
        with open_review(project, ReviewOptions(agenda.base)) as review:
            _checked(project, review.comparison.head)
            steps = judging.new_hits(review.comparison, agenda.depth)
    if project.corpus is None:
        yield steps
        return
    steps += proposal_steps(dialog, project.suite, project.corpus, _relevant(project))
    with with_base(project, agenda.base) as (anchors, _):
        yield DecayedLabels(dialog, anchors).steps(project.suite, project.config.min_grade) + steps


def _relevant(project: Project) -> float:
    return as_grade(project.config.min_grade)


def _checked(project: Project, side: Side) -> Side:
    project.warnings.add(*side.faults.require(ANY_BUT_ALL))
    if empty := sum(not side.run[query.id].hits for query in side.suite) - len(side.faults.errors):
        project.warnings.add(f"The pipeline returns no hits to judge for {count(empty, 'query')}.")
    return side
