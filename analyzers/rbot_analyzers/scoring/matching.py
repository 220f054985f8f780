"""What each hit holds of each label."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rbot_analyzers.drift.anchors import Anchor
from rbot_retrieval.documents import Corpus
from rbot_retrieval.queries import Label
from rbot_retrieval.quotes import Searchable, normalize, shared_part, squeeze
from rbot_retrieval.runs import Hit
from rbot_retrieval.touches import Evidence, Touch

# How many of a heading's last characters may agree with the quote by chance.
_CHANCE_OVERLAP = 4


def match(
    labels: Sequence[Label], anchors: Sequence[Anchor], hits: Sequence[Hit], corpus: Corpus | None
) -> tuple[Evidence, ...]:
    """The evidence for each of a query's labels. A repeated hit keeps its rank, without credit."""
    named = _ranks_by_name(labels, anchors, hits, by_id=corpus is None)
    evidence = []
    for label, anchor in zip(labels, anchors, strict=True):
        if anchor.status == "orphaned":
            evidence.append(Evidence(label.grade, orphaned=True))
        elif anchor.text is None:
            ranks = named.get(_name(label, anchor))
            touches = tuple([Touch(rank, 0, 1, 0, True) for rank in ranks]) if ranks else ()
            evidence.append(Evidence(label.grade, 1, touches))
        else:
            evidence.append(_text_evidence(label, anchor, anchor.text, hits, corpus))
    return tuple(evidence)


def _name(label: Label, anchor: Anchor) -> str | None:
    return label.chunk_id if anchor.chunk else anchor.doc


def _ranks_by_name(
    labels: Sequence[Label], anchors: Sequence[Anchor], hits: Sequence[Hit], *, by_id: bool
) -> dict[str | None, list[int]]:
    """The ranks of the hits from each labelled document, or with each labelled id."""
    names = {_name(label, a) for label, a in zip(labels, anchors, strict=True) if a.text is None}
    names.discard(None)
    ranks: dict[str | None, list[int]] = {}
    if not names:
        return ranks
    seen = set()
    for rank, hit in enumerate(hits, 1):
        if (hit.doc in names or hit.id in names) and (identity := _identity(hit)) not in seen:
            seen.add(identity)
            ranks.setdefault(hit.doc, []).append(rank)
            if (by_id or hit.doc is None) and hit.id != hit.doc:
                ranks.setdefault(hit.id, []).append(rank)
    ranks.pop(None, None)
    return ranks


def _identity(hit: Hit) -> tuple[object, ...]:
    if hit.start is not None:
        return hit.doc, hit.start, hit.end
    return hit.doc, hit.digest or hit.text or hit.id


def _text_evidence(
    label: Label, anchor: Anchor, text: str, hits: Sequence[Hit], corpus: Corpus | None
) -> Evidence:
    quote = Searchable(normalize(text))
    size = max(len(quote.text), 1)
    touches: list[Touch] = []
    seen = set()
    for rank, hit in enumerate(hits, 1):
        if corpus is not None and hit.doc is not None and hit.doc != anchor.doc:
            continue
        if (identity := _identity(hit)) in seen:
            continue
        seen.add(identity)
        if corpus is not None and hit.doc is not None and hit.start is not None:
            touches += _by_span(rank, hit, anchor, quote, corpus[hit.doc].text)
        elif hit.text is not None:
            touches += _by_text(rank, hit.text, quote)
        elif label.chunk_id is not None and hit.id == label.chunk_id:
            touches.append(Touch(rank, 0, size, 0, True))
    split = anchor.status == "split"
    if anchor.chunk:
        touches = [_over_spaces(touch, quote.text) for touch in touches]
        if anchor.holder is None and not split:
            # A retriever that cuts its own chunks does not show them, so only its hits can tell.
            split = bool(touches) and all(t.end - t.start < size for t in touches)
    return Evidence(label.grade, size, tuple(touches), split)


def _by_span(
    rank: int, hit: Hit, anchor: Anchor, quote: Searchable, document: str
) -> Iterator[Touch]:
    hit_start, hit_end = hit.start or 0, hit.end or 0
    for start, end in sorted(anchor.spans):
        low, high = max(start, hit_start), min(end, hit_end)
        if low >= high:
            continue
        first, last = 0, len(quote.text)
        if (low, high) != (start, end):
            before = len(squeeze(document[start:low]))
            through = min(len(squeeze(document[start:high])), len(quote.squeezed))
            if through <= before:
                continue
            first, last = quote.span(before, through)
        inside = start <= hit_start and hit_end <= end
        yield Touch(rank, first, last, low - hit_start, inside)
        if last - first == len(quote.text):
            return


def _by_text(rank: int, text: str, quote: Searchable) -> Iterator[Touch]:
    passage = Searchable(text)
    part = shared_part(quote.squeezed, passage.squeezed) if quote.squeezed else None
    if part is not None and (0 in (part.start, part.at) or _after_heading(passage, part.at)):
        inside = part.end - part.start == len(passage.squeezed)
        at = passage.span(part.at, part.at + 1)[0]
        yield Touch(rank, *quote.span(part.start, part.end), at, inside)


def _after_heading(passage: Searchable, at: int) -> bool:
    """Whether a line starts about here. If not, the passage only ends like the quote.

    "Monthly plans are refundable" does not hold half of "Annual plans are refundable".
    """
    start, end = passage.span(at - 1, min(at + _CHANCE_OVERLAP, len(passage.squeezed)))
    return "\n" in passage.text[start:end]


def _over_spaces(touch: Touch, text: str) -> Touch:
    """Widen a touch over the spaces beside it, which chunkers drop between chunks."""
    start = touch.start - (touch.start > 0 and text[touch.start - 1] == " ")
    return touch._replace(start=start, end=touch.end + (text[touch.end : touch.end + 1] == " "))
