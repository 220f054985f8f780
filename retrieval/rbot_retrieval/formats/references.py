"""The document that a label means by a path, a bare name, a title or a URL."""

from __future__ import annotations

import posixpath
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from rbot_retrieval.formats.column_names import words_of
from rbot_retrieval.formats.document_records import NAMING, RECORD
from rbot_retrieval.formats.fields import folded, listing
from rbot_retrieval.formats.snapshot import text_hash
from rbot_retrieval.model.documents import Corpus, Document
from rbot_retrieval.model.suite import Label
from rbot_retrieval.system.digests import utf8
from rbot_retrieval.text.quotes import fold, squeeze

_PAGE = re.compile(
    r"(.+?)(?:[\s,;:#_(\[-]+(?:pages?|pp?|pg)[\s.=:_-]*|(?<=\.pdf):+)(\d{1,5})[)\]]?", re.IGNORECASE
)
_FRAGMENT = re.compile(r"(.*?)#(.+)|(.+\.[A-Za-z]{2,8})\s*(?:::?|[>§(]| [-–—] )\s*(.+)", re.DOTALL)
_ORDINAL = re.compile(r"(.+?)[\s#:_/-]+(?:(?:chunk|part|c)[\s:_-]*)?\d{1,6}", re.IGNORECASE)
_SUFFIX = re.compile(r"\.[a-z][a-z0-9]{0,7}$")
_URL = re.compile(r"[a-z][a-z0-9+.-]*://", re.IGNORECASE)
_HEADING = re.compile(r"^```.*?^```|^(#{1,6})[ \t]+([^\n]+)", re.MULTILINE | re.DOTALL)
_IN_ORDER = re.compile(r"\d{1,3}[ _.-]+(\D.*)\.\w+")
_NUMBERED = re.compile(r"(?:section-)?(\d+(?:-\d+)*)(?:-|$)")
_PAGE_PART = "page="
_MOST_SEARCHED = 20_000_000
"""How many characters of a corpus are searched without an index."""


class Target(NamedTuple):
    doc: str
    literal: bool
    """Whether the name is the document's id, path or URL, which no other word is by chance."""
    part: str | None = None
    """`page=3`, a heading, or a chunk's number."""
    is_short: bool = False
    """Whether the name is only the first words of the file's, as `Tesla` of `Tesla_10k.pdf`."""


