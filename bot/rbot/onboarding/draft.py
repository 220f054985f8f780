"""A first config for a folder, from what it holds and what the user names."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from rbot.onboarding.frameworks import Code, Splitter, read_code
from rbot.onboarding.rendering import render
from rbot.onboarding.survey import FoundSuite, find_corpora, find_suites, project_files, with_labels
from rbot_analyzers.wording import code, count, some
from rbot_retrieval import globs
from rbot_retrieval.documents import Corpus
from rbot_retrieval.errors import RbotError
from rbot_retrieval.formats.corpus import read_corpus
from rbot_retrieval.formats.suite import read_suite, write_queries
from rbot_retrieval.locating.names import Names
from rbot_retrieval.queries import Suite
from rbot_retrieval.workspace import Workspace

CONFIG = "rbot.toml"
_STARTER_FILE = "eval/queries.jsonl"
_STARTER_SIZE = 100
_REQUIREMENTS = ("requirements.txt", "pyproject.toml", "uv.lock", "poetry.lock")
_LONGEST_PASSAGE = 2000
"""Characters. Records that are mostly shorter are passages already, and are not cut."""


@dataclass(frozen=True, slots=True)
class Named:
    """The inputs that the user names, by paths from the project's folder."""

    corpus: tuple[str, ...] = ()
    queries: str | None = None
    labels: tuple[str, ...] = ()
    retriever: str | None = None


@dataclass(frozen=True, slots=True)
class Draft:
    corpus: tuple[str, ...]
    queries: str
    labels: tuple[str, ...]
    retriever: str | None
    suggested: str | None
    """A retriever that was found. It is run only once the user has chosen it."""
    watch: tuple[str, ...]
    """A first guess at what that retriever reads."""
    splitter: Splitter | None
    is_chunked: bool
    starter: str | None
    """The text of a queries file that is yet to be written."""
    found: tuple[str, ...]
    remarks: tuple[str, ...]

    @property
    def is_starter(self) -> bool:
        return self.starter is not None

    def files(self) -> dict[str, str]:
        starter = {self.queries: self.starter} if self.starter else {}
        return {**starter, CONFIG: render(CONFIG, draft=self)}


def draft_project(folder: Path, named: Named) -> Draft:
    """Read every input that the config will name, so that nothing is written for a broken one."""
    files = project_files(folder)
    found, *other_suites = _suites(folder, files, named) or [None]
    sources, *other_corpora = _corpora(folder, files, named, found) or [()]
    if not sources and not (named.retriever and found):
        raise RbotError(
            "rbot found no documents here: no Markdown, text, HTML or JSONL that git would add.",
            path=None if folder == Path.cwd() else os.path.relpath(folder),
            fix="Name them with --corpus. If they live in a store, pass --retriever and --queries.",
        )
    corpus = read_corpus(sources, Workspace(folder)) if sources else None
    suite = found.suite if found else _starter(folder, corpus)
    python = read_code(folder, files)
    remarks = _remarks(named, python, suite, corpus)
    if others := [other.queries for other in other_suites if other]:
        remarks.append(
            f"Other files hold queries too: {some(others)}. "
            "For a monorepo, name each project: `rbot init FOLDER FOLDER`."
        )
    if other_corpora and not any(query.labels for query in (found.suite if found else ())):
        remarks.append(
            f"The corpus is a guess. Also possible: {some([c[0] for c in other_corpora])}."
        )
    return Draft(
        corpus=sources,
        queries=found.queries if found else _STARTER_FILE,
        labels=found.labels if found else (),
        retriever=named.retriever,
        suggested=next(iter(python.retrievers), None),
        watch=_watch(named.retriever or next(iter(python.retrievers), ""), files),
        splitter=python.splitter,
        is_chunked=not named.retriever and bool(python.splitter or _needs_chunks(corpus)),
        starter=None if found else write_queries(suite),
        found=_found(sources, corpus, found, suite),
        remarks=tuple(remarks),
    )


def _watch(target: str, files: list[str]) -> tuple[str, ...]:
    file = target.rpartition(":")[0]
    if file not in files:
        return "app/**", "requirements.txt"
    top, inside, _ = file.partition("/")
    return f"{top}/**" if inside else "*.py", *(name for name in _REQUIREMENTS if name in files)


