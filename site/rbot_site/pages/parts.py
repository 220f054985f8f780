"""What a page loads only when the reader asks for it.

A part is gzipped JSON inside a script, because a page opened from `file://` may load a script and
may not fetch. It is named by its content, so reports share equal parts and no cache goes stale.
"""

from __future__ import annotations

import json
import zlib
from base64 import b64encode
from collections.abc import Iterable, Iterator

from markupsafe import Markup

from rbot_retrieval.system.digests import digest
from rbot_site.pages.frame import Frame

FOLDER = "data"
_CHARACTERS_IN_A_PART = 200_000
_GZIP = 31


class Parts:
    def __init__(self) -> None:
        self._packed: dict[str, str] = {}
        self._downloads: dict[str, str] = {}

    def add(self, value: object) -> str:
        """Keep a JSON value, and give its name."""
        text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        content = text.encode("utf-8", "replace")
        name = digest(content.decode(), 16)
        self._packed[name] = b64encode(zlib.compress(content, wbits=_GZIP)).decode()
        return name

    def add_fragments(self, fragments: Iterable[Markup]) -> list[str]:
        """Keep pieces of HTML, and give for each the `data-part` value that shows it."""
        references: list[str] = []
        for batch in _batches(fragments):
            name = self.add(batch)
            references += [f"{name}:{index}" for index in range(len(batch))]
        return references

    def add_csv(self, text: str, frame: Frame) -> str:
        """The address from which a page offers the text as a file."""
        content = text.encode("utf-8", "replace")
        if frame.path is None:
            return f"data:text/csv;charset=utf-8;base64,{b64encode(content).decode()}"
        path = f"{FOLDER}/{digest(content.decode(), 16)}.csv"
        self._downloads[path] = content.decode()
        return frame.url(path)

    def embedded(self) -> Iterable[tuple[str, str]]:
        """Each part's name and content, for a page that stands alone."""
        return self._packed.items()

    def files(self) -> Iterator[tuple[str, str]]:
        for name, packed in self._packed.items():
            yield f"{FOLDER}/{name}.js", f'rbotPart("{name}","{packed}");\n'
        yield from self._downloads.items()


def _batches(fragments: Iterable[Markup]) -> Iterator[list[Markup]]:
    batch: list[Markup] = []
    size = 0
    for fragment in fragments:
        batch.append(fragment)
        size += len(fragment)
        if size >= _CHARACTERS_IN_A_PART:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
