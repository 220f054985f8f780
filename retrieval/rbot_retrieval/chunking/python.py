"""The user's own splitter."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Literal

from rbot_retrieval.formats.fields import wrong
from rbot_retrieval.formats.hits import parse_chunk
from rbot_retrieval.model.chunks import Chunks
from rbot_retrieval.model.documents import Corpus, Document
from rbot_retrieval.model.runs import Hit
from rbot_retrieval.pipeline.locating import chunks_from_hits
from rbot_retrieval.pipeline.parts import ChunkerSpec
from rbot_retrieval.pipeline.stage import UnavailableError
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.system.redaction import redact
from rbot_retrieval.system.workspace import Workspace
from rbot_retrieval.worker import CallResult, Pool
from rbot_retrieval.worker.settings import UserPython


class PythonChunker(UserPython, ChunkerSpec):
    """Calls `split(text)` on each document, and locates the chunks that it returns."""

    type: Literal["python"] = "python"

    def cut(self, corpus: Corpus, workspace: Workspace) -> Chunks:
        try:
            pool = self.start("chunker", workspace)
        except UnavailableError as error:
            raise RbotError(f"The chunker {error.problem}", fix=error.fix) from None
        with pool:
            hits = list(self._hits(pool, corpus, workspace))
        if not hits and any(document.text.strip() for document in corpus):
            raise RbotError(
                f"The chunker `{self.target}` returned no chunks for any document.",
                fix="Return a list of texts, or of `(start, end)` pairs.",
            )
        return chunks_from_hits(corpus, hits)

    def _hits(self, pool: Pool, corpus: Corpus, workspace: Workspace) -> Iterator[Hit]:
        size = 1 if self.concurrency == 1 else 16 * self.concurrency
        for done in range(0, len(corpus), size):
            workspace.progress("Chunking", done, len(corpus))
            batch = corpus.documents[done : done + size]
            outcomes = pool.map([_arguments(document) for document in batch])
            for document, outcome in zip(batch, outcomes, strict=True):
                try:
                    yield from _chunks(outcome, document)
                except ValueError as error:
                    raise RbotError(
                        f"The chunker `{self.target}` failed on `{document.id}`: "
                        f"{redact(str(error), workspace)}",
                        fix="Mend it, or leave that document out of `corpus`.",
                    ) from None
        workspace.progress("Chunking", len(corpus), len(corpus))


def _arguments(document: Document) -> dict[str, Any]:
    return {
        "text": document.text,
        "doc": document.id,
        "title": document.title,
        "metadata": dict(document.metadata),
    }


def _chunks(outcome: CallResult, document: Document) -> Iterator[Hit]:
    if outcome.error is not None:
        raise ValueError(outcome.error)
    if not isinstance(outcome.result, list):
        raise wrong("its result", "a list of chunks", outcome.result)
    for item in outcome.result:
        if isinstance(item, str):
            record: dict[str, Any] = {"text": item}
        elif isinstance(item, list) and len(item) == 2:
            record = {"start": item[0], "end": item[1]}
        elif isinstance(item, dict):
            record = item
        else:
            raise wrong("a chunk", "a text, a `(start, end)` pair or a mapping", item)
        hit = parse_chunk({**record, "doc": document.id})
        if hit.text is not None:
            yield hit
        elif hit.start is not None and hit.end is not None and hit.start <= hit.end:
            if document.text[hit.start : hit.end].strip():
                yield hit
            elif hit.start > len(document.text):
                raise ValueError(f"a chunk starts at {hit.start}, past the document's end")
        elif "" not in record.values():
            raise wrong("a chunk", "a text, or a `start` and an `end` in that order", item)
