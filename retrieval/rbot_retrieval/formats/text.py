"""Bytes to text: the one place that knows about gzip, encodings and line ends.

Every line end is read as `\\n`. `name` is what to call the file in a message.
"""

from __future__ import annotations

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import BinaryIO, NamedTuple, cast

from rbot_retrieval.system import limits
from rbot_retrieval.system.errors import RbotError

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
_WESTERN = "cp1252"
_LATIN = (_WESTERN, "cp1250", "cp1254", "cp1257")
_ALPHABETS = ("cp1251", "cp1253", "cp1255", "cp1256", "cp874", "koi8-r")
_OTHER_SCRIPTS = (*_ALPHABETS, "cp932", "euc_jis_2004", "cp949", "gb18030", "big5hkscs")
# A few accents say little, and Windows-1252 is by far the commonest, so it has a head start.
_WESTERN_LEAD = 0.02


class NotTextError(RbotError):
    """A file that holds something other than text, which `kind` names."""

    def __init__(self, kind: str, name: str, fix: str) -> None:
        super().__init__(f"is {kind}, not text.", path=name, fix=fix)
        self.kind = kind


@dataclass(frozen=True, slots=True)
class Decoding:
    encoding: str | None
    """The encoding of files that are not Unicode, or None to guess each one's."""
    guesses: dict[str, str] = field(default_factory=dict)
    """The guessed encodings, by file name."""

    @property
    def warnings(self) -> list[str]:
        found = [f"{name} as {encoding}" for name, encoding in sorted(self.guesses.items())]
        more = f" and {len(found) - 5:,} more" * (len(found) > 5)
        warning = (
            f"Files that are not UTF-8 were read by a guess: {', '.join(found[:5])}{more}. "
            "Save them as UTF-8, or set `encoding` in the config."
        )
        return [warning] if found else []


_DECODING: ContextVar[Decoding | None] = ContextVar("decoding", default=None)


@contextmanager
def decoding(encoding: str | None = None) -> Iterator[Decoding]:
    """Read legacy encodings within the block. Outside one, all but Windows-1252 are refused."""
    token = _DECODING.set(chosen := Decoding(encoding))
    try:
        yield chosen
    finally:
        _DECODING.reset(token)


def suffix_of(name: str) -> str:
    """A file name's suffix in lower case, looking past `.gz`."""
    return PurePosixPath(name.lower().removesuffix(".gz")).suffix


def read_text(path: Path, name: str, limit: int | None = None) -> str:
    """The whole of a file, which may hold at most `limit` bytes."""
    with _opened(path, name, limit or limits.MAX_WHOLE_FILE_BYTES) as stream:
        return stream.read()


def text_of(content: bytes, name: str) -> str:
    """The text that `read_text` gives for a file with these bytes."""
    with _opened(content, name, limits.MAX_WHOLE_FILE_BYTES) as stream:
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
def _opened(source: Path | bytes, name: str, limit: int) -> Iterator[io.TextIOWrapper]:
    try:
        with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file:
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
        is_folder = isinstance(source, Path) and source.is_dir()
        reason = "it is a folder" if is_folder else error.strerror or error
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
    encoding, chosen, fix = declared or "utf-8", _DECODING.get(), _SAVE_AS_UTF8
    if (line := _first_bad_line(raw, encoding, name, limit)) is None:
        return encoding
    if declared is None and chosen is not None and chosen.encoding is not None:
        encoding, fix = chosen.encoding, "Correct `encoding` in the config, or save it as UTF-8."
        if (line := _first_bad_line(raw, encoding, name, limit)) is None:
            return encoding
    elif declared is None:
        guess = _guess(raw, name, limit)
        if guess and (chosen or guess == _WESTERN) and not _first_bad_line(raw, guess, name, limit):
            if chosen is not None:
                chosen.guesses[name] = guess
            return guess
    raise RbotError(
        f"is not valid {encoding.removesuffix('-sig').upper()}: "
        "it is in another encoding, in a mix of them, or cut short.",
        path=name,
        line=None if declared else line,
        fix=fix,
    )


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


def _guess(raw: BinaryIO, name: str, limit: int) -> str | None:
    """The likeliest legacy encoding, or None for UTF-8 that is damaged or mixed with one."""
    import chardet

    sample, holds_utf8 = b"", False
    for block in _blocks(raw, name, limit):
        holds_utf8 = holds_utf8 or _UTF8_SEQUENCE.search(block) is not None
        if len(sample) < _BLOCK:
            sample += b"".join(line for line in block.splitlines(True) if not line.isascii())
    # In other scripts whole words lie outside ASCII.
    names = _LATIN + _OTHER_SCRIPTS if re.search(rb"[\x80-\xff]{4}", sample) else _LATIN
    found = chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=names, compat_names=False
    )
    scores = {each["encoding"]: each["confidence"] for each in found}
    best = max(names, key=lambda each: scores.get(each, -1) + _WESTERN_LEAD * (each == _WESTERN))
    if sample.decode(best, "replace") == sample.decode(_WESTERN, "replace"):
        best = _WESTERN
    as_utf8 = sample.decode("utf-8", "replace")
    mostly_utf8 = len(as_utf8) - len(as_utf8.encode("ascii", "ignore")) > 2 * as_utf8.count(
        "\ufffd"
    )
    return None if mostly_utf8 or (holds_utf8 and best in _LATIN) else best


def _first_bad_line(raw: BinaryIO, encoding: str, name: str, limit: int) -> int | None:
    decoder, line = codecs.getincrementaldecoder(encoding)(), 1
    try:
        for block in _blocks(raw, name, limit):
            line += decoder.decode(block).count("\n")
        decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        return line + error.object.count(b"\n", 0, error.start)
    except UnicodeError:
        # UTF-16 without its byte order mark has no position to give.
        return line
    return None
