"""`rbot labels validate`, and the reading of files that are named on the command line."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from rbot.labels.survey import files_of
from rbot.project.versions import Project, open_project
from rbot_analyzers.anchors.labels import Anchors
from rbot_analyzers.labels.soundness import Validation, validate
from rbot_analyzers.wording import count, some
from rbot_retrieval.formats.columns import FieldSettings
from rbot_retrieval.formats.library import Library
from rbot_retrieval.formats.notes import reading_notes
from rbot_retrieval.formats.queries import SuiteFile
from rbot_retrieval.formats.readers import FileRows, file_rows
from rbot_retrieval.formats.suite import read_files
from rbot_retrieval.formats.text import decoding
from rbot_retrieval.model.documents import Corpus
from rbot_retrieval.model.suite import Query, Suite
from rbot_retrieval.system.errors import RbotError


class LooseRows(NamedTuple):
    rows: list[Query]
    warnings: tuple[str, ...]


def validate_project(project: Project) -> Validation:
    own = files_of(project)
    with decoding(project.workspace.encoding):
        files = read_files(own.queries, own.labels, own.workspace, own.fields, own.library)
    rows = [row for file in files for row in file.rows]
    has_labels = any(row.labels for row in rows)
    project.warnings.add(*reading_notes(files, own.library, has_labels=has_labels))
    anchors = None if project.corpus is None else Anchors(project.corpus)
    if anchors is not None:
        # Rows that contradict each other give no suite, and are what `validate` reports.
        with suppress(RbotError):
            project.warnings.add(*unfound_note(own.read(), anchors))
    return validate(rows, min_grade=project.config.min_grade, anchors=anchors)


def unfound_note(suite: Suite, anchors: Anchors) -> Iterator[str]:
    """Names the labels whose document or quote the corpus lacks. Chunk ids need a run to tell."""
    labels = [label for query in suite for label in query.labels if not label.retired_because]
    corpus = anchors.corpus or ()
    lost = [
        label.doc if label.doc and label.doc not in corpus else (label.quote or "")[:40]
        for label in labels
        if (label.quote or label.doc)
        and (label.quote or (label.doc or "").rpartition("#")[0] not in corpus)
        and anchors.of(label).status == "orphaned"
    ]
    if lost:
        yield (
            f"The corpus lacks what {len(lost):,} of {count(len(labels), 'label')} name or quote: "
            f"{some(list(dict.fromkeys(lost)))}. Check `corpus` in the config; "
            "`rbot labels check` lists them."
        )


def validate_files(paths: Sequence[Path], config: Path | None) -> tuple[Validation, Sequence[str]]:
    """What is unsound in the files, and the warnings about how they were read."""
    rows, warnings = rows_of(paths, config)
    return validate(rows), warnings


def rows_of(paths: Sequence[Path], config: Path | None = None) -> LooseRows:
    """The rows of files that may each hold queries, labels or both."""
    fields, library = surroundings(config)
    with decoding() as decoded:
        files = [_either(path, fields, library) for path in paths]
    rows = [row for file in files for row in file.rows]
    notes = reading_notes(files, library, has_labels=any(row.labels for row in rows))
    return LooseRows(rows, (*decoded.warnings, *notes))


def surroundings(config: Path | None) -> tuple[FieldSettings, Library]:
    """The `[fields]` and the corpus of the project around the working folder, if it has them."""
    try:
        project = open_project(config, cache=False)
    except RbotError:
        if config is not None:
            raise
        return FieldSettings(), Library()

    def corpus() -> Corpus | None:
        with suppress(RbotError):
            return project.corpus
        return None

    return project.config.fields, Library(corpus)


def _either(path: Path, fields: FieldSettings, library: Library) -> FileRows:
    asking = SuiteFile(path, str(path), fields)
    try:
        labels = file_rows(SuiteFile(path, str(path), fields, asks=False), library)
    except RbotError as as_labels:
        try:
            queries = file_rows(asking, library)
        except RbotError as as_queries:
            has_columns = asking.suffix in (".csv", ".yaml", ".yml", ".xlsx")
            is_mapped = has_columns and "[fields]" in str(as_queries)
            raise (as_queries if is_mapped else as_labels) from None
        # Any text reads as one query a line, broken qrels too.
        if not any(row.labels for row in queries.rows) and _has_grades(queries.rows):
            raise as_labels from None
        return queries
    if not all(row.text for row in labels.rows):
        # Queries under names that rbot does not know may also read as labels.
        with suppress(RbotError):
            if (queries := file_rows(asking, library)).layout.recognised:
                return queries
    return labels


def _has_grades(rows: list[Query]) -> bool:
    """Whether most lines end in a number, as those of qrels do."""
    return sum(row.text[-1:].isdigit() for row in rows) * 2 > len(rows)
