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
from rbot.check.baseline import carried
from rbot.check.review import Review
from rbot.project import Project
from rbot.ties import is_same_pipeline, settled
from rbot_analyzers.attribution.game import BrokenMixError, OutOfTimeError
from rbot_analyzers.comparison import Comparison
from rbot_analyzers.report.attribution import CORPUS
from rbot_analyzers.scoring.sides import Side
from rbot_analyzers.suite_edits import suite_edits
from rbot_analyzers.wording import clip
from rbot_retrieval.errors import RbotError
from rbot_retrieval.runs import Result

_MAX_ERROR = 600
_UNHURRIED = 0.6
"""The part of the budget that refining shares may use. The rest is kept for the revert."""


class Replays:
    """No mix runs twice."""

    def __init__(self, review: Review, change: Change, cache: Path, budget: float) -> None:
        self._review, self._old = review, change.base.project
        self._budget, self._started = budget, time.monotonic()
        workspace = replace(review.head.workspace, cache=cache, progress=self._progress)
        self.mixer = Mixer(change, review.comparison, workspace)
        self._pipeline_axes = change.axes.keys() - {CORPUS}
        self._outcomes: dict[Undo, Comparison | str] = {}

    def __len__(self) -> int:
        return len(self._outcomes)

    def unhurried(self) -> bool:
        return time.monotonic() - self._started < _UNHURRIED * self._budget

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
            with self.mixer.open(undo, self._seconds_left()) as project:
                yield project
        except RbotError as error:
            self._seconds_left()
            raise BrokenMixError(clip(error.problem, _MAX_ERROR)) from None

    def _run(self, project: Project, undo: Undo) -> Comparison:
        real, suite = self._review.comparison, self._old.suite
        anchors = project.anchors(real.head.anchors.earlier)
        if (run := project.run()).failed_build is not None:
            raise BrokenMixError(f"The build failed:\n{run.failed_build[-_MAX_ERROR + 20 :]}")
        side = self._settled(project, project.side(run, anchors), undo)
        # Only the final hits are needed, and every stage's candidates would fill the memory.
        results = {query: replace(each, stages=()) for query, each in side.run.results.items()}
        side = replace(side, run=replace(side.run, results=results))
        if real.base is not None:
            same = is_same_pipeline(self._old.fingerprints, project.fingerprints)
            known = same and not project.spec.traits.reads_anything
            side = settled(project, side, real.base, same_pipeline=known)
        edits = suite_edits(suite, project.suite, anchors)
        mix = Comparison(real.base, side, real.min_grade, edits, carried(project, side, suite))
        if errors := Counter(self._new_errors(mix)):
            # The budget may be what cut those queries short.
            self._seconds_left()
            raise BrokenMixError(clip(errors.most_common(1)[0][0], _MAX_ERROR))
        if project.corpus is not None and project.spec.traits.user_code:
            # Labels may ask for the chunks later, when the tree that cuts them is gone.
            project.chunks()
        return mix

    def _settled(self, project: Project, side: Side, undo: Undo) -> Side:
        """Near ties are put in order as in the check, or rounding would fail the controls."""
        real = self._review.comparison
        if undo == Undo() or real.base is None:
            return settled(project, side, real.head, same_pipeline=True)
        return settled(project, side, real.base, same_pipeline=self._pipeline_axes <= undo.axes)

    def _new_errors(self, mix: Comparison) -> Iterator[str]:
        """A query that fails in the base or the head as well is a result, and scores 0."""
        real = self._review.comparison
        for query, result in mix.results:
            pair = real.pairs.get(query)
            known = [real.head.run[query], *([] if pair is None else [a.result for a in pair])]
            if (fault := _fault(result)) and not any(map(_fault, known)):
                yield fault

    def _seconds_left(self) -> float:
        if (left := self._budget - (time.monotonic() - self._started)) <= 0:
            raise OutOfTimeError
        return left

    def _progress(self, task: str, done: int, total: int) -> None:
        self._seconds_left()
        self._review.head.workspace.progress(f"Replay {len(self) + 1}: {task}", done, total)


def _fault(result: Result) -> str | None:
    if result.unknown_ids and result.error is None:
        return f"It returned {result.unknown_ids[0]!r}, which its corpus does not have."
    return result.error
