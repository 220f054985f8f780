"""Which files of a project are its queries, its labels and its corpus."""

from __future__ import annotations

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from rbot.vcs.git import Git
from rbot_retrieval.formats.cells import parts_of
from rbot_retrieval.formats.column_names import words_of
from rbot_retrieval.formats.columns import FieldSettings
from rbot_retrieval.formats.corpus import DOCUMENT_READERS, parse_document, read_corpus
from rbot_retrieval.formats.jsonlines import JSON_SUFFIXES, read_json
from rbot_retrieval.formats.queries import SUFFIXES
from rbot_retrieval.formats.references import Library
from rbot_retrieval.formats.suite import read_sources, read_suite
from rbot_retrieval.formats.text import suffix_of
from rbot_retrieval.model.documents import Corpus, Document
from rbot_retrieval.model.suite import Suite
from rbot_retrieval.system import globs
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.system.workspace import Workspace

_ROWS = JSON_SUFFIXES | {".csv", ".tsv", ".xlsx", ".parquet"}
EXTRACTED = (".pdf", ".docx", ".pptx", ".ipynb")
"""A corpus with one of these gets `documents = true`."""
_QUERIES = frozenset({"queries", "questions"})
_PERHAPS_QUERIES = _QUERIES | {
    "query",
    "golden",
    "gold",
    "eval",
    "evals",
    "testset",
    "topics",
    "qa",
}
_NOW_AND_THEN_QUERIES = words_of(
    "goldens goldset evalset evaluation truth groundtruth ratings benchmark dataset cases "
    "testcases squad promptfooconfig qry"
)
_LABELS = frozenset({"qrels", "qrel", "labels", "judgments", "judgements", "relevance"})
_OUTPUTS = frozenset({"results", "result", "run", "runs", "output", "outputs", "predictions"})
_CORPUS = frozenset(
    {"corpus", "documents", "articles", "passages", "collection", "knowledge", "kb"}
)
_PERHAPS_CORPUS = frozenset({"docs", "doc", "documentation", "content", "handbook", "wiki", "data"})
_NOT_CONTENT = frozenset({"templates", "static", "vendor", "build", "dist", "prompts", "tests"})
_BOILERPLATE = re.compile(
    r"(readme|licen[cs]e|changelog|changes|contributing|code_of_conduct|notice|authors|"
    r"requirements.*|constraints|cmakelists|robots)\.\w+",
    re.IGNORECASE,
)
_MOST_TRIED = 20


@dataclass(frozen=True, slots=True)
class FoundSuite:
    queries: str
    labels: tuple[str, ...]
    suite: Suite
    """As far as it can be read without the corpus."""
    cells: frozenset[str] = frozenset()
    """The values of the columns that may name or quote documents."""


def project_files(folder: Path) -> list[str]:
    """The files that git would add, without hidden ones and those of other projects below."""
    git = Git.find(folder)
    listed = Git(folder).visible_files() if git else [name for name, _ in globs.walk(folder, ".")]
    marks = ("/rbot.toml", "/pyvenv.cfg")
    others = tuple(name.rpartition("/")[0] + "/" for name in listed if name.endswith(marks))
    return sorted(
        name
        for name in listed
        if not re.search(r"(^|/)(\.|node_modules/)", name)
        and not name.startswith(others)
        and (folder / name).is_file()
    )


def find_suites(
    folder: Path, files: Sequence[str], *, join_labels: bool = True
) -> list[FoundSuite]:
    """Each file that reads as queries, the likeliest first, and with it any file of labels.

    If there is none, but one is plainly meant to be, this raises what is wrong with that one.
    """
    found, errors = [], []
    for name in sorted(filter(_may_be_queries, files), key=_by_name)[:_MOST_TRIED]:
        try:
            one = with_labels(folder, name, files if join_labels else ())
            # A config file with one `prompt` in it also reads as a query.
            is_sure = suffix_of(name) not in (".yaml", ".yml") and _words(name) & _PERHAPS_QUERIES
            found += [one] if is_sure or len(one.suite) > 1 else []
        except RbotError as error:
            errors += [error] if _words(posixpath.basename(name)) & _QUERIES else []
    if errors and not found:
        first = errors[0]
        fix = f"{first.fix or ''} If other files are meant, pass --queries and --labels.".strip()
        raise RbotError(first.problem, fix=fix, path=first.path, line=first.line)
    return sorted(found, key=lambda one: not any(query.labels for query in one.suite))


