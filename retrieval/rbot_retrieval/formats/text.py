"""Bytes to text: the one place that knows about gzip, encodings and line ends.

Text is UTF-8, UTF-16, UTF-32 or Windows-1252, and every line end is read as `\\n`. `name` is what
to call the file in a message.
"""

from __future__ import annotations

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import BinaryIO, NamedTuple, cast

from rbot_retrieval import limits
from rbot_retrieval.errors import RbotError

_BLOCK = 1 << 20
_SAVE_AS_UTF8 = 'Save it as UTF-8 (in a spreadsheet, "CSV UTF-8").'
_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_SIGNATURES = (
    (b"version https://git-lfs", "a Git LFS pointer", "Run `git lfs pull`, or set `lfs: true`."),
    (b"PK\x03\x04", "a zip archive or an Office file", "Export it as CSV, JSONL or text."),
    (b"\xd0\xcf\x11\xe0", "an Office file", "Export it as CSV or text."),
    (b"%PDF-", "a PDF", "Extract its text first."),
    (b"PAR1\x15", "a Parquet file", "Export it as JSONL."),
    (b"{\\rtf", "rich text (RTF)", "Save it as plain text."),
)
_CONTROLS = bytes([*range(8), *range(14, 26)])
_FENCE = re.compile(r"```+\w*\s*")
_UTF8_SEQUENCE = re.compile(rb"[\xc2-\xc5][\x80-\xbf]|[\xe1-\xef][\x80-\xbf]{2}")
# What other code pages look like when read as Windows-1252: unassigned bytes, words with no
# plain letter, and capitals or signs in the middle of a word.
_NOT_WESTERN = re.compile(
    rb"[\x81\x8d\x8f\x90\x9d]|[\x80-\x9f\xa1-\xff]{5}"
    rb"|[a-z][\x82-\x84\x86-\x8f\x9f\xa3\xa5\xb3\xb9\xc0-\xd6\xd8-\xde][a-z]"
)


class NotTextError(RbotError):
    """A file that holds something other than text, which `kind` names."""

    def __init__(self, kind: str, name: str, fix: str) -> None:
        super().__init__(f"is {kind}, not text.", path=name, fix=fix)
        self.kind = kind


def suffix_of(name: str) -> str:
    """A file name's suffix in lower case, looking past `.gz`."""
    return PurePosixPath(name.lower().removesuffix(".gz")).suffix


def read_text(path: Path, name: str, limit: int | None = None) -> str:
    """The whole of a file, which may hold at most `limit` bytes."""
    with _opened(path, name, limit or limits.MAX_WHOLE_FILE_BYTES) as stream:
        return stream.read()


class Saved(NamedTuple):
    """How a file's text is stored, so that an edited version can be stored alike."""

    encoding: str
    line_end: str
    packed: bool

    def encode(self, text: str) -> bytes:
        text = text.replace("\n", self.line_end)
        try:
            data = text.encode(self.encoding)
        except UnicodeEncodeError:
            # With the mark, a spreadsheet still opens what its code page could not hold.
            data = well_formed(text).encode("utf-8-sig")
        return gzip.compress(data, mtime=0) if self.packed else data


def read_for_editing(path: Path, name: str) -> tuple[str, Saved]:
    with _opened(path, name, limits.MAX_WHOLE_FILE_BYTES) as stream:
        text, seen = stream.read(), stream.newlines or "\n"
        line_end = seen if isinstance(seen, str) else "\n"
        return text, Saved(stream.encoding, line_end, isinstance(stream.buffer, gzip.GzipFile))


def read_lines(path: Path, name: str) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, with its number and without its end, read as it is needed."""
    with _opened(path, name, limits.MAX_FILE_BYTES) as stream:
        number, longest = 0, limits.MAX_LINE_CHARS
        while line := stream.readline(longest + 1):
            number += 1
            # Files that were joined with `cat` have a byte order mark at each seam.
            line = line.removesuffix("\n").removeprefix("\ufeff")
            if len(line) > longest:
                raise RbotError(
                    f"the line is longer than the limit of {limits.size_text(longest)}.",
                    path=name,
                    line=number,
                    fix="Write one record a line.",
                )
            if line.strip(" \t\xa0\x1a") and not is_fence(line):
                yield number, line


def is_fence(line: str) -> bool:
    """Whether a line is a Markdown code fence, as is left around data pasted from a chat."""
    return line.startswith("```") and _FENCE.fullmatch(line) is not None


def well_formed(text: str) -> str:
    """The text with U+FFFD for each lone surrogate, which no file or library would take."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def unix_lines(text: str) -> str:
    """The text with each line end as `\\n`."""
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


