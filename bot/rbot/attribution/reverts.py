"""The smallest revert that passes the gates, verified by replay."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from math import inf
from typing import NamedTuple

from rbot.attribution.axes import Change
from rbot.attribution.edits import EditedFile, LineEdit
from rbot.attribution.mixes import Undo
from rbot.attribution.replays import Replays
from rbot.attribution.settings import table_of
from rbot.attribution.values import changed_value
from rbot.review.reviews import Judgement, Review, SectionSpec
from rbot_analyzers.attribution.game import MAX_EXACT, BrokenMixError
from rbot_analyzers.attribution.search import shrink, smallest
from rbot_analyzers.gates.grading import apply_acceptances
from rbot_analyzers.gates.unjudged import unjudged_gates
from rbot_analyzers.report.attribution import AttributionSection, AxisShare, Revert
from rbot_analyzers.report.base import Location
from rbot_analyzers.report.gates import Gate
from rbot_analyzers.scoring.comparison import Comparison
from rbot_analyzers.summaries.metrics import context_change
from rbot_retrieval.system.errors import OutOfTimeError

_MUST_PASS = ("runs", "corpus")

_MAX_LOCATIONS = 20
# Narrowing an edit that needs all of its lines would take two replays for each.
_MAX_NARROWING = 24
_MAX_SINGLY = 12
"""The most axes, or edits, that are each given a replay of their own."""


class _Narrowed(NamedTuple):
    undo: Undo
    locations: Sequence[Location]
    lines: int | None = None
    edits: Sequence[tuple[EditedFile, LineEdit]] = ()


class RevertSearch:
    def __init__(
        self, review: Review, change: Change, replays: Replays, judgement: Judgement
    ) -> None:
        self._review, self._change, self._replays = review, change, replays
        self._findings = judgement.findings
        self._remaining = cache(self._judge)

    @property
    def is_needed(self) -> bool:
        """Whether the head fails any gate that a revert could make it pass."""
        sections = (each for spec, each in self._findings.items() if spec.needs in _MUST_PASS)
        return bool(self._failing([gate for each in sections for gate in each.gates]))

    def find(
        self, section: AttributionSection, delta: Callable[[Comparison], float]
    ) -> tuple[Revert, dict[str, Location]] | None:
        """The revert, and the line that it found in each file. May raise `OutOfTimeError`."""
        ranked, suspects = self._suspects(section)
        others = [share.axis for share in ranked if share.axis not in suspects]
        names = smallest(suspects, others, lambda axes: self._passes(Undo(frozenset(axes))))
        if names is None:
            return None
        undo, parts = Undo(frozenset(names)), {}
        for share in (share for share in ranked if share.axis in names):
            parts[share.axis] = self._narrowed(undo, share)
            undo = parts[share.axis].undo
        undo, parts = self._one_edit(undo, parts) or (undo, parts)
        sizes = [part.lines for part in parts.values()]
        places = dict.fromkeys(place for part in parts.values() for place in part.locations)
        failing, unverified = self._remaining(undo) or (), self._unverified()
        edits = (each for part in parts.values() for each in part.edits)
        values = (changed_value(file, edit, self._review.head.workspace) for file, edit in edits)
        revert = Revert(
            axes=tuple(parts),
            locations=tuple(places)[:_MAX_LOCATIONS],
            lines=None if None in sizes else sum(filter(None, sizes)),
            values=tuple(filter(None, values))[:_MAX_LOCATIONS],
            documents=tuple(sorted(undo.documents)),
            delta=delta(self._replays.compare(undo)),
            check_passes=not failing and not unverified,
            still_failing=failing,
            unverified=unverified,
        )
        files = (name for name in parts if self._change.axes[name].kind == "file")
        return revert, {name: parts[name].locations[0] for name in files}

    def _suspects(self, section: AttributionSection) -> tuple[list[AxisShare], list[str]]:
        """The axes that can be reverted, the likeliest first, and the names of those to try."""
        fixed = {each.axis for each in self._change.shares if each.tier == "not_replayable"}
        ranked = sorted(
            (share for share in section.axes if share.axis not in fixed),
            key=lambda share: section.unexplained if share.delta is None else share.delta,
        )
        rules = {r.text for r in self._review.policy.rules if str(r.metric) == section.metric}
        if rules.isdisjoint(self._failing(self._review.gates)) and len(ranked) <= _MAX_SINGLY:
            # The shares are of something other than what fails. Near a gate's limit, reverting
            # a trifle passes too, and it must not be taken for the cause.
            ranked.sort(key=lambda share: self._distance_without(share.axis))
            return ranked, [share.axis for share in ranked]
        few = len(ranked) <= MAX_EXACT
        return ranked, [share.axis for share in ranked if few or not share.no_effect]

    def _distance_without(self, axis: str) -> float:
        """How far the results stay from the base's, in what they hold and in how much."""
        try:
            mix = self._replays.compare(Undo(frozenset([axis])))
        except BrokenMixError:
            return inf
        lost = 1 - mix.diff.movement.text_kept if mix.diff else 0
        size = context_change(mix)
        if size is None or not size.base or not size.head:
            return lost
        return lost + abs(size.head - size.base) / max(size.head, size.base)

    def _one_edit(
        self, undo: Undo, parts: dict[str, _Narrowed]
    ) -> tuple[Undo, dict[str, _Narrowed]] | None:
        """The revert with a single edit in place of all its files, if one is enough.

        Dropping edits in turn cannot spare those that only run together, such as a renaming's.
        """
        files = {name for name in parts if self._change.axes[name].kind == "file"}
        edits = [(name, *each) for name, part in parts.items() for each in part.edits]
        if len(edits) < 2 and len(files) < 2:
            return None
        rest = {name: part for name, part in parts.items() if name not in files}
        with suppress(OutOfTimeError):
            for name, file, edit in edits[:_MAX_SINGLY]:
                contents = ((file.path, file.reverting([edit])),)
                one = replace(undo, axes=undo.axes - files, contents=contents)
                if self._passes(one):
                    part = _Narrowed(one, [file.location(edit)], edit.lines, [(file, edit)])
                    return one, {name: part, **rest}
        return None

    def _narrowed(self, undo: Undo, share: AxisShare) -> _Narrowed:
        """The revert with no more of this axis than it needs."""
        axis = self._change.axes[share.axis]
        if share.kind == "file":
            return self._fewer_edits(undo, share.axis)
        places = [each.location for each in share.settings if each.location]
        if share.kind == "package":
            return _Narrowed(undo, places)
        if share.kind == "setting":
            whole = any(self._change.mixer.is_whole(table_of(key)) for key in axis.keys)
            return _Narrowed(undo, places, None if whole else len(set(places)))
        places += [each.location for each in share.documents if each.location]
        documents = frozenset(each.doc for each in share.documents)
        fewer = replace(undo, axes=undo.axes - {share.axis}, documents=documents)
        with suppress(OutOfTimeError):
            if documents and self._replays.mixer.can_undo(documents) and self._passes(fewer):
                return _Narrowed(fewer, places)
        return _Narrowed(undo, places)

    def _fewer_edits(self, undo: Undo, axis: str) -> _Narrowed:
        file = EditedFile.of(self._change.base, self._change.axes[axis].paths[0])
        if not file.edits:
            return _Narrowed(undo, [file.location()])
        trials = iter(range(_MAX_NARROWING))

        def undoing(edits: Sequence[LineEdit]) -> Undo:
            if len(edits) == len(file.edits):
                return undo
            contents = *undo.contents, (file.path, file.reverting(edits))
            return replace(undo, axes=undo.axes - {axis}, contents=contents)

        def suffice(edits: Sequence[LineEdit]) -> bool:
            return next(trials, None) is not None and self._passes(undoing(edits))

        edits = shrink(file.edits, suffice)
        places = [file.location(edit) for edit in edits]
        lines = sum(edit.lines for edit in edits)
        return _Narrowed(undoing(edits), places, lines, [(file, edit) for edit in edits])

    def _passes(self, undo: Undo) -> bool:
        return self._remaining(undo) is not None

    def _judge(self, undo: Undo) -> tuple[str, ...] | None:
        """None if the mix does not pass. Otherwise the rules that would block all the same."""
        try:
            comparison = self._replays.compare(undo)
            with self._replays.open(undo) as project:
                options = replace(self._review.options, repeat=None, page=False, details=1)
                mix = replace(self._review, head=project, comparison=comparison, options=options)
                project.tree.provide([project.file.lock_name])
                gates: list[Gate] = []
                for spec in filter(self._can_judge, self._findings):
                    gates += (more := spec.find(mix).gates)
                    if spec.needs in _MUST_PASS and self._failing(more):
                        return None
                unjudged = unjudged_gates(gates, comparison, mix.policy)
                return self._failing(
                    gates + [g for g in unjudged if g.rule not in self._unverified()]
                )
        except BrokenMixError:
            return None

    def _failing(self, gates: Sequence[Gate]) -> tuple[str, ...]:
        judged = apply_acceptances(gates, self._review.acceptances)
        return tuple(gate.rule for gate in judged if gate.verdict != "pass")

    def _can_judge(self, spec: SectionSpec) -> bool:
        # Recordings have other fingerprints than their stages, so no lock would match.
        return spec.needs != "job" and not (spec.name == "lock" and self._change.recorded)

    def _unverified(self) -> tuple[str, ...]:
        others = (each for spec, each in self._findings.items() if not self._can_judge(spec))
        timed = self._review.policy.rules_for("latency-p50", "latency-p95")
        rules = [gate.rule for each in others for gate in each.gates]
        return tuple(dict.fromkeys([*rules, *(rule.text for rule in timed)]))
