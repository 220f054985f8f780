"""The cache of built-in stages' replies, keyed by all that a reply depends on."""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from rbot_retrieval.model.runs import Hit
from rbot_retrieval.pipeline.stage import Reply, Request, StageContext, StageSpec
from rbot_retrieval.system.cache import Cache
from rbot_retrieval.system.digests import digest, digest_of, file_digest

_PACKAGE = Path(__file__).parent.parent


class SavedReplies:
    """The replies that one stage, with these settings and inputs, has given before."""

    def __init__(self, folder: Path, stage_key: str) -> None:
        self._cache = Cache(folder, f"stage:{stage_key}")

    @classmethod
    def of(cls, spec: StageSpec, context: StageContext) -> SavedReplies | None:
        """None where the stage could depend on something that the key would not show."""
        traits, workspace = spec.traits, context.workspace
        built_in = type(spec).__module__.startswith(f"{_PACKAGE.name}.")
        opaque = traits.user_code or traits.external or traits.reads_anything
        if workspace.cache is None or opaque or not built_in:
            return None
        if (own := spec.cache_key(context)) is None:
            return None
        try:
            files = [_content_digest(workspace.path(name)) for name in traits.reads]
        except OSError:
            return None
        settings = {key: value for key, value in spec.identity().items() if key != "inputs"}
        chunks = None if context.corpus is None else context.chunks().fingerprint
        return cls(workspace.cache, digest_of([_code_digest(), settings, own, files, chunks], 32))

    def load(self, requests: Sequence[Request]) -> list[Reply | None]:
        keys = [_key(request) for request in requests]
        found = self._cache.get_many(keys)
        return [_decode(found[key]) if key in found else None for key in keys]

    def save(self, requests: Sequence[Request], replies: Sequence[Reply]) -> None:
        values = {}
        for request, reply in zip(requests, replies, strict=True):
            if reply.error is None and not (reply.inner or reply.usage or reply.answer):
                # Metadata that JSON cannot hold would come back as something else.
                with suppress(TypeError, ValueError):
                    values[_key(request)] = _encode(reply)
        self._cache.put_many(values)


def _key(request: Request) -> str:
    query = request.query
    # The id counts, because precomputed vectors are looked up by it.
    return digest_of([query.id, query.text, dict(query.filters), request.k, request.inputs], 32)


def _encode(reply: Reply) -> bytes:
    fields = [reply.hits, reply.seconds, reply.tied, reply.query, reply.lane, reply.warnings]
    return json.dumps(fields, separators=(",", ":")).encode()


def _decode(value: bytes) -> Reply:
    hits, seconds, tied, query, lane, warnings = json.loads(value)
    return Reply(
        tuple(map(Hit._make, hits)),
        seconds=seconds,
        tied=tied,
        query=query,
        lane=lane,
        warnings=tuple(warnings),
    )


def _content_digest(path: Path) -> str:
    if path.is_dir():
        return digest_of({each.name: _content_digest(each) for each in path.iterdir()}, 32)
    return file_digest(path)


@cache
def _code_digest() -> str:
    """Stands for rbot's version, and also tells apart two commits that share a number."""
    return digest(b"".join(path.read_bytes() for path in sorted(_PACKAGE.rglob("*.py"))), 32)
