"""A team's golden set held against its corpus, and the `[fields]` that keep that reading."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rbot.onboarding.survey import FoundSuite
from rbot_analyzers.wording import code
from rbot_retrieval.formats.carried import carried_documents
from rbot_retrieval.formats.columns import TARGETS, FieldSettings, Role, setting_lines
from rbot_retrieval.formats.corpus import read_corpus
from rbot_retrieval.formats.notes import meanings, unread_note
from rbot_retrieval.formats.references import Library
from rbot_retrieval.formats.suite import read_sources
from rbot_retrieval.model.documents import Corpus
from rbot_retrieval.model.suite import Suite
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.system.workspace import Workspace


@dataclass(frozen=True, slots=True)
class Reading:
    suite: Suite
    fields: tuple[str, ...] = ()
    found: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()


def read_golden_set(folder: Path, found: FoundSuite, corpus: Corpus | None) -> Reading:
    workspace, library = Workspace(folder), Library(lambda: corpus)
    files = read_sources(found.queries, found.labels, workspace, None, library).files
    roles: dict[str, Role] = {n: r for file in files for n, r in file.layout.settings.items()}
    kept = read_sources(
        found.queries, found.labels, workspace, FieldSettings.giving(roles), library
    )
    return Reading(
        kept.suite,
        tuple(setting_lines(roles)),
        tuple(
            f"in {code(file.name)}, {meanings(file.layout.recognised)}"
            for file in files
            if file.layout.recognised
        ),
        tuple(
            f"{file.name}: {note.strip()}"
            for file in kept.files
            if (note := unread_note(file)) and file.layout.having(*TARGETS)
        ),
    )


def finds_answers(suite: Suite, corpus: Corpus) -> bool:
    """Whether any label is in the corpus, or has a chunk's id, which only a run can tell."""
    library = Library(lambda: corpus)
    return any(
        label.chunk_id
        or (label.quote and library.holders(label.quote))
        or (not label.quote and library.find(label.doc or ""))
        for query in suite
        for label in query.labels
    )


def is_own_corpus(folder: Path, found: FoundSuite, corpora: Sequence[tuple[str, ...]]) -> bool:
    """Whether the file of queries carries documents whose text the likeliest corpus lacks."""
    workspace = Workspace(folder)
    try:
        carried = carried_documents(found.queries, workspace, contexts=not corpora)
        if not carried or not corpora:
            return bool(carried)
        others = Library(lambda: read_corpus(corpora[0], workspace, opted_in=True))
        texts = [document.text for document in carried[:: len(carried) // 20 + 1]]
        return sum(bool(others.holders(text)) for text in texts) * 2 < len(texts)
    except RbotError:
        return False