def with_labels(folder: Path, queries: str, files: Sequence[str]) -> FoundSuite:
    """A file of queries, and the nearest file of labels that fits it if it has none inside."""
    workspace = Workspace(folder)
    try:
        sources = read_sources(queries, (), workspace, None, Library())
    except RbotError as error:
        # Ids that repeat may be those of the answering documents, which the corpus will show.
        try:
            sources = read_sources(queries, (), workspace, FieldSettings(doc=("id",)), Library())
        except RbotError:
            raise error from None
    layout = sources.files[0].layout
    asked = layout.having("text", "stratum")
    cells = (
        cell for n, column in layout.columns.items() if n not in asked for cell in column.texts
    )
    alone = FoundSuite(queries, (), sources.suite, frozenset(cells))
    if any(query.labels for query in alone.suite):
        return alone

    def distance(name: str) -> tuple[int, bool, bool]:
        return -_shared(name, queries), "test" not in _words(name), "train" in _words(name)

    errors = []
    for name in sorted(filter(_may_be_labels, files), key=distance)[:_MOST_TRIED]:
        try:
            return FoundSuite(queries, (name,), read_suite(queries, (name,), workspace))
        except RbotError as error:
            beside = _shared(name, queries) >= queries.count("/")
            errors += [error] if beside and "qrels" in _words(name) else []
    if errors:
        # Going on without them would quietly leave the quality gates with nothing to measure.
        raise errors[0]
    return alone


def find_corpora(
    folder: Path,
    files: Sequence[str],
    found: FoundSuite | None,
    ingested: frozenset[str],
    *,
    only_labelled: bool,
) -> list[tuple[str, ...]]:
    """Values for `corpus`, the likeliest first.

    The documents that labels point at decide, and then the folders that the app's ingest names.
    """
    own = {found.queries, *found.labels} if found else set()
    labels = [label for query in (found.suite if found else ()) for label in query.labels]
    named = {label.doc for label in labels if label.doc}
    named |= {label.chunk_id.rpartition("#")[0] for label in labels if label.chunk_id}
    cells = named | (found.cells if found else set())
    pages = [name for name in files if name not in own and _is_page(name, named)]
    sizes = Counter(_home(name) for name in pages if _is_content(name))
    matches = Counter(top for name in pages for top, below in _splits(name) if below in named)
    exact = Counter(matches)
    matches |= Counter(map(_home, {*_loosely_named(pages, cells), *_quoted(folder, pages, found)}))
    for name in filter(_may_be_documents, files):
        if name not in own and (ids := _document_ids(folder, name)):
            sizes[name], matches[name] = len(ids), len(ids & cells)

    def likelihood(source: str) -> tuple[int, int, bool, int, bool, bool, int, str]:
        words, near = _words(source), _shared(source, found.queries) if found else 0
        plain, perhaps = not words & _CORPUS, not words & _PERHAPS_CORPUS
        is_ingested = source != "." and ingested.issuperset(source.split("/"))
        fits = -matches[source], -exact[source]
        return *fits, not is_ingested, -near, plain, perhaps, -sizes[source], source

    return [
        _sources(source, pages, own, named)
        for source in sorted({*+matches, *(() if only_labelled else sizes)}, key=likelihood)
    ]


def _loosely_named(pages: Sequence[str], cells: set[str]) -> set[str]:
    """The pages that a cell names in any way: by the end of a path, a bare name or a URL."""
    library = Library(lambda: Corpus(Document(name, "") for name in pages))
    names = (name for cell in cells if len(cell) < 300 for name in (cell, *parts_of(cell)))
    found = (library.find(library.without_ordinal(name) or name) for name in names)
    return {target.doc for target in found if target and _is_content(target.doc)}


