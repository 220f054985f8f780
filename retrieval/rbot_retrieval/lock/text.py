"""The lock as text: one JSON object a line.

A blank line follows each. Git calls edits to neighbouring lines a conflict, and with a line
between them it merges them.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from rbot_retrieval.lock import CorpusPrint, Fingerprints, Lock, LockedLabel, LockedQuery
from rbot_retrieval.model.runs import NO_SURPLUS, Hit, Surplus
from rbot_retrieval.model.touches import Evidence, Touch
from rbot_retrieval.system.errors import RbotError

VERSION = 2
_ABOUT = "Written by `rbot snapshot`. On a merge conflict, run it again."
_FIX = "Run `rbot snapshot` to write it again."
_CONFLICT_MARKERS = ("<<<<<<<", "=======", ">>>>>>>", "|||||||")
_MAX_HEADER = 4096
_MAX_LABEL_SIZE = 100_000_000
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
T = TypeVar("T")


class NewerLockError(RbotError):
    """The lock comes from a later release, so this one must neither use nor replace it."""


def lock_text(lock: Lock) -> str:
    return "\n\n".join(_lines(lock)) + "\n"


def _lines(lock: Lock) -> Iterator[str]:
    inputs = lock.inputs
    # Version 2 adds only the `read` lines. A lock without them stays open to earlier releases.
    yield _encode({"lock": 1 if lock.reads is None else 2, "about": _ABOUT})
    # The mark tells a query with nothing beyond `k` from one whose surplus nobody counted.
    counted = {entry.surplus is not None for entry in lock.queries.values()} == {True}
    marks = {"surplus": counted, "reads": lock.reads is not None}
    edition = {"text": lock.edition} if lock.edition > 1 else {}
    readers = {"extractors": lock.extractors} if lock.extractors else {}
    marked = {name: True for name in marks if marks[name]}
    yield _encode({"k": inputs.k, **marked, **edition, **readers})
    tables = {"part": inputs.parts, "file": inputs.files, "read": lock.reads or {}}
    if inputs.corpus is not None:
        tables["bucket" if inputs.corpus.bucketed else "doc"] = inputs.corpus.hashes
    for kind, hashes in tables.items():
        for name in sorted(hashes):
            yield f'{{"{kind}":{_encode(name)},"hash":"{hashes[name]}"}}'
    for query_id in sorted(lock.queries):
        entry = lock.queries[query_id]
        record = {
            "failed": entry.failed,
            "surplus": entry.surplus != NO_SURPLUS and entry.surplus,
            "labels": [_label_record(key, entry.labels[key]) for key in sorted(entry.labels)],
        }
        kept = {key: value for key, value in record.items() if value}
        hits = [_hit_record(hit) for hit in entry.hits]
        yield _encode({"query": query_id, "hash": entry.fingerprint, **kept, "hits": hits})


def _hit_record(hit: Hit) -> list[Any]:
    optional = {"id": hit.id, "length": hit.length, "score": hit.score}
    more = {key: value for key, value in optional.items() if value is not None}
    return [hit.doc, hit.start, hit.end, hit.digest, *([more] if more else [])]


def _label_record(key: str, label: LockedLabel) -> dict[str, Any]:
    evidence, found = label.evidence, label.evidence.found
    optional = {
        "size": evidence.size if evidence.size != 1 else None,
        "touches": [[*touch[:4], int(touch.inside)] for touch in evidence.touches],
        "split": evidence.split,
        "orphaned": evidence.orphaned,
    }
    grade = int(evidence.grade) if evidence.grade == int(evidence.grade) else evidence.grade
    record = {"key": key, "doc": label.doc, "grade": grade, "found": found and found.rank}
    return record | {name: value for name, value in optional.items() if value}


def read_lock(path: Path, name: str | None = None) -> Lock:
    try:
        return parse_lock(path.read_bytes(), name or str(path))
    except FileNotFoundError:
        fix = "Run `rbot snapshot` to write it."
        raise RbotError("does not exist.", path=name or path, fix=fix) from None


def is_lock(path: Path) -> bool:
    """Whether a file was written as a lock, whatever a merge has done to it since."""
    with path.open("rb") as stream:
        return _ABOUT.encode() in stream.read(_MAX_HEADER)


def refuse_newer(path: Path) -> None:
    """Raise if a later release wrote the file. Any other fault is mended by replacing it."""
    with path.open("rb") as stream:
        header = stream.readline(_MAX_HEADER)
    try:
        list(_records(header, path.name))
    except NewerLockError:
        raise
    except RbotError:
        return


@lru_cache(maxsize=1)
def parse_lock(content: bytes, name: str) -> Lock:
    """The lock in these bytes. The last is cached, as the base's often equals the head's."""
    k: int | None = None
    usual_surplus: Surplus | None = None
    observed, edition = False, 1
    extractors: tuple[str, ...] = ()
    tables: dict[str, dict[str, str]] = {n: {} for n in ("part", "file", "read", "doc", "bucket")}
    queries: dict[str, LockedQuery] = {}
    for number, record in _records(content, name):
        try:
            if "doc" in record and len(record) == 2:
                tables["doc"][_typed(record["doc"], str)] = _typed(record["hash"], str)
            elif "query" in record:
                if record["query"] in queries:
                    raise ValueError(record)
                queries[_typed(record["query"], str)] = _query(record, usual_surplus)
            elif "k" in record:
                k = _typed(record["k"], int)
                usual_surplus = NO_SURPLUS if record.get("surplus") else None
                observed = bool(record.get("reads"))
                edition = _typed(record.get("text", 1), int)
                extractors = tuple(_typed(each, str) for each in record.get("extractors", ()))
            else:
                (kind,) = record.keys() - {"hash"}
                tables[kind][_typed(record[kind], str)] = _typed(record["hash"], str)
        except (KeyError, TypeError, ValueError, AttributeError):
            raise _damaged(name, number) from None
    if k is None or k < 1:
        raise RbotError("is cut short: it gives no `k`.", path=name, fix=_FIX)
    hashes = tables["bucket"] or tables["doc"]
    corpus = CorpusPrint(hashes, bucketed=bool(tables["bucket"])) if hashes else None
    inputs = Fingerprints(k, tables["part"], tables["file"], corpus)
    return Lock(inputs, queries, tables["read"] if observed else None, edition, extractors)


def _records(content: bytes, name: str) -> Iterator[tuple[int, Any]]:
    """The numbered lines after the header, which is checked."""
    headed = False
    for number, line in enumerate(content.decode("utf-8-sig", "replace").split("\n"), 1):
        if not line or line.isspace():
            continue
        if line.startswith(_CONFLICT_MARKERS):
            fix = "Run `rbot snapshot`: it replaces the file, markers and all."
            raise RbotError("holds a merge conflict.", path=name, line=number, fix=fix)
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict) and headed:
            raise _damaged(name, number)
        if headed:
            yield number, record
        elif not isinstance(record, dict) or not isinstance(record.get("lock"), int):
            raise RbotError("is not an rbot lock.", path=name, line=number, fix=_FIX)
        elif record["lock"] > VERSION:
            problem = f"has format version {record['lock']}, and this rbot reads up to {VERSION}."
            raise NewerLockError(problem, path=name, line=number, fix="Upgrade rbot.")
        headed = True


def _damaged(name: str, line: int) -> RbotError:
    return RbotError("this line is damaged.", path=name, line=line, fix=_FIX)


def _query(record: dict[str, Any], usual_surplus: Surplus | None) -> LockedQuery:
    hits = tuple(_hit(*hit) for hit in record["hits"])
    labels = {
        _typed(label["key"], str): LockedLabel(
            _optional(label["doc"], str), _evidence(label, len(hits))
        )
        for label in record.get("labels", ())
    }
    surplus = _surplus(*record["surplus"]) if "surplus" in record else usual_surplus
    failed = bool(record.get("failed"))
    return LockedQuery(_typed(record["hash"], str), hits, labels, failed, surplus)


def _surplus(hits: Any, size: Any) -> Surplus:
    if min(_finite(_typed(hits, int)), _finite(_typed(size, int))) < 0:
        raise ValueError(hits, size)
    return Surplus(hits, size)


def _hit(doc: Any, start: Any, end: Any, text_hash: Any, more: Any = None) -> Hit:
    if (start, end) != (None, None) and not 0 <= _typed(start, int) <= _typed(end, int):
        raise ValueError(start)
    hit = Hit(_optional(doc, str), start, end, digest=_optional(text_hash, str))
    if more is None:
        return hit
    score = more.get("score")
    return hit._replace(
        id=_optional(more.get("id"), str),
        length=_optional(more.get("length"), int),
        score=None if score is None else _finite(score),
    )


def _evidence(label: dict[str, Any], hits: int) -> Evidence:
    size = _typed(label.get("size", 1), int)
    touches = tuple(
        Touch(
            _typed(rank, int), _typed(start, int), _typed(end, int), _typed(at, int), bool(inside)
        )
        for rank, start, end, at, inside in label.get("touches", ())
    )
    sound = all(1 <= t.rank <= hits and 0 <= t.start < t.end <= size for t in touches)
    if not sound or not 1 <= size <= _MAX_LABEL_SIZE:
        raise ValueError(label)
    flags = bool(label.get("split")), bool(label.get("orphaned"))
    return Evidence(_finite(label["grade"]), size, touches, *flags)


def _finite(value: Any) -> float:
    if not abs(value) < 1e300:
        raise ValueError(value)
    return float(value)


def _typed(value: Any, kind: type[T]) -> T:
    if not isinstance(value, kind):
        raise TypeError(value)
    return value


def _optional(value: Any, kind: type[T]) -> T | None:
    return None if value is None else _typed(value, kind)
