"""Trying suites against corpora, to take the pair in which the labels find most."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from rbot.config.file import CONFIG
from rbot.onboarding.corpora import EXTRACTED
from rbot.onboarding.golden import Reading, answered, read_golden_set
from rbot.onboarding.record_files import TABLES
from rbot.onboarding.survey import (
    FoundSuite,
)
from rbot_retrieval.formats.carried import read_documents
from rbot_retrieval.formats.text import suffix_of
from rbot_retrieval.model.documents import Corpus
from rbot_retrieval.system import globs
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.system.workspace import Workspace

_MOST_SUITES = _MOST_CORPORA = 4


class Inputs(NamedTuple):
    found: FoundSuite | None
    corpora: list[tuple[str, ...]]
    corpus: Corpus | None
    documents: bool
    lacking: list[str]
    reading: Reading

    @property
    def answered(self) -> int:
        return answered(self.reading.suite, self.corpus)


def read_inputs(
    folder: Path,
    files: list[str],
    found: FoundSuite | None,
    corpora: list[tuple[str, ...]],
    starter: Callable[[Corpus | None], Reading],
    *,
    runs_app: bool,
) -> Inputs:
    if not corpora and not (runs_app and found):
        raise RbotError(
            "rbot found no documents here: no text, PDF, Office or JSONL file that git would add.",
            path=None if folder == Path.cwd() else os.path.relpath(folder),
            fix="Name them with --corpus. If they live in a store, pass --retriever and --queries.",
        )
    corpora = corpora or [()]
    corpus, documents, lacking = _corpus(folder, corpora[0], files, found)
    reading = (
        read_golden_set(folder, found, corpus, runs_app=runs_app) if found else starter(corpus)
    )
    return Inputs(found, corpora, corpus, documents, lacking, reading)


def best_corpus(
    corpora: list[tuple[str, ...]], read: Callable[[list[tuple[str, ...]]], Inputs]
) -> Inputs:
    """The likeliest corpus, unless it lacks most answers and another has twice as many."""
    best = read(corpora)
    found, asked = best.found, len(best.reading.suite)
    if not found or not (found.names or found.is_golden or any(q.labels for q in found.suite)):
        return best
    for sources in corpora[1:_MOST_CORPORA]:
        if (most := best.answered) * 2 >= asked:
            break
        with suppress(RbotError):
            other = read([sources, *(own for own in corpora if own != sources)])
            best = other if other.answered > max(2 * most, asked / 3) else best
    return best


def best_suite(
    suites: Sequence[FoundSuite | None], read: Callable[[FoundSuite | None], Inputs]
) -> Inputs:
    """The likeliest suite, unless its labels find nothing in the corpus and those of another do."""
    first = read(suites[0])
    if len(suites) > 1 and first.corpus and not first.answered:
        for found in suites[1:_MOST_SUITES]:
            with suppress(RbotError):
                if (other := read(found)).corpus and other.answered:
                    return other
    return first


def _corpus(
    folder: Path, sources: tuple[str, ...], files: list[str], found: FoundSuite | None
) -> tuple[Corpus | None, bool, list[str]]:
    """The corpus, whether it needs `documents = true`, and what stands in the way of that."""
    if not sources:
        return None, False, []
    workspace, own = Workspace(folder), found.queries if found else None
    named = {posixpath.basename(name) for name in (found.names if found else ())}
    tables = (n for n in files if suffix_of(n) in TABLES and posixpath.basename(n) in named)
    extracted = (name for name in files if name.lower().endswith(EXTRACTED))
    if not any(globs.matches(name, sources) for name in (*extracted, *tables)):
        corpus = read_documents(sources, own, workspace)
        # A table that is all of the corpus has its documents in its rows.
        if len(corpus) > 1 or suffix_of(corpus.documents[0].id) not in TABLES:
            return corpus, False, []
    try:
        return read_documents(sources, own, workspace, opted_in=True), True, []
    except RbotError as error:
        # One PDF among many pages is no reason to write nothing.
        with suppress(RbotError):
            remark = (
                f"{error} Then set `documents = true` in {CONFIG}, and run `rbot init --force`."
            )
            return read_documents(sources, own, workspace), False, [" ".join(remark.split())]
        raise
