"""Attribution from start to end: the controls, the shares and the revert."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from rbot.attribution.axes import Change
from rbot.attribution.mixes import Undo
from rbot.attribution.replays import Replays
from rbot.attribution.reverts import RevertSearch
from rbot.review.base import Base
from rbot.review.reviews import Judgement, Review
from rbot_analyzers.attribution.documents import with_documents
from rbot_analyzers.attribution.game import BrokenMixError, Mix
from rbot_analyzers.attribution.shares import OUT_OF_TIME, ChangeEffect, share_out, without_number
from rbot_analyzers.report.attribution import TEXT_KEPT, AttributionSection, AxisShare
from rbot_analyzers.scoring.comparison import Comparison
from rbot_analyzers.scoring.metrics import Metric
from rbot_analyzers.statistics import Values
from rbot_analyzers.wording import count, figure
from rbot_retrieval.system.errors import OutOfTimeError

_TOLERATED_NOISE = 0.1
"""As a part of the change's effect. Stores order ties by chance, and that must not hide a cause."""
_NO_TIME_TO_REVERT = "The time for replays ran out before a revert was found."
_NO_AXES = "Results moved although no setting, document or watched file changed."
_NO_REVERT = "No revert of what could be replayed passes the gates."


def attribute(
    review: Review, base: Base, judgement: Judgement, metric: Metric | None, budget: float
) -> AttributionSection:
    """Share out the change of a metric or, with None, of how much retrieved text is kept."""
    change = Change(base, review.comparison)
    with _cache_for(review) as cache:
        replays = Replays(review, change, cache, budget)
        game = _Game(review, change, replays, metric)
        axes, reproducible = game.controlled_axes()
        section = share_out(game.effect, axes, game.replay, replays.unhurried)
        section = with_documents(section, review.comparison)
        search = RevertSearch(review, change, replays, judgement)
        if reproducible and search.is_needed:
            section = _with_revert(section, search, game)
    notes = section.notes if axes else (_NO_AXES,)
    if reproducible and game.noise:
        notes += (f"Results vary a little between runs, by {figure(max(game.noise))} a query.",)
    return section.model_copy(update={"replays": len(replays), "notes": notes})


@contextmanager
def _cache_for(review: Review) -> Iterator[Path]:
    """Without the project's cache, replays still share their work with each other."""
    if (cache := review.head.workspace.cache) is not None:
        yield cache
        return
    with TemporaryDirectory(prefix="rbot-replays-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def _with_revert(
    section: AttributionSection, search: RevertSearch, game: _Game
) -> AttributionSection:
    try:
        found = search.find(section, lambda mix: float(game.deltas(mix).mean()))
    except OutOfTimeError:
        return section.model_copy(update={"notes": (*section.notes, _NO_TIME_TO_REVERT)})
    if found is None:
        return section.model_copy(update={"notes": (*section.notes, _NO_REVERT)})
    revert, lines = found
    axes = tuple(
        share.model_copy(update={"location": lines.get(share.axis, share.location)})
        for share in section.axes
    )
    return section.model_copy(update={"revert": revert, "axes": axes})


@dataclass(frozen=True)
class _Game:
    """Puts replays in the terms that the analysis has: a mix in, each query's change out."""

    review: Review
    change: Change
    replays: Replays
    metric: Metric | None
    noise: list[float] = field(default_factory=list)
    """For each control that moved, its mean difference for a query."""

    @property
    def effect(self) -> ChangeEffect:
        real = self.review.comparison
        paired = None if self.metric is None else real.paired(self.metric)
        ids = tuple(real.movements) if paired is None else paired.ids
        return ChangeEffect(str(self.metric or TEXT_KEPT), ids, self.deltas(real))

    def deltas(self, comparison: Comparison) -> Values:
        if self.metric is None:
            return np.array([each.text_kept - 1 for each in comparison.movements.values()])
        if (paired := comparison.paired(self.metric)) is None:
            raise BrokenMixError(f"Its hits lack what {self.metric} needs.")
        # A mix may score a query whose answer the change removes, which is no part of its effect.
        own = dict(zip(paired.ids, paired.deltas.tolist(), strict=True))
        real = self.review.comparison.paired(self.metric) or paired
        return np.array([own.get(query, 0.0) for query in real.ids])

    def replay(self, mix: Mix) -> Values:
        undone = frozenset(self.change.axes) - mix
        if self._is_pure and not undone:
            return self.deltas(self.review.comparison)
        if self._base_just_ran and not mix:
            return np.zeros_like(self.deltas(self.review.comparison))
        try:
            return self.deltas(self.replays.compare(Undo(undone)))
        except BrokenMixError:
            # Removing a module breaks the code that used it, and it is that code's edit which
            # moves results.
            root, axes = self.review.head.root, self.change.axes
            files = (axes[name] for name in mix - self._fixed if axes[name].kind == "file")
            if not (gone := {file.name for file in files if not (root / file.paths[0]).exists()}):
                raise
            return self.deltas(self.replays.compare(Undo(undone | gone)))

    def controlled_axes(self) -> tuple[list[AxisShare], bool]:
        """The axes, and whether replays can be trusted. If not, none of them gets a number."""
        shares = self.change.shares
        if len(self._fixed) == len(shares):
            return shares, False
        detail = None
        try:
            reason = self._failed_control()
        except OutOfTimeError:
            reason = OUT_OF_TIME
        except BrokenMixError as error:
            reason = "The unmixed versions do not both run from the files that git holds."
            detail = error.detail
        if reason is None:
            return shares, True
        return [
            s if s.axis in self._fixed else without_number(s, reason, detail) for s in shares
        ], False

    def _failed_control(self) -> str | None:
        real = self.review.comparison
        if not self._is_pure:
            again = Comparison(real.head, self.replays.compare(Undo()).head)
            if self._strays(again):
                return (
                    f"A replay of the head gave other results{_extent(again)}: the pipeline is "
                    "not deterministic, or reads something outside git."
                )
        # With an axis held at the head's value, no replay is the base.
        if not self._fixed and not self._base_just_ran:
            again = self.replays.compare(Undo(frozenset(self.change.axes)))
            if self._strays(again):
                return (
                    f"A replay of the base gave other results than the base{_extent(again)}: the "
                    "pipeline reads something that `watch` omits or git lacks, such as an "
                    "installed copy of the head's code."
                )
        return None

    def _strays(self, control: Comparison) -> bool:
        """Whether a replay differs from what it repeats by enough to blur the change's effect."""
        if not control.moved:
            return False
        noise = float(np.abs(self.deltas(control)).mean())
        self.noise.append(noise)
        return noise >= _TOLERATED_NOISE * abs(float(self.effect.deltas.mean()))

    @cached_property
    def _fixed(self) -> frozenset[str]:
        return frozenset(s.axis for s in self.change.shares if s.tier == "not_replayable")

    @property
    def _is_pure(self) -> bool:
        """Whether the head's own run was its replay: the same code on the same values."""
        sides = self.review.head, self.change.base.project
        external = any(side.spec.traits.external for side in sides)
        return not (self.replays.mixer.needs_tree or external)

    @property
    def _base_just_ran(self) -> bool:
        baseline = self.review.baseline
        return self._is_pure and not self._fixed and baseline is not None and baseline.ran


def _extent(comparison: Comparison) -> str:
    diff = comparison.diff
    return f" for {count(diff.changed, 'query')}" if diff and diff.changed else ""
