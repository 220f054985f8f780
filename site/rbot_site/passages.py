"""A hit's text, with the labelled parts marked and the boundaries that cut them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise

from markupsafe import Markup, escape

from rbot_analyzers.report.queries import HitView, LabelView, Mark

_BOUNDARY = Markup('<span class="cut">chunk boundary</span>')
_OUTSIDE = Markup('<span class="outside" title="Labelled text that this hit lacks">{}</span>')


def marked_passage(text: str, hit: HitView, labels: Sequence[LabelView]) -> Markup:
    marks = [
        mark
        for mark in hit.marks
        if 0 <= mark.start < mark.end <= len(text) and 0 <= mark.label < len(labels)
    ]
    before = next((mark for mark in marks if mark.cut_before), None)
    after = next((mark for mark in marks if mark.cut_after), None)
    pieces = list(_pieces(text, marks))
    if before is not None:
        quote, inside = labels[before.label].quote or "", text[before.start : before.end]
        rest = quote.removesuffix(inside) if quote.endswith(inside) else ""
        pieces[:0] = [_OUTSIDE.format(rest), _BOUNDARY] if rest else [_BOUNDARY]
    if after is not None:
        quote, inside = labels[after.label].quote or "", text[after.start : after.end]
        rest = quote.removeprefix(inside) if quote.startswith(inside) else ""
        pieces += [_BOUNDARY, _OUTSIDE.format(rest)] if rest else [_BOUNDARY]
    return Markup().join(pieces)


def _pieces(text: str, marks: Sequence[Mark]) -> Iterator[Markup]:
    """Labels may overlap, so the text is cut at each end of each."""
    ends = sorted({0, len(text), *(end for mark in marks for end in (mark.start, mark.end))})
    for start, end in pairwise(ends):
        numbers = sorted({mark.label + 1 for mark in marks if mark.start <= start < mark.end})
        if numbers:
            named = ", ".join(map(str, numbers))
            yield Markup('<mark data-label="{}">{}</mark>').format(named, text[start:end])
        else:
            yield escape(text[start:end])
