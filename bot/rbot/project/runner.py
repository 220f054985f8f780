"""Keeping one version's pipeline open: where it runs, its build, and what it was seen to read."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Protocol

from rbot.config.file import ConfigFile
from rbot.project.inputs import Watched
from rbot.vcs.copies import Copy
from rbot.vcs.trees import ScratchTree, Tree
from rbot_retrieval.model.chunks import Chunks
from rbot_retrieval.model.documents import Corpus
from rbot_retrieval.model.runs import Result, Run
from rbot_retrieval.model.suite import Query
from rbot_retrieval.pipeline import Pipeline, PipelineSpec
from rbot_retrieval.pipeline.built import BUILD_ID, BuiltStage
from rbot_retrieval.pipeline.node import StandIn
from rbot_retrieval.pipeline.parts import Part
from rbot_retrieval.pipeline.self_hits import self_hit_warnings, without_self_hits
from rbot_retrieval.system.reads import ReadLog, Reads
from rbot_retrieval.system.workspace import Replay, Workspace

if TYPE_CHECKING:
    from rbot.project.builds import Build, Builder


class Warnings:
    """The warnings from reading and running so far, each message once."""

    def __init__(self) -> None:
        self._messages: dict[str, None] = {}

    def add(self, *messages: str) -> None:
        self._messages.update(dict.fromkeys(messages))

    def __iter__(self) -> Iterator[str]:
        return iter(tuple(self._messages))


@dataclass(frozen=True, slots=True)
class Answers:
    """Results that stand in for a run, such as those of shards."""

    results: Mapping[tuple[str, str], Result]
    """By the query's id and fingerprint."""
    reads: Reads
    """What the runs that made the results were seen to read."""

    @classmethod
    def of(cls, queries: Iterable[Query], by_id: Mapping[str, Result], reads: Reads) -> Answers:
        return cls({(query.id, query.fingerprint): by_id[query.id] for query in queries}, reads)


class _Version(Protocol):
    """What a runner needs of a project."""

    @property
    def file(self) -> ConfigFile: ...
    @property
    def spec(self) -> PipelineSpec: ...
    @property
    def workspace(self) -> Workspace: ...
    @property
    def tree(self) -> Tree: ...
    @property
    def warnings(self) -> Warnings: ...
    @property
    def corpus(self) -> Corpus | None: ...
    @property
    def watched(self) -> Watched: ...
    @property
    def chunks(self) -> Callable[[], Chunks]: ...


