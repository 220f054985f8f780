"""Which files of a project are its corpus."""

from __future__ import annotations

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from pathlib import Path

from rbot.onboarding.record_files import (
    CORPUS,
    PERHAPS_CORPUS,
    ROWS,
    TABLES,
    Clues,
    holds,
    is_test_set,
    record_corpora,
)
from rbot.onboarding.survey import (
    MOST_TRIED,
    FoundSuite,
    nearest_small,
    path_words,
    shared_folders,
)
from rbot_retrieval.formats.cells import parts_of
from rbot_retrieval.formats.corpus import DOCUMENT_READERS
from rbot_retrieval.formats.library import Library
from rbot_retrieval.formats.names import SUFFIX
from rbot_retrieval.formats.text import suffix_of
from rbot_retrieval.model.documents import Corpus, Document
from rbot_retrieval.system import globs

EXTRACTED = (".pdf", ".docx", ".pptx", ".ipynb")
"""A corpus with one of these gets `documents = true`."""
_NOT_CONTENT = frozenset({"templates", "static", "vendor", "build", "dist", "prompts", "tests"})
_BOILERPLATE = re.compile(
    r"(readme|licen[cs]e|changelog|changes|contributing|code_of_conduct|notice|authors|"
    r"requirements.*|constraints|cmakelists|robots)\.\w+",
    re.IGNORECASE,
)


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
    # A path from the top finds its document in a narrower corpus too.
    exact = Counter({top: number for top, number in matches.items() if top != "."})
    quotes = _quotes(found)
    names = found.names if found else frozenset()
    others = _other_files([name for name in files if name not in own], names | named)
    labelled = {*_loosely_named(pages, cells), *_quoted(folder, pages, quotes)}
    matches |= Counter(map(_home, labelled))
    tables = [name for name in files if suffix_of(name) in ROWS and name not in own]
    records = record_corpora(folder, files, tables, found, Clues(named, cells, names, quotes))
    for name, candidate in records.items():
        matches[name] = candidate.matches
        sizes.update({name: candidate.size} if candidate.size else {})

    def likelihood(source: str) -> tuple[int, int, bool, int, bool, bool, int, int, str]:
        words, near = path_words(source), shared_folders(source, found.queries) if found else 0
        plain, perhaps = not words & CORPUS, not words & PERHAPS_CORPUS
        is_ingested = source != "." and ingested.issuperset(source.split("/"))
        fits = -matches[source], -exact[source]
        length = records[source].characters if source in records else 0
        return *fits, not is_ingested, -near, plain, perhaps, -sizes[source], -length, source

    unwanted = _evaluations(tables, own, labelled) | own

    def sources(source: str) -> tuple[str, ...]:
        if source in records:
            return records[source].sources
        tests = _test_sets(folder, source, [*pages, *others], tables)
        return _sources(source, pages, sorted(unwanted.union(tests)), named)

    ranked = sorted({*+matches, *(() if only_labelled else sizes)}, key=likelihood)
    code = {name for name in others if suffix_of(name) not in ROWS}
    is_code = len(code) > max(matches.values(), default=0)
    return [*([_code(code | labelled, unwanted)] if is_code else ()), *map(sources, ranked)]


def _other_files(files: Sequence[str], names: Set[str]) -> set[str]:
    """The files that labels name with their suffix, and that a folder does not give by itself."""
    wanted = [name for name in names if SUFFIX.search(name) and not _is_page(name, set())]
    library = Library(lambda: Corpus(Document(name, "") for name in files))
    found = ((name, library.find(name)) for name in wanted)
    return {t.doc for name, t in found if t and suffix_of(t.doc) == suffix_of(name)}


def _code(named: Set[str], unwanted: Set[str]) -> tuple[str, ...]:
    """Patterns for all files of the kinds that the labels name."""
    above = posixpath.commonpath([posixpath.dirname(name) for name in named]).split("/")[0]
    patterns = sorted({posixpath.join(above, f"**/*{suffix_of(name)}") for name in named})
    folders = (name for name in unwanted if not suffix_of(name) and name.startswith(above))
    return (*patterns, *(f"!{name}" for name in sorted(folders)))


