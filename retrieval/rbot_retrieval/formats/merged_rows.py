"""Saying where rows that differ became one query."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from rbot_retrieval.formats.cells import Record, node_of
from rbot_retrieval.formats.columns import TARGETS, setting_lines
from rbot_retrieval.formats.fields import listing
from rbot_retrieval.formats.readers import FileRows


def merged_rows(file: FileRows) -> Iterator[str]:
    """Rows without ids that ask the same, unless they plainly judge one document each."""
    layout, records = file.layout, file.contents.records
    if not records or layout.having("id", "grade"):
        return
    groups = defaultdict(list)
    for record, row in zip(records, file.rows[-len(records) :], strict=True):
        groups[row.id, row.text].append(record)
    repeated = {text: own for (_, text), own in groups.items() if len(own) > 1}
    is_rare = not layout.is_plain and len(repeated) * 2 < len(groups)
    names = [column.name for column in layout.free] + layout.having("stratum", "answer")
    names += (n for n in layout.having(*TARGETS) if is_rare or layout.columns[n].is_list)
    differing: dict[str, list[str]] = {}
    for text, own in repeated.items():
        nodes = [node_of(record.fields) for record in own]
        if found := [n for n in names if len({str(v) for x in nodes if (v := x.values(n))}) > 1]:
            differing[text] = found
    if not differing:
        return
    columns = list(dict.fromkeys(name for found in differing.values() for name in found))
    keys = (n for n in columns if not layout.columns[n].is_list and n not in layout.roles)
    key = next((n for n in keys if _is_key(n, records)), None)
    fix = f"put `{setting_lines({key: 'id'})[0]}` under `[fields]`" if key else "give each an `id`"
    yield (
        f"{file.name}: rows with the same text are one query with all of their labels, although "
        f"they differ in {listing([f'`{name}`' for name in columns], 4)}: "
        f"{listing([repr(text[:60]) for text in differing], 2)}. To keep them apart, {fix}."
    )


def _is_key(column: str, records: Sequence[Record]) -> bool:
    return len({str(record.fields.get(column) or "") for record in records} - {""}) == len(records)