@contextmanager
def _opened(path: Path, name: str, limit: int) -> Iterator[io.TextIOWrapper]:
    try:
        with path.open("rb") as file:
            # The bytes are read twice, which a pipe does not allow.
            raw: BinaryIO = file if file.seekable() else io.BytesIO(file.read(limit + 1))
            size = raw.seek(0, io.SEEK_END)
            if size > limit:
                raise _too_large("is larger than", limit, name)
            raw.seek(0)
            packed = raw.read(2) == b"\x1f\x8b"
            raw.seek(0)
            if packed:
                raw = cast("BinaryIO", gzip.GzipFile(fileobj=raw))
                plausible = max(size * limits.MAX_COMPRESSION_RATIO, limits.MAX_LINE_CHARS)
                limit = min(limit, limits.MAX_DECOMPRESSED_BYTES, plausible)
            encoding = _encoding(raw, name, limit)
            raw.seek(0)
            with io.TextIOWrapper(raw, encoding, newline=None) as stream:
                yield stream
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise RbotError(
            "is a damaged or incomplete gzip file.", path=name, fix="Compress it again."
        ) from error
    except FileNotFoundError as error:
        raise RbotError("does not exist.", path=name, fix="Check the path.") from error
    except OSError as error:
        reason = "it is a folder" if path.is_dir() else error.strerror or error
        raise RbotError(f"cannot be read: {reason}.", path=name) from error


def _too_large(what: str, limit: int, name: str) -> RbotError:
    problem = f"{what} the limit of {limits.size_text(limit)}."
    return RbotError(problem, path=name, fix="Split it into smaller files, or leave it out.")


def _blocks(raw: BinaryIO, name: str, limit: int) -> Iterator[bytes]:
    raw.seek(0)
    while block := raw.read(_BLOCK):
        if raw.tell() > limit:
            raise _too_large("unpacks to more than", limit, name)
        yield block


def _encoding(raw: BinaryIO, name: str, limit: int) -> str:
    """The encoding in which the whole file is valid."""
    declared = _declared_encoding(raw.read(4096), name)
    decoder = codecs.getincrementaldecoder(declared or "utf-8")()
    try:
        for block in _blocks(raw, name, limit):
            decoder.decode(block)
        decoder.decode(b"", final=True)
    except UnicodeError as error:
        if declared is not None or not _is_western(raw, name, limit):
            raise RbotError(
                f"is not valid {(declared or 'utf-8').removesuffix('-sig').upper()}: "
                "it is in another encoding, in a mix of them, or cut short.",
                path=name,
                line=None if declared else _first_bad_line(raw),
                fix=_SAVE_AS_UTF8,
            ) from error
        return "cp1252"
    return declared or "utf-8"


def _declared_encoding(head: bytes, name: str) -> str | None:
    for signature, kind, fix in _SIGNATURES:
        if head.startswith(signature):
            raise NotTextError(kind, name, fix)
    for mark, encoding in _BOMS:
        if head.startswith(mark):
            return encoding
    for encoding, high, low in (("utf-16-le", 1, 0), ("utf-16-be", 0, 1)):
        if head[high::2].count(0) > len(head) * 0.3 and head[low::2].count(0) <= len(head) // 100:
            return encoding
    if 0 < head.count(0) <= 2 and len(head) > 20 and head.translate(None, _CONTROLS[1:]) == head:
        raise NotTextError("a file with NUL characters", name, "Remove them.")
    if b"\0" in head or len(head.translate(None, _CONTROLS)) < len(head) * 0.95:
        raise NotTextError("a binary file", name, _SAVE_AS_UTF8)
    return None


def _is_western(raw: BinaryIO, name: str, limit: int) -> bool:
    return not any(
        _UTF8_SEQUENCE.search(block) or _NOT_WESTERN.search(block)
        for block in _blocks(raw, name, limit)
    )


def _first_bad_line(raw: BinaryIO) -> int | None:
    raw.seek(0)
    decoder, line = codecs.getincrementaldecoder("utf-8")(), 1
    while block := raw.read(_BLOCK):
        try:
            decoder.decode(block)
        except UnicodeDecodeError as error:
            return line + block.count(b"\n", 0, error.start)
        line += block.count(b"\n")
    return line
