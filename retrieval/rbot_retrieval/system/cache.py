"""A store of bytes by key that can only ever save time: any trouble with it is a miss."""

from __future__ import annotations

import sqlite3
import time
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from rbot_retrieval.system.digests import utf8

MAX_BYTES = 2 << 30

# The format's version is in the name, so that releases sharing a folder leave each other alone.
_FILE = "cache-1.sqlite"
_SCHEMA = """
CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, used INT, checksum INT, value BLOB)
"""
_BUSY_SECONDS = 10
_KEYS_PER_STATEMENT = 500
_UNAVAILABLE = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_TOOBIG,
}


class Cache:
    """One namespace of the cache in `folder`. With no folder, nothing is kept.

    A key must name all that its value depends on. Once the whole cache outgrows `max_bytes`,
    the entries unused for longest go. It may be shared between threads and processes.
    """

    def __init__(self, folder: Path | None, namespace: str, max_bytes: int = MAX_BYTES) -> None:
        self._file = None if folder is None else folder / _FILE
        self._namespace = namespace
        self._max_bytes = max_bytes

    def get_many(self, keys: Iterable[str]) -> dict[str, bytes]:
        """The values that are there and whole."""
        found: dict[str, bytes] = {}
        if self._file is None:
            return found
        wanted = {self._stored(key): key for key in keys}
        stored, now, aged = list(wanted), _hour(), []
        with _ignoring_errors(self._file), _connect(self._file) as database:
            for at in range(0, len(stored), _KEYS_PER_STATEMENT):
                batch = stored[at : at + _KEYS_PER_STATEMENT]
                marks = ",".join("?" * len(batch))
                for key, used, checksum, value in database.execute(
                    f"SELECT key, used, checksum, value FROM entries WHERE key IN ({marks})", batch
                ):
                    whole = key in wanted and isinstance(value, bytes)
                    if whole and checksum == _checksum(key, value):
                        found[wanted[key]] = value
                        if used != now:
                            aged.append((now, key))
            database.executemany("UPDATE entries SET used = ? WHERE key = ?", aged)
        return found

    def put_many(self, values: Mapping[str, bytes]) -> None:
        """Keep the values, if that can be done."""
        if self._file is None or not values:
            return
        now = _hour()
        entries = ((self._stored(key), value) for key, value in values.items())
        with _ignoring_errors(self._file):
            self._file.parent.mkdir(parents=True, exist_ok=True)
            with _connect(self._file) as database:
                database.executemany(
                    "INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?)",
                    ((key, now, _checksum(key, value), value) for key, value in entries),
                )
                self._trim(database)

    def _stored(self, key: str) -> bytes:
        return utf8(f"{self._namespace}\0{key}")

    def _trim(self, database: sqlite3.Connection) -> None:
        def pragma(name: str) -> int:
            return int(database.execute(f"PRAGMA {name}").fetchone()[0])

        while (pragma("page_count") - pragma("freelist_count")) * pragma(
            "page_size"
        ) > self._max_bytes:
            removed = database.execute(
                "DELETE FROM entries WHERE rowid IN (SELECT rowid FROM entries"
                " ORDER BY used, rowid LIMIT (SELECT count(*) / 5 + 1 FROM entries))"
            )
            if not removed.rowcount:
                return


@contextmanager
def _connect(file: Path) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(file, timeout=_BUSY_SECONDS)) as database, database:
        # Checksums catch what a power cut could tear, so nothing need wait for the disk.
        database.execute("PRAGMA synchronous = OFF")
        database.execute(_SCHEMA)
        yield database


@contextmanager
def _ignoring_errors(file: Path) -> Iterator[None]:
    """Give up on any error. A damaged file is removed, so that the next run starts a new one."""
    try:
        yield
    except (sqlite3.Error, UnicodeDecodeError, MemoryError) as error:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF not in _UNAVAILABLE:
            with suppress(OSError):
                file.unlink()
    except (OSError, OverflowError):
        pass


def _checksum(key: bytes, value: bytes) -> int:
    return zlib.crc32(value, zlib.crc32(key))


def _hour() -> int:
    """Use is dated coarsely, so that reading an entry seldom means writing it."""
    return int(time.time()) // 3600