class Library:
    """A corpus prepared for telling what a name or a text points at. It is read on first use."""

    def __init__(self, corpus: Callable[[], Corpus | None] = lambda: None) -> None:
        self._read = corpus
        self._targets: dict[str, Target | None] = {}

    @cached_property
    def corpus(self) -> Corpus | None:
        return self._read()

    def find(self, name: str) -> Target | None:
        """The one document that a name fits."""
        if name not in self._targets:
            self._targets[name] = next(filter(None, self._readings(name)), None)
        return self._targets[name]

    def matching(self, name: str) -> list[str]:
        """The documents in a folder, or that a name with `*` fits, from any folder of their ids."""
        if name.endswith("/") and not _URL.match(name) and not self.find(name):
            name += "*"
        if "*" not in name or not _key(name) or name in self._documents:
            return []
        ids = (document.id for document in self._documents)
        return [doc for doc in ids if fnmatchcase(doc, name) or fnmatchcase(doc, f"*/{name}")]

    def without_ordinal(self, name: str) -> str | None:
        """The document's name within an id that another splitter gave, as `faq.md_chunk_3`."""
        cut = _ORDINAL.fullmatch(name)
        if not cut or not self.find(cut[1]):
            return None
        target = self.find(name)
        return (
            cut[1] if not target or ("#" not in name and (target.part or "").isdecimal()) else None
        )

    def holders(self, text: str, among: Iterable[str] | None = None) -> list[str]:
        """The documents in which a text stands, of all or of the named ones."""
        needle = squeeze(text)
        if among is not None:
            return [
                name
                for name in among
                if (target := self.find(name)) and needle in self._squeezed[target.doc]
            ]
        docs: Iterable[str] = self._squeezed
        if (index := self._candidates) is not None and (likely := index(needle)) is not None:
            docs = likely
        return [doc for doc in docs if needle in self._squeezed[doc]] if needle else []

    def has_text(self, text: str) -> bool:
        """Whether a text stands in the corpus, if need be without its markup and typography."""
        needle = fold(text)
        return bool(self.holders(text)) or (bool(needle) and needle in self._folded)

    def has_heading(self, heading: str) -> bool:
        return _heading_key(heading) in self._headings

    def part_of(self, doc: str, part: str) -> tuple[int, int] | None:
        """Where a page, or the section under a heading, stands in a document."""
        document = self._documents[doc]
        if part.startswith(_PAGE_PART):
            number, starts = part.removeprefix(_PAGE_PART), (*document.pages, len(document.text))
            if not number.isdecimal() or not 0 < int(number) < len(starts):
                return None
            start, end = starts[int(number) - 1 : int(number) + 1]
            return (start, end) if document.text[start:end].strip() else None
        spans = [span for own, span in self._headings.get(_heading_key(part), ()) if own == doc]
        return spans[0] if len(spans) == 1 else None

    @property
    def _documents(self) -> Corpus:
        return self.corpus or Corpus(())

    def _readings(self, name: str) -> Iterator[Target | None]:
        page, fragment = _PAGE.fullmatch(name), _FRAGMENT.fullmatch(name)
        if name in self._documents or not (page or fragment) or self._by_alias(name):
            yield self._whole(name)
        if page and (target := self._whole(page[1])):
            yield target._replace(part=f"{_PAGE_PART}{int(page[2])}")
        if fragment:
            whole, part = fragment[1] or fragment[3], fragment[2] or fragment[4]
            part = part if "(" in part else part.removesuffix(")")
            target = self._whole(whole) if whole else self._having(part)
            yield target and target._replace(part=part)
        yield self._whole(name)

    def _having(self, part: str) -> Target | None:
        docs = [document.id for document in self._documents if self.part_of(document.id, part)]
        return Target(docs[0], False) if len(docs) == 1 else None

    def _whole(self, name: str) -> Target | None:
        if name in self._documents:
            return Target(name, True)
        if target := self._by_alias(name):
            return target
        # A data frame writes 7 as 7.0 once its column has a gap.
        if (whole := name.removesuffix(".0")).isdecimal() and whole in self._documents:
            return Target(whole, True)
        parts, suffix = _segments(name)
        fits = [
            ((own_suffix == suffix, len(own) == len(parts), min(len(own), len(parts))), doc)
            for own, own_suffix, doc in self._by_stem.get(parts[-1], ())
            if own[-len(parts) :] == parts[-len(own) :]
        ]
        best = max((fit for fit, _ in fits), default=None)
        docs = {doc for fit, doc in fits if fit == best}
        if fits:
            literal = bool(suffix) or len(parts) > 1
            return Target(docs.pop(), literal) if len(docs) == 1 else None
        titled = self._by_title.get(_key(name))
        docs = titled or self._by_start.get(_key(name), set())
        return Target(next(iter(docs)), False, is_short=not titled) if len(docs) == 1 else None

    def _by_alias(self, name: str) -> Target | None:
        docs = self._aliases.get(name.strip().rstrip("/"), ())
        return Target(next(iter(docs)), True) if len(docs) == 1 else None

    @cached_property
    def _by_stem(self) -> dict[str, list[tuple[tuple[str, ...], str, str]]]:
        """Each document's paths, by their last name."""
        index = defaultdict(list)
        for document in self._documents:
            for path in {document.id, _file_of(document) or document.id}:
                parts, suffix = _segments(path)
                index[parts[-1]].append((parts, suffix, document.id))
                if len(parts) > 1 and parts[-1] in ("index", "readme"):
                    index[parts[-2]].append((parts[:-1], "/", document.id))
        return index

    @cached_property
    def _by_start(self) -> dict[str, set[str]]:
        """The documents that are files, by the first words of their names, also after a number."""
        index = defaultdict(set)
        for stem, paths in self._by_stem.items():
            files = [doc for _, suffix, doc in paths if suffix]
            for name in {stem, re.sub(r"^(?:\d+-)+", "", stem)} if files else ():
                for end in re.finditer("-|$", name):
                    index[name[: end.start()]].update(files)
        return index

    @cached_property
    def _aliases(self) -> dict[str, set[str]]:
        index = defaultdict(set)
        for document in self._documents:
            for key, value in document.metadata.items():
                if isinstance(value, str) and _is_naming(key):
                    index[value.rstrip("/")].add(document.id)
        return index

    @cached_property
    def _by_title(self) -> dict[str, set[str]]:
        index = defaultdict(set)
        for document in self._documents:
            heading = _HEADING.search(document.text, 0, 1000)
            first = heading[2] if heading and heading[1] == "#" else ""
            if title := _key(document.title or first):
                index[title].add(document.id)
            if numbered := _IN_ORDER.fullmatch(posixpath.basename(document.id)):
                index[_key(numbered[1])].add(document.id)
        return index

    @cached_property
    def _headings(self) -> dict[str, list[tuple[str, tuple[int, int]]]]:
        index = defaultdict(list)
        for document in self._documents:
            found = [each for each in _HEADING.finditer(document.text) if each[1]]
            for at, heading in enumerate(found, 1):
                ends = (n.start() for n in found[at:] if len(n[1]) <= len(heading[1]))
                span = heading.start(), next(ends, len(document.text))
                number = _NUMBERED.match(_key(heading[2]))
                for key in {_heading_key(heading[2]), *(number.groups() if number else ())}:
                    index[key].append((document.id, span))
        return index

    @cached_property
    def _squeezed(self) -> dict[str, str]:
        return {document.id: squeeze(document.text) for document in self._documents}

    @cached_property
    def _folded(self) -> str:
        is_small = self._candidates is None
        return "\0".join(fold(document.text) for document in self._documents) if is_small else ""

    @cached_property
    def _candidates(self) -> Callable[[str], set[str] | None] | None:
        if sum(map(len, self._squeezed.values())) <= _MOST_SEARCHED:
            return None
        from rbot_retrieval.text.block_index import BlockIndex

        index, ids = BlockIndex(map(utf8, self._squeezed.values()), 20), list(self._squeezed)
        return lambda needle: (
            {ids[at] for at, _ in index.candidates(utf8(needle))}
            if len(needle) >= index.shortest
            else None
        )