def _suites(folder: Path, files: list[str], named: Named) -> list[FoundSuite | None]:
    if named.queries and not named.labels:
        return [with_labels(folder, globs.tidy(named.queries), files)]
    if not named.labels:
        return [*find_suites(folder, files)]
    candidates = [] if named.queries else find_suites(folder, files, join_labels=False)
    queries = candidates[0].queries if candidates else named.queries
    if queries is None:
        raise RbotError("rbot found no queries for these labels.", fix="Name them with --queries.")
    suite = read_suite(queries, named.labels, Workspace(folder))
    return [FoundSuite(globs.tidy(queries), tuple(map(globs.tidy, named.labels)), suite)]


def _corpora(
    folder: Path, files: list[str], named: Named, found: FoundSuite | None
) -> list[tuple[str, ...]]:
    if named.corpus:
        return [tuple(map(globs.tidy, named.corpus))]
    # A retriever may search a store, and then a folder that no label names is not its corpus.
    return find_corpora(folder, files, found, only_labelled=bool(named.retriever and found))


def _starter(folder: Path, corpus: Corpus | None) -> Suite:
    from rbot.forge import starter_queries

    if (folder / _STARTER_FILE).exists():
        raise RbotError(
            "is there but git ignores it, so rbot neither uses nor replaces it.",
            path=_STARTER_FILE,
            fix="Name it with --queries.",
        )
    suite = Suite(starter_queries(corpus, _STARTER_SIZE) if corpus else ())
    if not len(suite):
        raise RbotError(
            "There are no queries here, and the corpus is too small to make any from.",
            fix="Write some in queries.txt, one a line, or name other documents with --corpus.",
        )
    return suite


def _needs_chunks(corpus: Corpus | None) -> bool:
    if corpus is None:
        return False
    are_files = any(document.source and document.source.line is None for document in corpus)
    return are_files or median(len(document.text) for document in corpus) > _LONGEST_PASSAGE


def _found(
    sources: tuple[str, ...], corpus: Corpus | None, found: FoundSuite | None, suite: Suite
) -> tuple[str, ...]:
    labels = count(sum(len(query.labels) for query in suite), "label")
    queries = count(len(suite), "query")
    lines = [f"{count(len(corpus), 'document')} in {some(sources[:1])}"] if corpus else []
    if found is None:
        return (*lines, f"no queries, so it made {queries} with {labels}, marked synthetic")
    where = f" in {some(found.labels)}" if found.labels else ""
    return (*lines, f"{queries} in {code(found.queries)}, with {labels}{where}")


def _remarks(named: Named, python: Code, suite: Suite, corpus: Corpus | None) -> list[str]:
    remarks = [*suite.warnings, *(corpus.warnings if corpus else ())]
    docs = {label.doc for query in suite for label in query.labels if label.doc}
    if corpus and docs and not any(doc in corpus for doc in docs):
        ids = [document.id for document in corpus]
        remarks.append(
            f"The labels name {some(sorted(docs))}, and the corpus has {some(ids)}. "
            f"Correct `corpus` in {CONFIG}."
        )
    if corpus and not docs and (column := _column_of_documents(suite, corpus)):
        remarks.append(
            f"The queries' {code(column)} names documents, and is not read. "
            "To make those the labels' documents, call it `doc`."
        )
    if not named.retriever and (python.retrievers or python.frameworks):
        remarks.append(unreviewed(python))
    return remarks


def _column_of_documents(suite: Suite, corpus: Corpus) -> str | None:
    """A name such as `source` may as well say where a question came from, so it is no label."""
    names = Names(corpus)
    rows = [query.extra for query in suite]
    rows += [label.extra for query in suite for label in query.labels]
    cells = (cell for row in rows for cell in row.items())
    return next((k for k, value in cells if isinstance(value, str) and names.document(value)), None)


def unreviewed(python: Code) -> str:
    """Says that a project has retrieval code that no stage runs."""
    kind = " and ".join(python.frameworks) or "own"
    target = f" for {code(python.retrievers[0])}" if python.retrievers else ""
    return (
        f"No stage runs your {kind} code, so a change to it goes unreviewed. "
        f"Add a `python` stage{target} to the config."
    )
