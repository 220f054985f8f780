"""One version of a project: its config, and all that follows from it, each read on first use."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from rbot.config.file import CONFIG, PYPROJECT, ConfigFile, find_config, read_config
from rbot.config.keys import Key
from rbot.copies import Copy
from rbot.github.event import refuse_privileged
from rbot.overwrites import input_at
from rbot.trees import ScratchTree, Tree, WorkingTree, from_top, scratch_tree, state_folder
from rbot.watching import matching_files, passes_a_link, text_file_digest
from rbot_analyzers.drift.anchors import Anchors
from rbot_analyzers.drift.recorded import Recorded
from rbot_analyzers.gates.policy import Policy
from rbot_analyzers.report.change import ProjectInfo
from rbot_analyzers.scoring.metrics import Metric, parse_metric
from rbot_analyzers.scoring.sides import Side
from rbot_analyzers.wording import some
from rbot_retrieval import globs
from rbot_retrieval.chunks import Chunks
from rbot_retrieval.digests import digest_of
from rbot_retrieval.documents import Corpus
from rbot_retrieval.errors import RbotError
from rbot_retrieval.formats.corpus import read_corpus
from rbot_retrieval.formats.suite import read_suite
from rbot_retrieval.lock import CorpusPrint, Fingerprints, Lock
from rbot_retrieval.parts import Part
from rbot_retrieval.pipeline import Pipeline
from rbot_retrieval.pipeline.node import StandIn
from rbot_retrieval.queries import Query, Suite
from rbot_retrieval.reads import ReadLog, Reads
from rbot_retrieval.runs import Result, Run
from rbot_retrieval.stages.built import BUILD_ID, BuiltStage
from rbot_retrieval.workspace import Progress, Replay, Workspace, no_progress

if TYPE_CHECKING:
    from rbot.builds import Build, Builder
    from rbot.git import Git

ACCEPTED_FOLDER = "retrieval.accepted"
_BUDGET_METRIC = "recall@4000c"


class Project:
    """Close it, or use it in a `with` block, to stop its workers and connections."""

    def __init__(
        self,
        file: ConfigFile,
        workspace: Workspace,
        tree: Tree,
        working: WorkingTree,
        copy: Copy | None = None,
    ) -> None:
        self.file, self.config, self.spec = file, file.config, file.pipeline
        self.workspace = replace(workspace, encoding=self.config.encoding, log=ReadLog())
        self.tree = tree
        """Where this version's files are."""
        self.working = working
        """The user's files: the same as `tree`, unless this is another version."""
        self.answered: Mapping[tuple[str, str], Result] = {}
        """Results from shards, by query id and fingerprint. They stand in for a run."""
        self.read_elsewhere = Reads()
        """What the runs that made those shards were seen to read."""
        self.build: Build | None = None
        """What its `build` commands did, once they have run."""
        self._copy, self._owns_copy = copy or Copy(working), copy is None
        self._in_copy = self._is_built = False
        self._failed_build: Run | None = None
        self._builder: Builder | None = None
        self._pipelines: dict[bool, Pipeline] = {}
        self._warnings: dict[str, None] = {}
        self._chunks: Chunks | None = None
        self._cuts_like: Project | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
        if self._owns_copy:
            self._copy.close()

    def close(self) -> None:
        while self._pipelines:
            self._pipelines.popitem()[1].close()

    @property
    def root(self) -> Path:
        """The config's folder."""
        return self.workspace.root

    @property
    def git(self) -> Git | None:
        return self.working.git

    @property
    def info(self) -> ProjectInfo:
        return project_info(self.file, self.working.folder)

    @property
    def lock_path(self) -> Path:
        return self.root / self.file.lock_name

    @property
    def warnings(self) -> tuple[str, ...]:
        """What reading and running have had to say so far."""
        return tuple(self._warnings)

    def warn(self, *messages: str) -> None:
        self._warnings.update(dict.fromkeys(messages))

    @cached_property
    def policy(self) -> Policy:
        return Policy.of(self.config.gates, self.config.k, self.config.min_grade)

    @cached_property
    def metrics(self) -> tuple[Metric, ...]:
        """The configured metrics, then any others that a gate names."""
        usual = [f"{family}@{self.config.k}" for family in ("recall", "ndcg", "mrr")]
        names = self.config.metrics or usual + [_BUDGET_METRIC] * bool(self.config.chunker)
        gated = [rule.metric for rule in self.policy.rules if rule.metric]
        return tuple(dict.fromkeys([*map(parse_metric, names), *gated]))

    @property
    def asks_a_store(self) -> bool:
        """Whether results can move while no file does."""
        traits = self.spec.traits
        return traits.external or (traits.user_code and not (self.config.corpus or traits.builds))

    @cached_property
    def corpus(self) -> Corpus | None:
        if not self.config.corpus:
            return None
        self.tree.provide(self.config.corpus)
        corpus = read_corpus(self.config.corpus, self.workspace, self.config.exclude)
        self.warn(*corpus.warnings)
        return corpus

    @cached_property
    def suite(self) -> Suite:
        self.tree.provide(self.suite_files)
        suite = read_suite(self.config.queries, self.config.labels, self.workspace)
        self.warn(*suite.warnings)
        return suite

    @property
    def suite_files(self) -> tuple[str, ...]:
        return self.config.queries, *self.config.labels

    def chunks(self) -> Chunks:
        if self._chunks is None:
            self._chunks = self._cuts_like.chunks() if self._cuts_like else self._cut()
            self.warn(*self._chunks.warnings)
        return self._chunks

    def share_corpus(self, other: Project) -> None:
        """Take the corpus of a version that is known to have the same, and its chunks if equal."""
        self.corpus = other.corpus
        chunker = self.config.chunker
        if chunker == other.config.chunker and not (
            chunker and (chunker.traits.reads or chunker.traits.user_code)
        ):
            self._cuts_like = other

    def share_chunks(self, other: Project) -> None:
        """Take the chunks of a version that is known to cut the same corpus in the same way."""
        self._cuts_like = other

    def run_on(self, interpreters: Mapping[str, str]) -> None:
        """From now on, run user code on these stand-ins for its interpreters."""
        if interpreters != self.workspace.interpreters:
            self._leave_copy()
            self.workspace, self._chunks = replace(self.workspace, interpreters=interpreters), None

    def derive(
        self,
        file: ConfigFile | None = None,
        tree: Tree | None = None,
        workspace: Workspace | None = None,
        *,
        apart: bool = False,
    ) -> Project:
        """Another version. Versions take turns in one copy; one that is `apart` has its own."""
        tree, workspace = tree or self.tree, workspace or self.workspace
        if isinstance(tree, ScratchTree):
            workspace = replace(workspace, root=tree.root, replay=Replay(tree.top, tree.git.root))
        copy = None if apart else self._copy
        return Project(file or self.file, workspace, tree, self.working, copy)

    def variant(self, edits: Mapping[Key, Any]) -> Project:
        """The same files under other settings. None removes a key. Bad ones raise `RbotError`."""
        other = self.derive(self.file.with_edits(edits))
        keys = ("corpus", "exclude", "encoding")
        if all(getattr(other.config, key) == getattr(self.config, key) for key in keys):
            other.share_corpus(self)
        if other.suite_files == self.suite_files:
            other.suite = self.suite
        return other

    def run(
        self, queries: Sequence[Query] | None = None, *, k: int | None = None, reuse: bool = True
    ) -> Run:
        """Run the suite, or other queries. Without `reuse`, no reply comes from the cache."""
        queries = self.suite.queries if queries is None else queries
        if self.answered and reuse and k in (None, self.config.k):
            keys = [(query.id, query.fingerprint) for query in queries]
            if all(key in self.answered for key in keys):
                return Run(self.config.k, {key[0]: self.answered[key] for key in keys})
        run = self._ask(queries, k, reuse)
        self.warn(*run.warnings)
        if self.tree is self.working and self.spec.traits.user_code and not self._in_copy:
            reads = self.reads
            self.tree.provide([*reads.files, *reads.folders])
        return run

    def probe(self, queries: Sequence[Query], k: int, stand_ins: Mapping[str, StandIn]) -> Run:
        """Ask what would have been, of the stages that are already open. It leaves no warning."""
        return self._ask(queries, k, max(self._pipelines, default=True), stand_ins)

    @property
    def reads(self) -> Reads:
        """What its Python code, and that of its builds, has been seen to read so far."""
        own = self.workspace.log.reads(self.tree.folder) | self.read_elsewhere
        return own if self.build is None else own | self.build.reads

    def _ask(
        self,
        queries: Sequence[Query],
        k: int | None,
        reuse: bool,
        stand_ins: Mapping[str, StandIn] | None = None,
    ) -> Run:
        if reuse not in self._pipelines and self._failed_build is None:
            self._open(reuse)
        if (failed := self._failed_build) is not None:
            results = dict.fromkeys((query.id for query in queries), failed[""])
            return replace(failed, k=k or failed.k, results=results)
        run = self._pipelines[reuse].run(queries, k=k, stand_ins=stand_ins)
        builder, self._builder = self._builder, None
        if builder is not None and self.build is not None:
            builder.forget_if_unused(self.build, self.workspace.log.reads(self.tree.folder))
        return run

    def _open(self, reuse: bool) -> None:
        spec, workspace = self.spec, self._workspace_for(*self.spec.stages.values())
        built = {n: s for n, s in spec.stages.items() if isinstance(s, BuiltStage) and s.build}
        if built and not self._is_built:
            from rbot.builds import Builder
            from rbot_retrieval.worker.builds import BuildError

            builder = Builder(self._copy, workspace, built, self.config.corpus, self.is_own_file)
            try:
                self.build, self._is_built = builder.build(), True
                self._builder = builder
            except BuildError as error:
                results = {"": Result(error=error.problem)}
                self._failed_build = Run(spec.k, results, failed_build=error.output)
                return
        if self.build is not None:
            workspace = replace(workspace, variables={BUILD_ID: self.build.id})
            named = {name: stage.for_build(self.build.id) for name, stage in built.items()}
            spec = replace(spec, stages={**spec.stages, **named})
        self._pipelines[reuse] = Pipeline(spec, workspace, self.corpus, self.chunks, reuse=reuse)

    def anchors(self, earlier: Anchors | None = None, lock: Lock | None = None) -> Anchors:
        """Finds labels in this corpus. Given the base's anchors or lock, it follows what moved."""
        if self.corpus is None:
            return Anchors(None, None, earlier, suite=self.suite)
        recorded = None if lock is None else Recorded(lock, self.corpus)
        return Anchors(self.corpus, self.chunks, earlier, suite=self.suite, recorded=recorded)

    def side(self, run: Run, anchors: Anchors | None = None, suite: Suite | None = None) -> Side:
        """A run held against the labels of this project's suite, or of another."""
        return Side(
            self.suite if suite is None else suite,
            run,
            anchors or self.anchors(),
            None if self.corpus is None else self.chunks,
            corpus_print=self.fingerprints.corpus,
        )

    @cached_property
    def fingerprints(self) -> Fingerprints:
        parts: dict[str, Part] = {f"stages.{name}": spec for name, spec in self.spec.stages.items()}
        if self.spec.chunker is not None:
            parts["chunker"] = self.spec.chunker
        return Fingerprints(
            self.config.k,
            {name: digest_of(part.identity()) for name, part in parts.items()},
            {name: text_file_digest(self.workspace.path(name)) for name in self.read_files},
            None if self.corpus is None else CorpusPrint.of(self.corpus),
        )

    @cached_property
    def read_files(self) -> tuple[str, ...]:
        """The files that the chunker and the stages say that they read."""
        names = matching_files(self.spec.traits.reads, self.tree, self.working)
        return tuple(name for name in names if not self.is_own_file(name))

    @cached_property
    def reads_anything(self) -> bool:
        """Whether any file may matter: there is no `watch`, or it cannot list what is read."""
        traits = self.spec.traits
        if traits.reads_anything or not traits.user_code:
            return traits.reads_anything
        self.tree.provide(traits.reads)
        patterns = [pattern for pattern in traits.reads if not pattern.startswith("!")]
        if idle := [pattern for pattern in patterns if not globs.expand(self.root, [pattern])]:
            self.warn(f"No file matches {some(idle)} in `watch`, so any file is taken to matter.")
            return True
        return passes_a_link(patterns, self.root)

    @property
    def has_whole_fingerprints(self) -> bool:
        """Whether equal fingerprints mean equal results."""
        if self.reads_anything or self.asks_a_store:
            return False
        matching = set(globs.expand(self.root, self.spec.traits.reads))
        return all(map(self.is_own_file, matching.difference(self.read_files)))

    @property
    def inputs(self) -> tuple[str, ...]:
        """The paths and patterns of all that the config says is read."""
        return *self.config.corpus, *self.suite_files, *self.spec.traits.reads

    def is_own_file(self, path: str) -> bool:
        """Whether rbot writes it. Such a file is no input, however wide `watch` is."""
        return path == self.file.lock_name or path.startswith(f"{ACCEPTED_FOLDER}/")

    def _cut(self) -> Chunks:
        if self.corpus is None:
            raise RbotError("This needs the documents.", fix="Set `corpus` in the config.")
        if self.config.chunker is None:
            return Chunks.whole(self.corpus)
        return self.config.chunker.cut(self.corpus, self._workspace_for(self.config.chunker))

    def _workspace_for(self, *parts: Part) -> Workspace:
        """Where these parts run: in the copy, if they build or are another version's user code."""
        tree, traits = self.tree, [part.traits for part in parts]
        if not any(t.builds or (t.user_code and tree is not self.working) for t in traits):
            for each in traits:
                tree.provide(each.reads)
            return self.workspace
        if not self._in_copy:
            named = [*self.read_files, *(self.corpus.paths if self.corpus else ())]
            # With a build, an ignored file that merely lies in a watched folder may be the index.
            if isinstance(tree, ScratchTree) and not self.spec.traits.builds:
                named += tree.borrowed([*self.spec.traits.reads, *self.config.corpus])
            lacking = set() if self._copy.as_cloned else set(named) - (tree.known or frozenset())
            self._copy.fill(tree.revision, lacking, self._leave_copy)
            self._in_copy = True
        top = self._copy.top
        return replace(
            self.workspace, root=(top / tree.folder), replay=Replay(top, self._copy.git.root)
        )

    def _leave_copy(self) -> None:
        self.close()
        self._in_copy = self._is_built = False