@lru_cache(maxsize=1024)
def _is_naming(key: str) -> bool:
    words = words_of(key)
    is_own = words <= NAMING | {"doc", "document"} and bool(words & NAMING - {"title"})
    return is_own or folded(key) == "sourceurl" or RECORD.field_of(key) == "id"


def _file_of(document: Document) -> str | None:
    source = document.source
    is_file = source and posixpath.basename(source.path) == posixpath.basename(document.id)
    return source.path if source and is_file else None


def _key(text: str) -> str:
    return re.sub(r"[\W_]+", "-", unicodedata.normalize("NFC", text).casefold()).strip("-")


def _heading_key(heading: str) -> str:
    """The last heading of a trail such as `Billing > 2.1 Refunds`: its words, or its number."""
    key = _key(re.split(" [>›→] ", heading)[-1])
    number = _NUMBERED.match(key)
    return (key[number.end() :] or number[1]) if number else key


def _segments(name: str) -> tuple[tuple[str, ...], str]:
    """A path's names without case and punctuation, and apart from them its suffix."""
    path = name.strip().replace("\\", "/").lower()
    if scheme := _URL.match(path):
        path = unquote(path[scheme.end() :].partition("?")[0]).rstrip("/")
    suffix = _SUFFIX.search(path)
    names = path[: suffix.start() if suffix else None].split("/")
    return tuple(filter(None, map(_key, names))) or ("",), suffix[0] if suffix else ""


def chunk_label(label: Label, text: str) -> Label:
    """The label for a whole passage, of which any part may be the answer."""
    return replace(label, quote=text, text_hash=text_hash(text))


