"""The folder that holds a project's traces."""

from __future__ import annotations

import gzip
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from rbot.project.versions import Project
from rbot_analyzers.report.base import Model
from rbot_retrieval.formats.jsonlines import JSON_SUFFIXES
from rbot_retrieval.formats.text import suffix_of
from rbot_retrieval.system.atomic import replacing
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.system.workspace import Progress, no_progress
from rbot_retrieval.text.quotes import normalize
from rbot_retrieval.traces.files import SkippedLines, holds_records, json_records, read_traces
from rbot_retrieval.traces.lines import VERSION_KEY, line_of
from rbot_retrieval.traces.model import Trace
from rbot_retrieval.traces.privacy import texts_of, without_passages

_SUFFIXES = JSON_SUFFIXES | {".csv", ".tsv", ".txt", ".log"}


class Imported(Model):
    traces: int
    """How many were new."""
    duplicates: int
    skipped_lines: int
    warnings: tuple[str, ...]


class Purged(Model):
    traces: int
    """How many were deleted."""
    kept: int
    undated: int
    """How many of the kept traces have no time to compare."""
    untouched: tuple[str, ...]
    """Files in other formats, which rbot reads but never changes."""


@dataclass(frozen=True, slots=True)
class Selection:
    """The traces that meet every condition that is given."""

    before: float | None = None
    containing: str | None = None

    def holds(self, trace: Trace) -> bool:
        if self.before is not None and (trace.time is None or trace.time >= self.before):
            return False
        if self.containing is None:
            return True
        wanted = normalize(self.containing).casefold()
        return any(wanted in normalize(text).casefold() for text in texts_of(trace))


@dataclass(frozen=True, slots=True)
class TraceStore:
    """Files of any readable format, at any depth. A trace that stands in two counts once."""

    folder: Path
    progress: Progress = no_progress

    def files(self) -> list[Path]:
        return _files_in(self.folder)

    def read(self, skipped: SkippedLines) -> Iterator[Trace]:
        seen: set[int] = set()
        files = self.files()
        for done, path in enumerate(files):
            self.progress("Reading traces", done, len(files))
            # A recorder may have rotated it away since the listing.
            if path.exists():
                yield from _new(read_traces(path, self._name(path), skipped), seen)
        self.progress("Reading traces", len(files), len(files))

    def add(self, sources: Sequence[Path], *, passages: bool = False) -> Imported:
        """Copy in the traces that the store lacks: all of them or, after an error, none.

        Passages in another format's file are left out unless asked for.
        """
        if self.folder.is_file():
            raise RbotError(
                "is a file, and importing needs a folder.",
                path=self.folder.name,
                fix="Set `traces.path` to a folder.",
            )
        skipped, offered = SkippedLines(), 0
        seen = {hash(trace.id) for trace in self.read(SkippedLines())}
        before = len(seen)

        def incoming() -> Iterator[Trace]:
            nonlocal offered
            for path in _expanded(sources):
                whole = passages or _is_native(path, str(path))
                for trace in read_traces(path, str(path), skipped):
                    offered += 1
                    yield trace if whole else _without_passages(trace)

        new = _new(incoming(), seen)
        if first := next(new, None):
            _write(self.folder / f"imported-{os.urandom(6).hex()}.jsonl", chain([first], new))
        if not offered:
            raise RbotError(
                " ".join(["No traces were found.", *skipped.warnings]),
                fix="rbot reads its own traces, OpenTelemetry JSON with `gen_ai` or OpenInference "
                "retrieval spans, and query logs with a `query` field.",
            )
        return Imported(
            traces=len(seen) - before,
            duplicates=offered - (len(seen) - before),
            skipped_lines=skipped.lines,
            warnings=tuple(skipped.warnings),
        )

    def purge(self, selection: Selection, *, dry_run: bool = False) -> Purged:
        """Delete traces, and torn lines with them, from the files in rbot's own format.

        Every file is read before any is changed, so one that cannot be read changes nothing.
        """
        deleted = kept = undated = 0
        untouched, changes = [], []
        for path in self.files():
            name, skipped = self._name(path), SkippedLines()
            if not _is_native(path, name):
                untouched.append(name)
                continue
            going = staying = 0
            for trace in read_traces(path, name, skipped):
                if selection.holds(trace):
                    going += 1
                else:
                    staying += 1
                    undated += selection.before is not None and trace.time is None
            deleted, kept = deleted + going, kept + staying
            if going or skipped.lines:
                changes.append((path, staying))
        for path, staying in () if dry_run else changes:
            if staying:
                traces = read_traces(path, self._name(path), SkippedLines())
                _write(path, (trace for trace in traces if not selection.holds(trace)))
            else:
                path.unlink(missing_ok=True)
        return Purged(traces=deleted, kept=kept, undated=undated, untouched=tuple(untouched))

    def _name(self, path: Path) -> str:
        return path.relative_to(self.folder.parent).as_posix()


def _files_in(folder: Path) -> list[Path]:
    if folder.is_file():
        return [folder]
    return sorted(
        path
        for path in folder.rglob("*")
        if suffix_of(path.name) in _SUFFIXES
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and path.is_file()
        and not path.is_symlink()
    )


def _expanded(sources: Iterable[Path]) -> Iterator[Path]:
    for source in sources:
        if not (source.is_file() or source.is_dir()):
            raise RbotError(
                "is not a file or a folder.", path=source, fix="Save a pipe's output to a file."
            )
        yield from _files_in(source)


def _new(traces: Iterable[Trace], seen: set[int]) -> Iterator[Trace]:
    for trace in traces:
        if (key := hash(trace.id)) not in seen:
            seen.add(key)
            yield trace


def _is_native(path: Path, name: str) -> bool:
    """Whether rbot wrote the file, or its first record is in rbot's format."""
    if path.match("recorded-*.jsonl"):
        return True
    if not holds_records(path, name):
        return False
    with closing(json_records(path, name, SkippedLines())) as records:
        _, first = next(records, (0, None))
    return isinstance(first, dict) and VERSION_KEY in first


def _without_passages(trace: Trace) -> Trace:
    stages = tuple(replace(stage, hits=without_passages(stage.hits)) for stage in trace.stages)
    return replace(trace, hits=trace.hits and without_passages(trace.hits), stages=stages)


def _write(path: Path, traces: Iterable[Trace]) -> None:
    with replacing(path) as file:
        packed = path.suffix == ".gz"
        with gzip.GzipFile("", "wb", fileobj=file) if packed else nullcontext(file) as stream:
            stream.writelines(map(line_of, traces))


def store_of(project: Project) -> TraceStore:
    workspace = project.workspace
    return TraceStore(workspace.path(project.config.traces.path), workspace.progress)


def traces_of(
    project: Project, since: float | None = None, skipped: SkippedLines | None = None
) -> Iterator[Trace]:
    """A stream of the project's traces. With `since`, undated traces are left out too."""
    skipped = SkippedLines() if skipped is None else skipped
    for trace in store_of(project).read(skipped):
        if since is None or (trace.time is not None and trace.time >= since):
            yield trace
    project.warnings.add(*skipped.warnings)


def no_traces(project: Project) -> RbotError:
    return RbotError(
        "holds no traces to use.",
        path=project.config.traces.path,
        fix="Record some, run `rbot traces import FILE`, or set `traces.path`.",
    )
