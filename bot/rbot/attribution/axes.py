"""The parts of a change that can each be at the base's value or the head's."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from rbot.attribution.edits import EditedFile
from rbot.attribution.recorded import why_recorded
from rbot.attribution.settings import CORPUS_KEYS, Group, SettingMixer, table_of
from rbot.review.base import Base
from rbot.review.changes import changed_files, is_document, setting_change
from rbot.review.dependencies.bumps import Bump
from rbot_analyzers.attribution.shares import without_number
from rbot_analyzers.report.attribution import CORPUS, AxisKind, AxisShare
from rbot_analyzers.report.base import Location
from rbot_analyzers.report.change import SettingChange
from rbot_analyzers.scoring.comparison import Comparison
from rbot_analyzers.wording import code
from rbot_retrieval.pipeline.parts import Part
from rbot_retrieval.system import globs

_CHUNKER = ("chunker",)
_MAX_DIFFED = 50
"""With more axes, only a file that has to be reverted is given a line."""


@dataclass(frozen=True, slots=True)
class Axis:
    name: str
    kind: AxisKind
    keys: Group = ()
    paths: tuple[str, ...] = ()
    bumps: tuple[Bump, ...] = ()


class Change:
    """The axes of a change, and which of them can be replayed."""

    def __init__(self, base: Base, comparison: Comparison) -> None:
        self.base, self._comparison = base, comparison
        # A limit on time moves results only by making queries fail.
        failed = any(result.error for _, result in comparison.results)
        self.mixer = SettingMixer(base.project.file, base.head.file, timeouts=failed)
        self._specs = self.mixer.base.pipeline, self.mixer.head.pipeline

    @cached_property
    def axes(self) -> dict[str, Axis]:
        groups = self.mixer.groups()
        axes = [*(Axis(self.mixer.name(keys), "setting", keys) for keys in groups), *self._corpus()]
        taken = {CORPUS, *(axis.name for axis in axes)}
        packages, paths = self.base.dependencies, changed_files(self.base)
        if packages.obstacle is None and packages.bumps:
            for bumps in packages.groups():
                name = bumps[0].name + " (package)" * (bumps[0].name in taken)
                axes.append(Axis(name, "package", bumps=bumps))
            paths = [path for path in paths if not packages.only_lists_packages(path)]
            taken |= {axis.name for axis in axes}
        for path in paths:
            axes.append(Axis(f"./{path}" if path in taken else path, "file", paths=(path,)))
        return {axis.name: axis for axis in axes}

    @cached_property
    def recorded(self) -> dict[tuple[str, ...], str]:
        """The stages, and the chunker, that may not be run again, each with the reason."""
        return {
            table: reason
            for table, part in self._parts()
            if (reason := why_recorded(part, _called(table)))
        }

    @cached_property
    def shares(self) -> list[AxisShare]:
        """Each axis with its tier, and no number yet."""
        return [self._share(axis) for axis in self.axes.values()]

    def _corpus(self) -> Iterator[Axis]:
        old, new = self._comparison.base, self._comparison.head
        keys = tuple(key for key in CORPUS_KEYS if key in self.mixer.changed)
        sides = self.base.project, self.base.head
        paths = [p for p in sorted(self.base.changed) if any(is_document(s, p) for s in sides)]
        differs = old is not None and old.corpus_print != new.corpus_print
        # User code may read more of a document's file than rbot does.
        if keys or differs or (paths and any(spec.traits.user_code for spec in self._specs)):
            yield Axis(CORPUS, "corpus", keys, tuple(paths))

    def _share(self, axis: Axis) -> AxisShare:
        old, new = self.mixer.old, self.mixer.new
        settings = tuple(
            setting_change(self.base, key, old.get(key), new.get(key))
            for key in self.mixer.changed
            if key in axis.keys
        )
        settings += tuple(map(_version_change, axis.bumps))
        places = [each.location for each in settings if each.location is not None]
        location: Location | None = min(places, key=lambda p: p.side == "base", default=None)
        if axis.kind == "file":
            path = axis.paths[0]
            few = len(self.axes) <= _MAX_DIFFED
            location = EditedFile.of(self.base, path).location() if few else Location(path=path)
        share = AxisShare(
            axis=axis.name,
            kind=axis.kind,
            delta=None,
            tier="observed_ablation" if self.recorded else "exact",
            location=location,
            settings=settings,
        )
        reason = self._obstacle(axis)
        return share if reason is None else without_number(share, reason)

    def _obstacle(self, axis: Axis) -> str | None:
        old = self._comparison.base
        lacks = old is not None and old.corpus is None and self.base.project.config.corpus
        if axis.kind == "corpus" and lacks:
            return "Git does not hold the base's documents."
        for table, part in self._parts():
            opaque = part.traits.external or part.traits.user_code
            if opaque and (*table, "revision") in axis.keys and not self.mixer.is_whole(table):
                return "A `revision` names something outside git, which has only one version."
        for table, reason in self.recorded.items():
            if self._reaches(axis, table):
                return f"{reason}."
        packages = self.base.dependencies
        if packages.obstacle and axis.kind == "file" and axis.paths[0] in packages.files:
            return f"Only the head's packages are at hand: {packages.obstacle}."
        return None

    def _reaches(self, axis: Axis, recorded: tuple[str, ...]) -> bool:
        """Whether the axis could change what a recorded part gives."""
        tables = {table_of(key) for key in axis.keys}
        if (*recorded, "type") not in self.mixer.new:
            return recorded in tables
        # A stage that the change adds can be left out without being run.
        if recorded in tables and recorded != _CHUNKER and self.mixer.is_whole(recorded):
            return False
        upstream = self._upstream(recorded)
        parts = [part for table, part in self._parts() if table in upstream]
        if recorded != _CHUNKER:
            upstream.add(("k",))
        return (
            axis.kind == "corpus"
            or bool(tables & upstream)
            or (axis.kind == "package" and any(part.traits.user_code for part in parts))
            or any(
                part.traits.reads_anything or globs.matches(path, part.traits.reads)
                for part in parts
                for path in axis.paths
            )
        )

    def _upstream(self, table: tuple[str, ...]) -> set[tuple[str, ...]]:
        """A part, and all that feed it in either version."""
        found, waiting = set(), [table]
        while waiting:
            if (each := waiting.pop()) in found:
                continue
            found.add(each)
            for spec in self._specs:
                if each != _CHUNKER and (stage := spec.stages.get(each[1])) is not None:
                    waiting += [("stages", name) for name in stage.inputs]
                    waiting += [_CHUNKER] * (not stage.traits.self_contained)
        return found

    def _parts(self) -> Iterator[tuple[tuple[str, ...], Part]]:
        for spec in self._specs:
            if spec.chunker is not None:
                yield _CHUNKER, spec.chunker
            yield from ((("stages", name), stage) for name, stage in spec.stages.items())


def _version_change(bump: Bump) -> SettingChange:
    old, new = (pin.label if pin else None for pin in (bump.base, bump.head))
    return SettingChange(key=bump.name, base=old, head=new, location=bump.location)


def _called(table: tuple[str, ...]) -> str:
    return "The chunker" if table == _CHUNKER else f"Stage {code(table[1])}"
