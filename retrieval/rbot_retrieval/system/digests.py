"""Short hashes that are the same on every machine."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path

_CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"), default=str)


def utf8(text: str) -> bytes:
    """The bytes of any text, even one with half of a surrogate pair."""
    return text.encode("utf-8", "surrogatepass")


def digest(content: str | bytes, length: int = 12) -> str:
    """The first `length` hex digits of the content's SHA-256."""
    data = utf8(content) if isinstance(content, str) else content
    return hashlib.sha256(data).hexdigest()[:length]


def digest_of(value: object, length: int = 12) -> str:
    """The digest of a JSON-like value, whatever the order of its keys."""
    return digest(_CANONICAL.encode(value), length)


def file_digest(path: Path) -> str:
    """The SHA-256 of a file's exact bytes."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