@contextmanager
def clean_copy(project: Project) -> Iterator[Project]:
    """The project as CI will have it: its code runs on only the files that git tracks or would."""
    if project.git is None:
        yield project
        return
    copy = Copy(project.working, as_cloned=True)
    with scratch_tree(project.git, project.working.revision) as tree:
        workspace = replace(
            project.workspace, root=tree.root, replay=Replay(tree.top, project.git.root)
        )
        with closing(copy), Project(project.file, workspace, tree, project.working, copy) as clean:
            yield clean


def open_project(
    config: Path | None = None, *, cache: bool = True, progress: Progress = no_progress
) -> Project:
    """The working tree's project: that of the named config, or of the nearest."""
    refuse_privileged(os.environ)
    path = find_config(config)
    file, tree = read_config(path), WorkingTree(path.parent)
    _ = file.pipeline
    if file.config.lock.path and (what := input_at(tree.root / file.lock_name, file, tree.root)):
        problem = f"The file at `lock.path` is {what}, and would be overwritten."
        line = file.place(("lock", "path")).line
        raise RbotError(problem, path=file.name, line=line, fix="Give the lock a file of its own.")
    folder = None
    if cache:
        # A checkout that cannot be written to only goes without a cache.
        with suppress(OSError):
            folder = state_folder(tree.root) / "cache"
    return Project(file, Workspace(tree.root, folder, progress), tree, tree)


def project_info(file: ConfigFile, folder: str) -> ProjectInfo:
    path = folder if file.name in (CONFIG, PYPROJECT) else from_top(file.name, folder)
    name = file.config.name or ("retrieval" if path == "." else path.removesuffix(".toml"))
    return ProjectInfo(name=name, folder=folder, config=file.name)