class References:
    """Points a suite's labels at the documents that their names fit."""

    def __init__(
        self, library: Library, names: Collection[str], carried: Mapping[str, str], *, as_ids: bool
    ) -> None:
        """`names` are all that the labels use, and `carried` is the text that their file has.

        `as_ids` says that the names stand in columns that are meant for ids.
        """
        self._as_ids = as_ids
        self._library = library
        self._names = names
        self._carried = carried
        self._lost_parts: dict[str, None] = {}

    @property
    def warnings(self) -> list[str]:
        told = (
            "These labels count for their whole document, which has no such page or heading: "
            f"{listing(list(self._lost_parts), 3)}."
        )
        return [told] * bool(self._lost_parts)

    def resolve(self, label: Label) -> tuple[Label, ...]:
        """The label by the corpus's own ids. Only a pattern gives several."""
        name = label.doc or label.chunk_id
        if name is None or (corpus := self._library.corpus) is None or name in corpus:
            return (label,)
        if label.kind == "document" and name in self._carried:
            return (chunk_label(replace(label, doc=None), self._carried[name]),)
        if label.kind == "document" and (docs := self._library.matching(name)):
            return tuple(replace(label, doc=doc) for doc in docs)
        target = self._library.find(name)
        if target and target.part and target.part.isdecimal():
            chunk = f"{target.doc}#{target.part}" if "#" in name else name
            return (replace(label, doc=chunk) if label.doc else replace(label, chunk_id=chunk),)
        if label.doc is None:
            return (label,)
        if target is None or self._is_gone(name, target):
            return (replace(label, doc=self._like_the_others(name)),)
        whole = replace(label, doc=target.doc)
        if target.part is None or label.kind != "document":
            return (whole,)
        if (span := self._library.part_of(target.doc, target.part)) is None:
            self._lost_parts[name] = None
            return (whole,)
        text = corpus[target.doc].text[slice(*span)].strip()
        return (chunk_label(replace(whole, part=target.part), text),)

    def _is_gone(self, name: str, target: Target) -> bool:
        """Among exact ids, one that is missing names a lost file, and not a namesake elsewhere."""
        corpus = self._library.corpus
        if target.is_short:
            return not self._are_short
        if corpus is None or target.part or _URL.match(name) or not self._are_ids:
            return False
        path = _file_of(corpus[target.doc]) or target.doc
        is_path = f"/{posixpath.normpath(name)}".endswith(f"/{path}")
        return bool(_SUFFIX.search(name)) and not is_path

    @cached_property
    def _are_short(self) -> bool:
        """Among whole names, `refunds` is a lost file, and not short for `refunds-old.md`."""
        found = [target for name in self._names if (target := self._library.find(name))]
        short = {target.doc for target in found if target.is_short}
        return len(short) > max(len({target.doc for target in found} - short), 1)

    @cached_property
    def _are_ids(self) -> bool:
        corpus = self._library.corpus or ()
        return self._as_ids and sum(name in corpus for name in self._names) * 2 >= len(self._names)

    def _like_the_others(self, name: str) -> str:
        """The id that a lost document had, so that its label is the same before and after."""
        if self._pattern is None or "#" in name:
            return name
        before, after, prefix, suffix = self._pattern
        doc = prefix + name.removeprefix(before).removesuffix(after) + suffix
        fits = (
            name.startswith(before) and name.endswith(after) and not name.endswith(suffix or "\0")
        )
        return doc if fits and doc not in (self._library.corpus or ()) else name

    @cached_property
    def _pattern(self) -> tuple[str, str, str, str] | None:
        """What stands around the shared part in every name that was found, and in its id."""
        patterns = Counter[tuple[str, str, str, str]]()
        for name in self._names:
            if (target := self._library.find(name)) and not target.part:
                stem = _SUFFIX.sub("", target.doc).split("/")
                tails = ("/".join(stem[at:]) for at in range(len(stem)))
                shared = next((tail for tail in tails if tail and tail in name), "\0")
                (before, _, after), (prefix, _, suffix) = (
                    each.rpartition(shared) for each in (name, target.doc)
                )
                same = after == suffix
                patterns[before, "" if same else after, prefix, "" if same else suffix] += 1
        return (
            next(iter(patterns))
            if len(patterns) == 1 and patterns.total() * 2 >= len(self._names)
            else None
        )