def _quoted(folder: Path, pages: Sequence[str], found: FoundSuite | None) -> Iterator[str]:
    """The pages that hold a quote whose label names no document."""
    labels = (label for query in (found.suite if found else ()) for label in query.labels)
    quotes = [" ".join(each.quote.split()) for each in labels if each.quote and not each.doc]
    quotes += [" ".join(c.split()) for c in sorted(found.cells if found else ()) if len(c) > 30]
    quotes = quotes[:: len(quotes) // (5 * _MOST_TRIED) + 1]
    for name in filter(_is_content, pages) if quotes else ():
        with suppress(OSError):
            text = " ".join((folder / name).read_text("utf-8", "replace").split())
            if any(quote in text for quote in quotes):
                yield name


def _sources(source: str, pages: Sequence[str], own: set[str], named: set[str]) -> tuple[str, ...]:
    if source != ".":
        inside = [name for name in sorted(own) if name.startswith(f"{source}/")]
        return (source, *(f"!{name}" for name in inside))
    # Patterns, since the top folder holds much else. They keep each path as the id.
    wanted = [name for name in pages if name in named] or [
        name for name in pages if "/" not in name and _is_content(name)
    ]
    patterns = sorted({"**/" * ("/" in name) + f"*{Path(name).suffix}" for name in wanted})
    unwanted = [name for name in pages if not _is_content(name) and name not in named]
    left_out = [name for name in (*unwanted, *sorted(own)) if globs.matches(name, patterns)]
    return (*patterns, *(f"!{name}" for name in left_out))


def _home(name: str) -> str:
    """The folder that a page would be part of: the one named like a corpus, or else the highest."""
    folders = name.split("/")[:-1]
    for vocabulary in (_CORPUS, _PERHAPS_CORPUS - {"data"}):
        for depth, part in enumerate(folders, 1):
            if _words(part) & vocabulary:
                return "/".join(folders[:depth])
    return folders[0] if folders else "."


def _splits(name: str) -> Iterator[tuple[str, str]]:
    """Each folder above a file, with the id that the file would have below it."""
    parts = name.split("/")
    for depth in range(len(parts)):
        yield "/".join(parts[:depth]) or ".", "/".join(parts[depth:])


def _is_page(name: str, named: set[str]) -> bool:
    """A notebook is more often an experiment than a document, so a label has to name it."""
    if suffix_of(name) == ".ipynb":
        return any(below in named for _, below in _splits(name))
    return suffix_of(name) in DOCUMENT_READERS or suffix_of(name) in EXTRACTED


def _document_ids(folder: Path, name: str) -> set[str]:
    with suppress(RbotError, ValueError):
        if suffix_of(name) in JSON_SUFFIXES:
            return {parse_document(record).id for _, record in read_json(folder / name, name)}
        rows = read_corpus([name], Workspace(folder))
        return {row.id for row in rows if row.source and row.source.line}
    return set()


def _is_content(name: str) -> bool:
    above, base = posixpath.split(name)
    return not (_BOILERPLATE.fullmatch(base) or _words(above) & _NOT_CONTENT)


def _may_be_documents(name: str) -> bool:
    is_named = _words(name) & (_CORPUS | _PERHAPS_CORPUS)
    others = _words(posixpath.basename(name)) & (_PERHAPS_QUERIES | _LABELS | _OUTPUTS)
    return suffix_of(name) in _ROWS and bool(is_named) and not others


def _may_be_queries(name: str) -> bool:
    words = _words(posixpath.basename(name))
    if words & (_LABELS | _OUTPUTS):
        return False
    if suffix_of(name) == ".txt":
        # Any text reads as one query a line, so the name has to leave no doubt.
        return words <= _QUERIES | {"txt", "gz", "test", "eval", "dev"} and bool(words & _QUERIES)
    is_named = words & _PERHAPS_QUERIES or words_of(" ".join(words)) & _NOW_AND_THEN_QUERIES
    return bool(is_named) and suffix_of(name) in {*SUFFIXES, ".qry", ".xml"}


def _may_be_labels(name: str) -> bool:
    words = _words(name)
    if "qrels" in words:
        return suffix_of(name) not in (".md", ".py")
    return bool(words & _LABELS) and suffix_of(name) in SUFFIXES


def _by_name(name: str) -> tuple[bool, bool, bool, int, str]:
    words = _words(posixpath.basename(name))
    return (
        not words & _QUERIES,
        not words & _PERHAPS_QUERIES,
        "train" in words,
        name.count("/"),
        name,
    )


def _shared(one: str, other: str) -> int:
    """How many folders two paths have in common."""
    return len(posixpath.commonprefix([one.split("/")[:-1], other.split("/")[:-1]]))


def _words(path: str) -> set[str]:
    return set(re.findall(r"[a-z]+", path.lower()))
