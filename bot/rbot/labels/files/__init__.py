"""Changing labels in the user's own files, whatever their format.

New text is read back before it is written, and must give exactly the suite that was meant.
"""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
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
from rbot_retrieval.formats.fields import folded
from rbot_retrieval.formats.jsonlines import holds_json
from rbot_retrieval.formats.queries import label_header
from rbot_retrieval.formats.suite import read_suite
from rbot_retrieval.formats.text import decoding, read_for_editing, read_text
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

    @classmethod
    def of(cls, workspace: Workspace, queries: str, labels: Sequence[str]) -> SuiteFiles:
        own = globs.tidy(queries)
        names = dict.fromkeys(globs.tidy(name) for name in labels)
        return cls(workspace, own, tuple(name for name in names if name != own))

    def read(self) -> Suite:
        return read_suite(self.queries, self.labels, self.workspace)

    def home_of(self, query: Query) -> str:
        """The file that takes a query's new labels: the one that has its others."""
        own = (label.source.path for label in query.labels if label.source)
        known = (name for name in own if name in (self.queries, *self.labels))
        return next(known, self.labels[0] if self.labels else self.queries)

    def is_qrels(self, name: str) -> bool:
        """Whether a file is in TREC's or BEIR's form, which other tools read and has no text."""
        path = self.workspace.path(name)
        with decoding(self.workspace.encoding):
            if name == self.queries or holds_json(path, name):
                return False
            header = label_header(read_text(path, name))
        return header is None or [folded(c) for c in header.columns][1:] == ["corpusid", "score"]

    def drafts(self, edits: Sequence[LabelEdit]) -> list[EditedSuite]:
        """The files as they would be. An edit for a query that the suite lacks adds it."""
        if not edits:
            return []
        suite = self.read()
        drafts = []
        for name in (self.queries, *self.labels):
            own = [e for e in edits if e.old is not None or self.home_of(e.query) == name]
            if name == self.queries:
                own += [LabelEdit(e.query, None, None) for e in edits if e.query.id not in suite]
            if own and (draft := self._draft(name, own)).new != draft.old:
                drafts.append(draft)
        self._verify(drafts, suite, edits)
        return drafts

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

    def _verify(
        self, drafts: Sequence[EditedSuite], suite: Suite, edits: Sequence[LabelEdit]
    ) -> None:
        meant = {query.id: set(map(_content, query.labels)) for query in suite}
        for edit in edits:
            meant.setdefault(edit.query.id, set()).difference_update(
                map(_content, filter(None, [edit.old]))
            )
        for edit in edits:
            meant[edit.query.id].update(map(_content, filter(None, [edit.new])))
        texts = {query.id: query.fingerprint for query in suite}
        with tempfile.TemporaryDirectory() as folder:
            paths = {name: name for name in (self.queries, *self.labels)}
            for index, draft in enumerate(drafts):
                path = Path(folder) / f"{index}-{Path(draft.name).name}"
                path.write_bytes(draft.content)
                paths[draft.name] = str(path)
            try:
                found = read_suite(
                    paths[self.queries], [paths[n] for n in self.labels], self.workspace
                )
            except RbotError:
                found = Suite(())
        as_meant = {query.id: set(map(_content, query.labels)) for query in found} == meant
        if not as_meant or any(texts.get(q.id, q.fingerprint) != q.fingerprint for q in found):
            raise RbotError(
                "cannot hold this change to its labels, and is left as it was.",
                path=drafts[-1].name if drafts else self.home_of(edits[0].query),
                fix="Run `rbot labels convert --to rbot --output FILE.jsonl`, make that file "
                "the config's `queries` in place of the old files, and try again.",
            )


def _is_in(edit: LabelEdit, name: str) -> bool:
    return edit.old is None or edit.old.source is None or edit.old.source.path == name


def _content(label: Label) -> tuple[object, ...]:
    return label.key, label.grade, label.pin, label.merged_into
