"""The app's settings that `init` suggests for the Advisor to try."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from rbot.onboarding.settings import Setting


class Knob(NamedTuple):
    file: str
    key: str
    values: tuple[int, ...]


def suggested_knobs(
    size: Setting | None, overlap: Setting | None, hits: Setting | None
) -> tuple[Knob, ...]:
    """Those that have a key of their own. Larger chunks pass the gates only with fewer hits."""
    found: list[tuple[Setting, Iterable[int]]] = []
    if size:
        sizes = (size.value // 2, size.value * 3 // 2, size.value * 2, size.value * 4)
        found.append((size, (each for each in sizes if each > (overlap.value if overlap else 0))))
    if size and overlap:
        found.append((overlap, (0, size.value // 8, size.value // 4)))
    if hits and hits.value > 1:
        found.append((hits, (max(1, hits.value * part // 5) for part in (1, 2, 3))))
    knobs = {
        setting.address: Knob(*setting.address, tuple(sorted({*values, setting.value})))
        for setting, values in found
        if setting.address
    }
    return tuple(knobs.values())