def _test_sets(folder: Path, source: str, pages: Sequence[str], tables: Sequence[str]) -> list[str]:
    """Where a folder's PDFs are read, so are its tables, and one of questions would be found."""
    inside = f"{source}/"
    if not any(n.startswith(inside) and suffix_of(n) in (*EXTRACTED, *TABLES) for n in pages):
        return []
    own = (name for name in tables if name.startswith(inside) and suffix_of(name) in TABLES)
    small = nearest_small(folder, own, "")
    return [name for name in small if is_test_set(folder, name)]


def _evaluations(tables: Sequence[str], own: set[str], labelled: set[str]) -> set[str]:
    """Folders of test sets and results, whose reports quote the very questions that are asked."""
    named = (re.match(r"(?i)(.*/(?:evals?|evaluations?))/", name) for name in (*tables, *own))
    folders = {each[1] for each in named if each}
    return {own for own in folders if not any(page.startswith(f"{own}/") for page in labelled)}


def _loosely_named(pages: Sequence[str], cells: set[str]) -> set[str]:
    """The pages that a cell names in any way: by the end of a path, a bare name or a URL."""
    library = Library(lambda: Corpus(Document(name, "") for name in pages))
    names = (name for cell in cells if len(cell) < 300 for name in (cell, *parts_of(cell)))
    found = ((name, library.find(library.without_ordinal(name) or name)) for name in names)
    # A bare word, such as a topic, starts some file's name by chance.
    sure = (t for name, t in found if t and (not t.is_short or re.search(r"\d", name)))
    return {target.doc for target in sure if _is_content(target.doc)}


def _quotes(found: FoundSuite | None) -> list[str]:
    """Some of the quotes whose labels name no document, and of the cells that may be such."""
    labels = (label for query in (found.suite if found else ()) for label in query.labels)
    quotes = [" ".join(each.quote.split()) for each in labels if each.quote and not each.doc]
    quotes += [" ".join(c.split()) for c in sorted(found.cells if found else ()) if len(c) > 30]
    return quotes[:: len(quotes) // (5 * MOST_TRIED) + 1]


def _quoted(folder: Path, pages: Sequence[str], quotes: Sequence[str]) -> Iterator[str]:
    for name in filter(_is_content, pages) if quotes else ():
        with suppress(OSError):
            if holds((folder / name).read_text("utf-8", "replace"), quotes):
                yield name


def _sources(
    source: str, pages: Sequence[str], own: Sequence[str], named: set[str]
) -> tuple[str, ...]:
    """`own` are the files and folders of the evaluation, which are no documents."""
    if source != ".":
        inside = [name for name in own if name.startswith(f"{source}/")]
        folders = tuple(f"{name}/" for name in inside)
        return (source, *(f"!{name}" for name in inside if not name.startswith(folders)))
    # Patterns, since the top folder holds much else. They keep each path as the id.
    wanted = [name for name in pages if name in named] or [
        name for name in pages if "/" not in name and _is_content(name)
    ]
    patterns = sorted({"**/" * ("/" in name) + f"*{Path(name).suffix}" for name in wanted})
    unwanted = [name for name in pages if not _is_content(name) and name not in named]
    left_out = [name for name in (*unwanted, *own) if globs.matches(name, patterns)]
    return (*patterns, *(f"!{name}" for name in left_out))


def _home(name: str) -> str:
    """The folder that a page would be part of: the one named like a corpus, or else the highest."""
    folders = name.split("/")[:-1]
    for vocabulary in (CORPUS, PERHAPS_CORPUS - {"data"}):
        for depth, part in enumerate(folders, 1):
            if path_words(part) & vocabulary:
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


def _is_content(name: str) -> bool:
    above, base = posixpath.split(name)
    return not (_BOILERPLATE.fullmatch(base) or path_words(above) & _NOT_CONTENT)
