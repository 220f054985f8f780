"""Which of the base's documents and chunks the head still has."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass

import numpy as np

from rbot_analyzers.exposure.spread import Ints, Mask
from rbot_retrieval.model.chunks import Chunks
from rbot_retrieval.model.documents import Corpus
from rbot_retrieval.text.quotes import squeeze

GONE = -1


@dataclass(frozen=True, eq=False)
class Documents:
    """For each of the base's documents: its position in the head, and whether its text is equal."""

    onto: Ints
    unchanged: Mask


def match_documents(base: Corpus, head: Corpus) -> Documents:
    """By id or, for a renamed document, by text."""
    if base is head:
        return Documents(np.arange(len(base)), np.ones(len(base), dtype=np.bool_))
    onto = np.array([head.positions.get(old.id, GONE) for old in base], dtype=np.int64)
    _pair_the_rest(
        onto,
        len(head),
        lambda at: squeeze(base.documents[at].text),
        lambda at: squeeze(head.documents[at].text),
    )
    unchanged = [
        at != GONE and old.text == head.documents[at].text
        for old, at in zip(base, onto.tolist(), strict=True)
    ]
    return Documents(onto, np.array(unchanged, dtype=np.bool_))


def match_chunks(base: Chunks, head: Chunks, documents: Documents) -> Ints | None:
    """Each base chunk's index in the head, or `GONE`. None if the two are cut otherwise.

    They are when an unchanged document has other chunks, or when under half of the chunks recur.
    """
    if base is head:
        return np.arange(len(base))
    old_sizes = np.bincount(base.docs, minlength=len(base.corpus))
    new_sizes = np.bincount(head.docs, minlength=len(head.corpus))
    if (old_sizes[documents.unchanged] != new_sizes[documents.onto[documents.unchanged]]).any():
        return None
    old = np.flatnonzero(documents.unchanged[base.docs])
    docs = base.docs[old]
    place = old - (np.cumsum(old_sizes) - old_sizes)[docs]
    new = (np.cumsum(new_sizes) - new_sizes)[documents.onto[docs]] + place
    if (base.starts[old] != head.starts[new]).any() or (base.ends[old] != head.ends[new]).any():
        return None
    onto = np.full(len(base), GONE)
    onto[old] = new
    _pair_the_rest(
        onto,
        len(head),
        lambda at: (int(documents.onto[base.docs[at]]), squeeze(base.text(at))),
        lambda at: (int(head.docs[at]), squeeze(head.text(at))),
    )
    _pair_the_rest(
        onto, len(head), lambda at: squeeze(base.text(at)), lambda at: squeeze(head.text(at))
    )
    return onto if 2 * int((onto != GONE).sum()) >= min(len(base), len(head)) else None


def _pair_the_rest(
    onto: Ints, size: int, old_key: Callable[[int], Hashable], new_key: Callable[[int], Hashable]
) -> None:
    """Fill in `onto` where an unpaired old item has the key of an unpaired new one."""
    free = np.ones(size, dtype=np.bool_)
    free[onto[onto != GONE]] = False
    if not free.any():
        return
    waiting: dict[Hashable, deque[int]] = defaultdict(deque)
    for at in np.flatnonzero(onto == GONE).tolist():
        waiting[old_key(at)].append(at)
    for at in np.flatnonzero(free).tolist() if waiting else ():
        if queue := waiting.get(new_key(at)):
            onto[queue.popleft()] = at
