"""Running mixes within a budget, and holding each against the base."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from rbot.attribution.axes import Change
from rbot.attribution.mixes import Mixer, Undo
from rbot.project.measurement import Budget, anchors_of, measure, settled
from rbot.project.versions import Project
from rbot.review.baseline import carried
from rbot.review.reviews import Review
from rbot_analyzers.attribution.game import BrokenMixError
from rbot_analyzers.report.attribution import CORPUS
from rbot_analyzers.scoring.comparison import Comparison
from rbot_analyzers.scoring.suite_edits import suite_edits
from rbot_analyzers.wording import clip
from rbot_retrieval.model.runs import Result
from rbot_retrieval.system.errors import RbotError

_MAX_ERROR = 600
_UNHURRIED = 0.6
"""The part of the budget that refining shares may use. The rest is kept for the revert."""


class Replays:
    """No mix runs twice."""

    def __init__(self, review: Review, change: Change, cache: Path, budget: float) -> None:
        self._review, self._old = review, change.base.project
        self._budget = Budget(budget)
        workspace = replace(review.head.workspace, cache=cache, progress=self._progress)
        baseline = review.baseline
        repeats = baseline is not None and baseline.ran and baseline.source == "lock"
        self.mixer = Mixer(change, review.comparison, workspace, repeats=repeats)
        self._pipeline_axes = change.axes.keys() - {CORPUS}
        self._outcomes: dict[Undo, Comparison | str] = {}

    def __len__(self) -> int:
        return len(self._outcomes)

    def unhurried(self) -> bool:
        return time.monotonic() - self._budget.started < _UNHURRIED * self._budget.seconds

    def compare(self, undo: Undo) -> Comparison:
        """The mix against the base. Raises `BrokenMixError` or `OutOfTimeError`."""
        if undo not in self._outcomes:
            try:
                with self.open(undo) as project:
                    self._outcomes[undo] = self._run(project, undo)
            except BrokenMixError as error:
                self._outcomes[undo] = error.detail
        if isinstance(outcome := self._outcomes[undo], str):
            raise BrokenMixError(outcome)
        return outcome

    @contextmanager
    def open(self, undo: Undo) -> Iterator[Project]:
        """The mix, ready for queries. Raises as `compare` does."""
        try:
            with self.mixer.open(undo, self._budget.left()) as project:
                yield project
        except RbotError as error:
            self._budget.left()
            raise BrokenMixError(clip(error.problem, _MAX_ERROR)) from None

    def _run(self, project: Project, undo: Undo) -> Comparison:
        real, suite = self._review.comparison, self._old.suite
        anchors = anchors_of(project, real.head.anchors.earlier)
        # Near ties are put in order as in the check, or rounding would fail the controls.
        like = real.head if undo == Undo() or real.base is None else real.base
        same = like is real.head or self._pipeline_axes <= undo.axes
        side = measure(
            project, anchors=anchors, like=like, same_pipeline=same, budget=self._budget, brief=True
        )
        if (output := side.faults.failed_build) is not None:
            raise BrokenMixError(f"The build failed:\n{output[-_MAX_ERROR:]}")
        side = replace(side, min_grade=real.min_grade)
        if real.base is not None:
            same = self._old.fingerprints.is_same_pipeline(project.fingerprints)
            known = same and not project.spec.traits.reads_anything
            side = settled(project, side, real.base, same_pipeline=known)
        edits = suite_edits(suite, project.suite, anchors)
        mix = Comparison(real.base, side, edits, carried(project, side, suite))
        if errors := Counter(self._new_errors(mix)):
            raise BrokenMixError(clip(errors.most_common(1)[0][0], _MAX_ERROR))
        return mix

    def _new_errors(self, mix: Comparison) -> Iterator[str]:
        """A query that fails in the base or the head as well is a result, and scores 0."""
        real = self._review.comparison
        for query, result in mix.results:
            pair = real.pairs.get(query)
            known = [real.head.run[query], *([] if pair is None else [a.result for a in pair])]
            if (fault := _fault(result)) and not any(map(_fault, known)):
                yield fault

    def _progress(self, task: str, done: int, total: int) -> None:
        self._budget.left()
        self._review.head.workspace.progress(f"Replay {len(self) + 1}: {task}", done, total)


def _fault(result: Result) -> str | None:
    if result.unknown_ids and result.error is None:
        return f"It returned {result.unknown_ids[0]!r}, which its corpus does not have."
    return result.error
