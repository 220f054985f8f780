"""The rows of xlsx and Parquet files, for queries and documents alike.

The libraries' own errors pass through, since a damaged suite is refused and a document left out.
"""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

_PARQUET_BATCH = 64


class Sheet(NamedTuple):
    title: str
    is_visible: bool
    rows: Iterator[Sequence[Any]]
    """The values that were last shown, in place of formulas."""


class ParquetTable(NamedTuple):
    columns: Sequence[str]
    unpacked_bytes: int
    records: Iterator[dict[str, Any]]


@contextmanager
def open_xlsx(path: Path) -> Iterator[list[Sheet]]:
    """The sheets of a workbook, whose rows are read on demand."""
    from openpyxl import load_workbook

    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        sheets = load_workbook(file, read_only=True, data_only=True).worksheets
        for sheet in sheets:
            # Some programs record the wrong size, which would cut rows off.
            sheet.reset_dimensions()
        yield [Sheet(each.title, each.sheet_state == "visible", each.values) for each in sheets]


@contextmanager
def open_parquet(path: Path) -> Iterator[ParquetTable]:
    """A table whose records are read on demand, so that its size can be refused first."""
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        batches = file.iter_batches(_PARQUET_BATCH)
        yield ParquetTable(
            file.schema_arrow.names,
            sum(group.total_byte_size for group in groups),
            (record for batch in batches for record in batch.to_pylist()),
        )
