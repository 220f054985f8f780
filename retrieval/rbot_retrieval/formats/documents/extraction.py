"""What all extracted documents share: the limits, the cache, and the errors that name a file."""

from __future__ import annotations

import json
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib.metadata import PackageNotFoundError, version
from itertools import accumulate
from typing import NamedTuple

from rbot_retrieval.formats.corpus import CorpusFile
from rbot_retrieval.formats.text import NotTextError, suffix_of, unix_lines, well_formed
from rbot_retrieval.model.documents import Document, Place
from rbot_retrieval.system import limits
from rbot_retrieval.system.cache import Cache
from rbot_retrieval.system.digests import file_digest
from rbot_retrieval.system.errors import RbotError, missing_extra

EDITION = 1
"""Rises with each change to rbot's own readers that can change a document's text."""

_BETWEEN_PARTS = "\n\n"
_SPLIT = "Split it into smaller files, or add it to `exclude`."


class Extracted(NamedTuple):
    parts: list[str]
    """The text of each page or slide, or of each block."""
    paged: bool = False
    unread: str | None = None
    """Says what of the file gave no text, after the file's name."""


def extracted(
    file: CorpusFile, package: str | None, read: Callable[[CorpusFile], Extracted]
) -> list[Document]:
    """The file's one document. `read` runs only for content or a version that the cache lacks."""
    extractor = f"{installed(package, file) if package else 'rbot'}/{EDITION}"
    with reading(file):
        cache, key = Cache(file.cache, f"document:{extractor}"), file_digest(file.path)
        if saved := cache.get_many([key]):
            parts, paged, unread = json.loads(saved[key])
        else:
            parts, paged, unread = read(file)
            parts = [well_formed(unix_lines(part)).replace("\0", "").strip() for part in parts]
            cache.put_many({key: json.dumps([parts, paged, unread]).encode()})
    if not any(parts):
        raise unreadable("scanned or empty, with no text", file)
    if unread:
        file.warn(f"{file.name} {unread}")
    starts = accumulate((len(part) + len(_BETWEEN_PARTS) for part in parts[:-1]), initial=0)
    text, pages = _BETWEEN_PARTS.join(parts), tuple(starts) if paged else ()
    return [Document(file.id, text, source=Place(file.name), pages=pages, extractor=extractor)]


def installed(package: str, file: CorpusFile) -> str:
    """The name and version of a package of the extra."""
    try:
        return f"{package} {version(package)}"
    except PackageNotFoundError:
        raise missing_extra("documents", f"Reading {file.name}") from None


def unreadable(why: str, file: CorpusFile) -> NotTextError:
    return NotTextError(why, file.name, "Save a readable copy, or add it to `exclude`.")


@contextmanager
def reading(file: CorpusFile) -> Iterator[None]:
    """Holds a file to the limits on size and unpacking. Whatever a library raises is damage."""
    try:
        size = file.path.stat().st_size
        with file.path.open("rb") as stream:
            head = stream.read(32)
    except OSError as error:
        raise RbotError(f"cannot be read: {error.strerror}.", path=file.name) from error
    if size > limits.MAX_WHOLE_FILE_BYTES:
        raise _too_large("is larger than", limits.MAX_WHOLE_FILE_BYTES, file)
    if head.startswith(b"version https://git-lfs"):
        raise unreadable("a Git LFS pointer", file)
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        raise unreadable("encrypted, or in Office's old format", file)
    try:
        if suffix_of(file.name).endswith("x"):
            with zipfile.ZipFile(file.path) as archive:
                require_unpackable(sum(each.file_size for each in archive.infolist()), file)
        yield
    except (RbotError, MemoryError):
        raise
    except Exception as error:
        raise unreadable("damaged", file) from error


def require_unpackable(size: int, file: CorpusFile) -> int:
    """The most that the file may unpack to. A larger `size` is an error."""
    plausible = file.path.stat().st_size * limits.MAX_COMPRESSION_RATIO
    limit = min(max(plausible, limits.MAX_DOCUMENT_BYTES), limits.MAX_WHOLE_FILE_BYTES)
    if size > limit:
        raise _too_large("unpacks to more than", limit, file)
    return limit


def within_limit(parts: Iterable[str], file: CorpusFile) -> list[str]:
    """The parts, which are read no further than one document may be long."""
    kept, size = [], 0
    for part in parts:
        kept.append(part)
        if (size := size + len(part)) > limits.MAX_DOCUMENT_BYTES:
            raise _too_large("holds more text than", limits.MAX_DOCUMENT_BYTES, file)
    return kept


def _too_large(what: str, limit: int, file: CorpusFile) -> RbotError:
    return RbotError(f"{what} the limit of {limits.size_text(limit)}.", path=file.name, fix=_SPLIT)