class Runner:
    """Builds and starts a pipeline when it is first asked, and again after `stop`."""

    def __init__(self, version: _Version, copy: Copy, answers: Answers | None) -> None:
        self.answers = answers
        self.build: Build | None = None
        """What the `build` commands did, once they have run."""
        self._version, self._copy = version, copy
        self._workspace = replace(version.workspace, log=ReadLog())
        self._pipelines: dict[bool, Pipeline] = {}
        self._answered: dict[tuple[str, str], Result] = {}
        self._in_copy = self._is_built = False
        self._failed_build: tuple[str, str] | None = None
        self._unconfirmed: Builder | None = None

    def run(self, queries: Sequence[Query], *, k: int | None = None, reuse: bool = True) -> Run:
        """Without `reuse`, no reply comes from the cache."""
        version, keys = self._version, [(query.id, query.fingerprint) for query in queries]
        if self.answers and reuse and k in (None, version.spec.k):
            given = self.answers.results
            if all(key in given for key in keys):
                return Run(version.spec.k, {key[0]: given[key] for key in keys})
        run = self._ask(queries, k, reuse)
        version.warnings.add(*run.warnings)
        if reuse and k in (None, version.spec.k):
            self._answered.update((key, run[key[0]]) for key in keys)
        if version.spec.traits.user_code and not self._in_copy:
            # A sparse checkout may lack what the code looked for.
            reads = self.reads
            version.tree.provide([*reads.files, *reads.folders])
        return run

    def answered(self) -> Answers:
        """What the runs so far returned, with which the version need not be started again."""
        return Answers(self._answered, self.reads)

    def probe(self, queries: Sequence[Query], k: int, stand_ins: Mapping[str, StandIn]) -> Run:
        """Ask the stages that are already open what would have been. It leaves no warning."""
        return self._ask(queries, k, max(self._pipelines, default=True), stand_ins)

    def stop(self) -> None:
        while self._pipelines:
            self._pipelines.popitem()[1].close()

    @property
    def reads(self) -> Reads:
        """What the version's Python code, and that of its builds, has been seen to read so far."""
        reads = self._workspace.log.reads(self._version.tree.folder)
        reads = reads | self.answers.reads if self.answers else reads
        return reads | self.build.reads if self.build else reads

    def workspace_for(self, *parts: Part) -> Workspace:
        """Where these parts run: in the copy, if they build or are another version's user code."""
        version, traits = self._version, [part.traits for part in parts]
        tree, corpus = version.tree, version.corpus
        if not any(t.builds or (t.user_code and tree is not tree.working) for t in traits):
            for each in traits:
                tree.provide(each.reads)
            return self._workspace
        if not self._in_copy:
            named = [*version.watched.files, *(corpus.paths if corpus else ())]
            # With a build, an ignored file that merely lies in a watched folder may be the index.
            if isinstance(tree, ScratchTree) and not version.spec.traits.builds:
                named += tree.borrowed([*version.spec.traits.reads, *version.file.config.corpus])
            lacking = set() if self._copy.as_cloned else set(named) - (tree.known or frozenset())
            self._copy.fill(tree.revision, lacking, self._leave_copy)
            self._in_copy = True
        top, original = self._copy.top, self._copy.git.root
        return replace(self._workspace, root=top / tree.folder, replay=Replay(top, original))

    def _leave_copy(self) -> None:
        self.stop()
        self._in_copy = self._is_built = False

    def _ask(
        self,
        queries: Sequence[Query],
        k: int | None,
        reuse: bool,
        stand_ins: Mapping[str, StandIn] | None = None,
    ) -> Run:
        if reuse not in self._pipelines and self._failed_build is None:
            self._open(reuse)
        if self._failed_build is not None:
            problem, output = self._failed_build
            results = dict.fromkeys((query.id for query in queries), Result(error=problem))
            return Run(k or self._version.spec.k, results, failed_build=output)
        pipeline, k = self._pipelines[reuse], k or self._version.spec.k
        if self._version.file.config.drop_self_hits:
            run = without_self_hits(pipeline.run(queries, k=k + 1, stand_ins=stand_ins), k)
        else:
            run = pipeline.run(queries, k=k, stand_ins=stand_ins)
            run = replace(run, warnings=run.warnings + self_hit_warnings(run, queries))
        builder, self._unconfirmed = self._unconfirmed, None
        if builder is not None and self.build is not None:
            reads = self._workspace.log.reads(self._version.tree.folder)
            builder.forget_if_unused(self.build, reads)
        return run

    def _open(self, reuse: bool) -> None:
        version, spec = self._version, self._version.spec
        workspace = self.workspace_for(*spec.stages.values())
        built = {n: s for n, s in spec.stages.items() if isinstance(s, BuiltStage) and s.build}
        if built and not self._is_built:
            from rbot.project.builds import Builder
            from rbot_retrieval.worker.builds import BuildError

            file = version.file
            builder = Builder(self._copy, workspace, built, file.config.corpus, file.is_own_file)
            try:
                self.build, self._is_built, self._unconfirmed = builder.build(), True, builder
            except BuildError as error:
                self._failed_build = error.problem, error.output
                return
        if self.build is not None:
            workspace = replace(workspace, variables={BUILD_ID: self.build.id})
            named = {name: stage.for_build(self.build.id) for name, stage in built.items()}
            spec = replace(spec, stages={**spec.stages, **named})
        pipeline = Pipeline(spec, workspace, version.corpus, version.chunks, reuse=reuse)
        self._pipelines[reuse] = pipeline
