"""Changing labels in the user's own files, whatever their format.

New text is read back before it is written, and must give exactly the suite that was meant. If it
does not, the user's files stay as they are, and the change goes to a file beside them.
"""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from rbot.labels.files.json_text import edit_json
from rbot.labels.files.rows import Changes
from rbot.labels.files.table_text import (
    QRELS_HEADER,
    edit_qrels,
    edit_table,
    is_plain,
    qrels_as_table,
)
from rbot_analyzers.labels.repairs import LabelEdit
from rbot_retrieval.formats.columns import FieldSettings
from rbot_retrieval.formats.fields import folded
from rbot_retrieval.formats.jsonlines import holds_json
from rbot_retrieval.formats.library import Library
from rbot_retrieval.formats.queries import SuiteFile, label_header
from rbot_retrieval.formats.repairs import repairs_name, write_repairs
from rbot_retrieval.formats.suite import Sources, read_sources
from rbot_retrieval.formats.text import decoding, read_for_editing, read_text
from rbot_retrieval.model.documents import Corpus
from rbot_retrieval.model.suite import Label, Query, Suite
from rbot_retrieval.system import globs
from rbot_retrieval.system.atomic import write_atomically
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.system.workspace import Workspace


class EditedSuite(NamedTuple):
    name: str
    old: str
    new: str
    content: bytes


@dataclass(frozen=True)
class SuiteFiles:
    workspace: Workspace
    queries: str
    labels: tuple[str, ...]
    fields: FieldSettings
    library: Library

    @classmethod
    def of(
        cls,
        workspace: Workspace,
        queries: str,
        labels: Sequence[str],
        fields: FieldSettings | None = None,
        corpus: Callable[[], Corpus | None] = lambda: None,
    ) -> SuiteFiles:
        own = globs.tidy(queries)
        others = tuple(name for name in dict.fromkeys(map(globs.tidy, labels)) if name != own)
        return cls(workspace, own, others, fields or FieldSettings(), Library(corpus))

    def sources(self) -> Sources:
        return read_sources(self.queries, self.labels, self.workspace, self.fields, self.library)

    def read(self) -> Suite:
        return self.sources().suite

    def home_of(self, query: Query) -> str:
        """The file that takes a query's new labels: the one that has its others."""
        own = (label.source.path for label in query.labels if label.source)
        known = (name for name in own if name in (self.queries, *self.labels))
        return next(known, self.labels[0] if self.labels else self.queries)

    def is_qrels(self, name: str) -> bool:
        """Whether a file is in TREC's or BEIR's form, which other tools read and has no text."""
        path = self.workspace.path(name)
        with decoding(self.workspace.encoding):
            if name == self.queries or SuiteFile(path, name).is_structured:
                return False
            header = label_header(read_text(path, name))
        return header is None or [folded(c) for c in header.columns][1:] == ["corpusid", "score"]

    def drafts(self, edits: Sequence[LabelEdit]) -> list[EditedSuite]:
        """The files as they would be. An edit for a query that the suite lacks adds it."""
        if not edits:
            return []
        sources = self.sources()
        edits = [own for edit in edits for own in _as_written(edit, sources)]
        meant = _edited(sources.repaired, edits)
        beside = self.workspace.path(name := repairs_name(self.queries))
        if not beside.exists():
            with suppress(RbotError):
                drafts = list(self._in_place(edits, sources))
                if self._gives(drafts, meant):
                    return drafts
        old = read_text(beside, name) if beside.exists() else ""
        new = write_repairs(sources.written, meant)
        return [EditedSuite(name, old, new, new.encode())]

    def _in_place(self, edits: Sequence[LabelEdit], sources: Sources) -> Iterator[EditedSuite]:
        for name in (file.name for file in sources.files if file.is_editable):
            own = [e for e in edits if e.old is not None or self.home_of(e.query) == name]
            if name == self.queries:
                added = (e.query for e in edits if e.query.id not in sources.written)
                own += [LabelEdit(query, None, None) for query in added]
            if own and (draft := self._draft(name, own)).new != draft.old:
                yield draft

    def write(self, drafts: Sequence[EditedSuite]) -> None:
        """The queries go first, so that no label is ever without its query."""
        for draft in drafts:
            write_atomically(self.workspace.path(draft.name), draft.content)

    def _draft(self, name: str, edits: Sequence[LabelEdit]) -> EditedSuite:
        path = self.workspace.path(name)
        with decoding(self.workspace.encoding):
            old, saved = read_for_editing(path, name)
            is_json = holds_json(path, name)
        changes = Changes(edits, holds_queries=name == self.queries)
        if is_json:
            new = edit_json(old, name, changes)
        elif (header := label_header(old)) is not None:
            new = edit_table(old, name, header, changes)
        elif name == self.queries:
            new = old
        elif all(is_plain(e.new) for e in edits if e.new and _is_in(e, name)):
            new = edit_qrels(old, name, changes)
        else:
            new = edit_table(qrels_as_table(old, name), name, QRELS_HEADER, changes)
        return EditedSuite(name, old, new, saved.encode(new))

    def _gives(self, drafts: Sequence[EditedSuite], meant: Suite) -> bool:
        with tempfile.TemporaryDirectory() as folder:
            paths = {name: name for name in (self.queries, *self.labels)}
            for index, draft in enumerate(drafts):
                path = Path(folder) / f"{index}-{Path(draft.name).name}"
                path.write_bytes(draft.content)
                paths[draft.name] = str(path)
            queries, *labels = paths.values()
            found = read_sources(queries, labels, self.workspace, self.fields, self.library).written
        old, new = (
            {query.id: (query.fingerprint, set(map(_content, query.labels))) for query in suite}
            for suite in (meant, found)
        )
        return old == new


def _as_written(edit: LabelEdit, sources: Sources) -> Iterator[LabelEdit]:
    """The edit, for each label in the files that stands for its old one."""
    old, new = edit.old, edit.new
    query = sources.repaired.get(edit.query.id)
    if old is None or query is None:
        yield edit
        return
    for written in query.labels:
        found = sources.references.resolve(written)
        if old.key in (label.key for label in found):
            is_whole = len(found) == 1 and old.part is None
            keeps_name = new is not None and old.doc and new.doc == old.doc and is_whole
            yield LabelEdit(
                edit.query, written, replace(new, doc=written.doc) if new and keeps_name else new
            )


def _edited(suite: Suite, edits: Sequence[LabelEdit]) -> Suite:
    queries = {edit.query.id: replace(edit.query, labels=()) for edit in edits}
    queries |= {query.id: query for query in suite}
    labels = {edit.query.id: {o.key: o for o in queries[edit.query.id].labels} for edit in edits}
    for edit in edits:
        labels[edit.query.id].pop(edit.old.key if edit.old else "", None)
    for edit in edits:
        labels[edit.query.id].update({edit.new.key: edit.new} if edit.new else {})
    return Suite(
        replace(query, labels=tuple(labels[query.id].values())) if query.id in labels else query
        for query in queries.values()
    )


def _is_in(edit: LabelEdit, name: str) -> bool:
    return edit.old is None or edit.old.source is None or edit.old.source.path == name


def _content(label: Label) -> tuple[object, ...]:
    return label.key, label.grade, label.pin, label.merged_into
