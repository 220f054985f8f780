"""How much rbot reads before it refuses. Each limit is far above what real projects bring."""

from __future__ import annotations

MIB = 1 << 20

MAX_FILE_BYTES = 8192 * MIB
"""A file that is read line by line: a JSONL corpus, queries, labels, a run or traces."""

MAX_DECOMPRESSED_BYTES = 8192 * MIB
"""What a gzipped file may unpack to."""

MAX_COMPRESSION_RATIO = 500
"""How many times its own size a gzipped file may unpack to, once past `MAX_LINE_CHARS` bytes."""

MAX_WHOLE_FILE_BYTES = 512 * MIB
"""A file that is read in one piece: a JSON document or a table."""

MAX_DOCUMENT_BYTES = 64 * MIB
"""One file of a corpus folder."""

MAX_LINE_CHARS = 64 * MIB
"""One line of a file that is read line by line."""

MAX_JSON_DEPTH = 100
"""Arrays and objects inside one another."""

MAX_REPLY_BYTES = 64 * MIB
"""A retriever's reply to one query."""


def size_text(size: int) -> str:
    """A limit as it is written in a message, such as `64 MiB`."""
    for unit, name in ((1024 * MIB, "GiB"), (MIB, "MiB"), (1024, "KiB")):
        if size >= unit:
            return f"{size / unit:.4g} {name}"
    return f"{size} bytes"
