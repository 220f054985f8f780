"""Turning another splitter's chunks into spans."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from rbot_retrieval.model.chunks import UNLOCATED, Chunks
from rbot_retrieval.model.documents import Corpus
from rbot_retrieval.model.runs import Hit
from rbot_retrieval.pipeline.locating.hits import Locator, Names
from rbot_retrieval.system.errors import RbotError

# How far white space or a dropped separator may set a chunk off from the one before.
_MAX_GAP = 64


def chunks_from_hits(corpus: Corpus, hits: Iterable[Hit]) -> Chunks:
    """Chunks from hits that come in the order of their documents' text.

    That order picks the right place for text that occurs twice. Chunks of no known document are
    left out with a warning; if that is all of them, it is an error.
    """
    locator, names = Locator(corpus), Names(corpus)
    taken: set[Hashable] = set()
    previous: dict[str | None, tuple[int, int]] = {}
    placed: list[tuple[int, int, Hit]] = []
    unmatched: list[str] = []
    overlap = 0
    for hit in hits:
        document = corpus.get(names.document(hit.doc))
        if document is not None and hit.text is not None:
            if not hit.text.strip():
                continue
            last = previous.get(document.id, (-1, 0))
            starts = _starts(hit, document.id, document.text, last, taken)
            if len(starts) == 1 and last[0] < starts[0] and starts[0] + len(hit.text) > last[1]:
                overlap = max(overlap, last[1] - starts[0])
            # In repetitive text, the splitter is taken to overlap as much as it has been seen to.
            fitting = (start for start in starts if last[1] - start <= overlap)
            hit = hit._replace(start=next(fitting, starts[-1]))
        found = locator.place(hit, taken)
        if found.doc not in corpus or (found.start is None and found.text is None):
            unmatched.append(hit.name)
            continue
        if found.start is not None and found.end is not None:
            previous[found.doc] = found.start, found.end
            taken.add(found[:3])
        # An unlocated chunk stays behind the one that came before it.
        placed.append((corpus.positions[found.name], previous.get(found.doc, (-1, 0))[0], found))
    if unmatched and not placed:
        raise RbotError(
            f"No chunk could be matched to the corpus. They name {_sample(unmatched)}; "
            f"the corpus has {_sample([document.id for document in corpus])}.",
            fix="Give each chunk its document's id as `doc`, and its `text` or `start` and `end`.",
        )
    placed.sort(key=lambda each: each[:2])
    return _assemble(corpus, [hit for _, _, hit in placed], unmatched)


def _starts(
    hit: Hit, doc: str, whole: str, last: tuple[int, int], taken: set[Hashable]
) -> list[int]:
    """Where the chunk could be, or should be near, given where the one before it lay."""
    text, (last_start, last_end) = hit.text or "", last
    given = hit.start if hit.start is not None and hit.start >= 0 else None
    fresh = given is not None and (doc, given, given + len(text)) not in taken
    if given is not None and fresh and whole.startswith(text, given):
        return [given]
    starts: list[int] = []
    at = whole.find(text, max(last_start, last_end - len(text) + 1, 0))
    first = at if at >= 0 else last_end
    while at >= 0 and not whole[last_end:at].strip():
        starts.append(at)
        at = whole.find(text, at + 1, last_end + _MAX_GAP + len(text))
    return starts or [first]


def _assemble(corpus: Corpus, hits: Sequence[Hit], unmatched: Sequence[str]) -> Chunks:
    def column(values: Iterable[int | None]) -> np.typing.NDArray[np.int64]:
        return np.array([UNLOCATED if value is None else value for value in values], np.int64)

    ids = [hit.id for hit in hits if hit.id is not None]
    repeated = [name for name, count in Counter(ids).items() if count > 1]
    unlocated = [hit.name for hit in hits if hit.start is None]
    warnings = []
    if unmatched:
        warnings.append(
            f"{len(unmatched)} of the chunks match nothing in the corpus and are left out: "
            f"{_sample(unmatched)}."
        )
    if unlocated:
        warnings.append(
            f"{len(unlocated)} of the chunks could not be placed in their documents "
            f"({_sample(unlocated)}). They match quotes only by their text."
        )
    usable = len(ids) == len(hits) and not repeated
    if ids and not usable:
        problem = f"repeat ({_sample(repeated)})" if repeated else "are missing for some chunks"
        warnings.append(f"Chunk ids {problem}, so chunks are named by position instead.")
    return Chunks(
        corpus,
        docs=column(corpus.positions[hit.name] for hit in hits),
        starts=column(hit.start for hit in hits),
        ends=column(hit.end for hit in hits),
        ids=ids if ids and usable else None,
        rewritten={at: hit.text for at, hit in enumerate(hits) if hit.text is not None},
        metadata={at: hit.metadata for at, hit in enumerate(hits) if hit.metadata},
        warnings=tuple(warnings),
    )


def _sample(names: Sequence[str]) -> str:
    return ", ".join(f"`{name}`" for name in list(dict.fromkeys(names))[:3]) or "no documents"
