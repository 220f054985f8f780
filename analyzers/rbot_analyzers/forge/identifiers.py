"""Queries for rare identifiers, one at a time and by the family."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator

from rbot_analyzers.forge.drafts import Draft, PassageIndex
from rbot_analyzers.forge.passages import Passage, is_prose, plain

_IDENTIFIER = re.compile(
    r"""(?<![^\W\u2e80-\ud7ff])(?<![/.@#=<{$-])(?:  # Chinese and Japanese put no space before it
        [A-Z]{2,10}(?:-\d{1,7})+[A-Z]?        # PAY-117, CVE-2024-3094
      | [A-Z]{1,6}\d{3,6}                     # E0502
      | [A-Za-z][A-Za-z\d]+(?:_[A-Za-z\d]+)+  # max_pool_size, ERR_TIMEOUT
      | --[a-z]{2,}(?:-[a-z]+)+               # --dry-run
      | (?<=`)[A-Z][a-z]*(?:-?[A-Z][a-z]+)+(?=`)  # `X-Request-Id`, `TimeoutError`
    )(?![^\W\u2e80-\ud7ff]|[/@-]|\.\w)""",
    re.X,
)
_MEMBER = re.compile(r"([A-Z]{2,10})(?:-\d[\d-]*|\d+)|([A-Z]{3,10})_[A-Z_\d]+")
_KINDS = "setting|header|flag|option|parameter|variable|field|form|error|function|column|table"
_FAMILY_KINDS = "code|error|level|form|rule|variable|setting"
_MAX_MENTIONS = 3
_FAMILY_SIZES = range(3, 9)


class Identifiers:
    def __init__(self, library: PassageIndex) -> None:
        self._mentions: dict[str, list[Passage]] = defaultdict(list)
        for passage in library.passages:
            for name in dict.fromkeys(_IDENTIFIER.findall(passage.text)):
                self._mentions[name].append(passage)

    def lookups(self) -> Iterator[Draft]:
        """An identifier that few passages mention, all of which are its answers."""
        for name, passages in self._mentions.items():
            explained = any(passage.table or is_prose(passage) for passage in passages)
            if explained and len({passage.text for passage in passages}) <= _MAX_MENTIONS:
                yield Draft(_lookup(name, passages), tuple(passages))

    def families(self) -> Iterator[Draft]:
        """All identifiers with one prefix, where each has a passage that opens with it."""
        families: dict[str, list[str]] = defaultdict(list)
        for name in self._mentions:
            if member := _MEMBER.fullmatch(name):
                families[member[1] or f"{member[2]}_"].append(name)
        for prefix, names in families.items():
            entries = [[p for p in self._mentions[name] if _opens(p, name)] for name in names]
            if len(names) in _FAMILY_SIZES and all(entries):
                answers = tuple(passage for passages in entries for passage in passages)
                kind = re.search(rf"\b({_FAMILY_KINDS})s?\b", answers[0].setting.lower())
                yield Draft(f"List all the {prefix} {kind[1] if kind else 'code'}s", answers)


def _opens(passage: Passage, name: str) -> bool:
    return bool(re.match(rf"[\W_]*(?:(?i:{_KINDS}) )?{re.escape(name)}\b", plain(passage.text)))


def _lookup(name: str, passages: list[Passage]) -> str:
    """A question where the only mention explains it; else the bare name, as people paste it."""
    if len(passages) == 1:
        text, escaped = plain(passages[0].text), re.escape(name)
        if re.search(rf"{escaped} (?:means|indicates)\b", text):
            return f"What does {name} mean?"
        if kind := re.match(rf"(?i)(?:the )?({_KINDS}) {escaped} \w+s\b", text):
            if kind[1].lower() in ("form", "error"):
                return f"What is {kind[1].lower()} {name}?"
            return f"What is the {name} {kind[1].lower()} for?"
    return name
