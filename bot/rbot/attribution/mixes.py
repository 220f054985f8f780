"""A version of the project that is the head with some of the change undone."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

from rbot.attribution.axes import Change
from rbot.attribution.recorded import RecordedStage, with_recordings
from rbot.attribution.settings import TIMEOUTS
from rbot.config.file import ConfigFile
from rbot.config.keys import Key
from rbot.project.versions import Given, Project, cuts_alone
from rbot.vcs.trees import Revision, ScratchTree, scratch_tree
from rbot_analyzers.report.attribution import CORPUS
from rbot_analyzers.scoring.comparison import Comparison
from rbot_retrieval.model.documents import Corpus
from rbot_retrieval.pipeline.parts import Part
from rbot_retrieval.system.workspace import Workspace


@dataclass(frozen=True, slots=True)
class Undo:
    """What is as the base has it."""

    axes: frozenset[str] = frozenset()
    documents: frozenset[str] = frozenset()
    contents: tuple[tuple[str, bytes], ...] = ()
    """Files with some of their edits undone."""


class Mixer:
    """Opens mixes, which share `workspace`'s cache, and chunks where they cut alike."""

    def __init__(
        self, change: Change, comparison: Comparison, workspace: Workspace, *, repeats: bool
    ) -> None:
        """`repeats` says that the base was just run again, and gave what its lock holds."""
        self._change, self._base, self._workspace = change, change.base, workspace
        self._repeats = repeats and not change.recorded
        self._recordings = {
            table[1]: RecordedStage(table[1], comparison) for table in change.recorded if table[1:]
        }
        sides = self._base.head, self._base.project
        self._cutters = list(sides)
        self.needs_tree = any(axis.kind == "file" for axis in change.axes.values()) or any(
            side.spec.traits.user_code for side in sides
        )
        """Without user code or changed files, mixes differ only in memory."""

    @contextmanager
    def open(self, undo: Undo, seconds: float) -> Iterator[Project]:
        """The mix, in which no one call may take longer than `seconds`. Raises `RbotError`."""
        head, mixer = self._base.head, self._change.mixer
        keys = (key for name in undo.axes for key in self._change.axes[name].keys)
        file = _hurried(mixer.reverting(keys), seconds)
        with ExitStack() as stack:
            tree = stack.enter_context(self._tree(undo)) if self.needs_tree else head.tree
            workspace = self._workspace
            if (packages := self._base.dependencies).obstacle is None:
                interpreters = packages.interpreters(self._packages(undo))
                workspace = replace(workspace, interpreters=interpreters)
            corpus, chunker = self._corpus(undo), file.config.chunker
            cutter = self._cutter(chunker, corpus)
            spec = with_recordings(file.pipeline, head.spec, self._recordings)
            chunks = cutter.chunks if cutter else None
            answers = twin.runner.answered() if (twin := self._twin(undo)) else None
            given = Given(lambda: corpus, lambda: head.suite, chunks, spec, answers)
            project = head.derive(file, tree=tree, workspace=workspace, given=given)
            if cutter is None and cuts_alone(chunker):
                self._cutters.append(project)
            yield stack.enter_context(project)

    def can_undo(self, documents: frozenset[str]) -> bool:
        """Whether these documents can be reverted apart from the corpus's other changes."""
        return not self._change.axes[CORPUS].keys and (
            not self.needs_tree or self._files_of(documents) is not None
        )

    def _twin(self, undo: Undo) -> Project | None:
        """The side that has just run in the copy on this mix's files, and need not start again."""
        base, head, axes = self._base.project, self._base.head, frozenset(self._change.axes)
        if not (self._repeats and self.needs_tree):
            return None
        if undo == Undo(axes):
            left = self._at_head(undo) - {head.file.name}
            return base if all(map(head.file.is_own_file, left)) else None
        # Among several axes, noise that only the head has would blur their shares.
        return head if undo == Undo() and len(axes) == 1 and head.spec.traits.builds else None

    @contextmanager
    def _tree(self, undo: Undo) -> Iterator[ScratchTree]:
        base, at_head = self._base, self._at_head(undo)
        revision = Revision(base.commit, base.head.tree.folder, at_head, dict(undo.contents))
        with scratch_tree(base.tree.git, revision) as tree:
            tree.expect(base.project.file.inputs)
            yield tree

    def _at_head(self, undo: Undo) -> frozenset[str]:
        """The changed files that stay as the head has them."""
        base = self._base
        undone = {path for name in undo.axes for path in self._change.axes[name].paths}
        if (packages := self._packages(undo)) and packages == base.dependencies.bumps.keys():
            # With no package left at the head's version, the lists are as the base has them.
            undone.update(filter(base.dependencies.only_lists_packages, base.dependencies.files))
        return base.changed - undone - (self._files_of(undo.documents) or set())

    def _packages(self, undo: Undo) -> set[str]:
        return {bump.name for name in undo.axes for bump in self._change.axes[name].bumps}

    def _files_of(self, documents: frozenset[str]) -> set[str] | None:
        """None if any is only one record of its file."""
        corpora = [side.corpus for side in (self._base.project, self._base.head) if documents]
        found = (corpus.get(doc) for corpus in corpora if corpus is not None for doc in documents)
        places = [document.source for document in found if document is not None]
        paths = {place.path for place in places if place is not None}
        return paths if all(place and place.line is None for place in places) else None

    def _corpus(self, undo: Undo) -> Corpus | None:
        new = self._base.head.corpus
        if CORPUS not in undo.axes and not undo.documents:
            return new
        old = self._base.project.corpus
        if CORPUS in undo.axes or old is None or new is None:
            return old
        restored = [document for document in old if document.id in undo.documents]
        return Corpus([*restored, *(each for each in new if each.id not in undo.documents)])

    def _cutter(self, chunker: Part | None, corpus: Corpus | None) -> Project | None:
        """A version whose chunks the mix can take."""
        if ("chunker",) in self._change.recorded:
            return self._base.head
        alike = (p for p in self._cutters if p.config.chunker == chunker and p.corpus is corpus)
        return next(alike, None) if cuts_alone(chunker) else None


def _hurried(file: ConfigFile, seconds: float) -> ConfigFile:
    """The budget is checked between calls, so a call that hangs has to end by itself."""
    config = file.config
    parts: dict[Key, Part | None] = {("stages", name): s for name, s in config.stages.items()}
    parts["chunker",] = config.chunker
    edits = {
        (*table, name): seconds
        for table, part in parts.items()
        for name in TIMEOUTS
        if part is not None and part.traits.user_code and getattr(part, name, 0) > seconds
    }
    return file.with_edits(edits) if edits else file
