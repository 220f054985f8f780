"""The repairs that are certain: each keeps in the label the very text that was judged."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from rbot_analyzers.anchors.labels import Anchor, Anchors
from rbot_retrieval.formats.snapshot import text_hash
from rbot_retrieval.model.suite import Label, Query, Suite


class LabelEdit(NamedTuple):
    """One label of a query replaced, removed (no `new`) or added (no `old`)."""

    query: Query
    old: Label | None
    new: Label | None


def anchors_for(query: Query, label: Label, anchors: Anchors) -> Anchors:
    """A bare id that this change gave to a query names one of the head's chunks."""
    base = None if anchors.earlier is None else anchors.earlier.suite
    if base is None or label.quote is not None or label.text_hash is not None:
        return anchors
    old = base.get(query.id)
    if old is None or not anchors.of(label).chunk:
        return anchors
    known = any((o.doc, o.chunk_id) == (label.doc, label.chunk_id) for o in old.labels)
    return anchors if known else anchors.alone


def repairs(suite: Suite, anchors: Anchors) -> Iterator[LabelEdit]:
    for query in suite:
        yield from _of_query(query, anchors)


def _of_query(query: Query, anchors: Anchors) -> Iterator[LabelEdit]:
    """A repair that would repeat another label removes this one, if the two say the same."""
    wanted = []
    for label in query.labels:
        own = anchors_for(query, label, anchors)
        anchor = own.of(label)
        wanted.append((label, repaired(label, anchor, own) if anchor.certain else label))
    if all(old == new for old, new in wanted):
        return
    staying = {old.key: old for old, new in wanted if old == new}
    ids = {old.chunk_id for old, new in wanted if old.chunk_id == new.chunk_id}
    for old, new in wanted:
        if old == new:
            continue
        twin = staying.get(new.key)
        if twin is None and new.merged_into and new.chunk_id != old.chunk_id:
            # Several labels may have merged into one chunk, and only one can bear its id.
            new = replace(new, chunk_id=old.chunk_id) if new.chunk_id in ids else new
            ids.add(new.chunk_id)
        if twin is None:
            staying[new.key] = new
            if new != old:
                yield LabelEdit(query, old, new)
        elif twin.grade == new.grade and twin.pin >= new.pin:
            yield LabelEdit(query, old, None)


def repaired(label: Label, anchor: Anchor, anchors: Anchors) -> Label:
    """The label as it is written for where its anchor stands, with its text."""
    if anchor.status in (None, "orphaned"):
        return label
    label = replace(label, retired_because=None) if label.retired_because else label
    if anchor.status == "valid" and label.quote:
        return label
    new = anchors.label_at(label, anchor)
    repeated = len(anchor.spans) > 1
    if anchor.spans and (label.start is not None or repeated) and new != label:
        new = replace(new, start=anchor.spans[0][0])
    if not anchor.chunk or anchor.status in ("valid", "split") or anchors.live is None:
        return new
    live = anchors.live
    holder = live.holder(anchor.doc or "", anchor.spans, new.chunk_id)
    index = anchor.holder if holder is None else holder.chunk
    if index is None:
        return new
    if new.chunk_id is not None and live.knows_ids_like(new.chunk_id):
        new = replace(new, chunk_id=live.chunks.id(index))
    exact = holder is None or holder.exact
    return replace(new, merged_into=None if exact else text_hash(live.chunks.text(index)))
