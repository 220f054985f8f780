"""How the words of a passage were edited."""

from __future__ import annotations

import re

from rapidfuzz import fuzz
from rapidfuzz.distance import Indel

from rbot_analyzers.report.labels import WordChange
from rbot_retrieval.text.forms import PLAIN
from rbot_retrieval.text.markup import PAD, without_markup
from rbot_retrieval.text.quotes import normalize

WORD = re.compile(r"[\u2e80-\u9fff]|[^\s\u2e80-\u9fff]+")
_TERM = re.compile(r"[\u2e80-\u9fff]|\d+(?:[.,]\d+)*|[^\W\d\u2e80-\u9fff]+(?:'t)?")
_CLAUSE = 20
"""The fewest letters that are taken to say something of their own."""
_MOVED = 3
"""The fewest words in a row that count as kept where they have changed places with others."""
_RESPELLED = 75
"""How alike, out of 100, two runs of words must be to count as one in another spelling."""
_SENTENCE = re.compile(
    r"\S.*?(?:[.!?]+[\"'”’)\]*_]*(?=\s+[^\sa-z]|\s*\Z)|[。！？]"
    r"|(?=\s*\n\s*(?:\n|[-*+|#] |\d+\. )|\s*\Z))",
    re.DOTALL,
)


def sentences(text: str) -> list[tuple[int, int]]:
    """The spans of a text's sentences, list items and table rows."""
    return [match.span() for match in _SENTENCE.finditer(text)]


def word_diff(old: str, new: str) -> tuple[WordChange, ...]:
    """Both texts as runs of words that were kept, removed and added."""
    token = re.compile(rf"(?:{WORD.pattern})\s*")
    before, after = (token.findall(f"{normalize(text)} ") for text in (old, new))
    changes: list[WordChange] = []
    removed = added = ""
    for step in [*Indel.opcodes(before, after), None]:
        if step is not None and step.tag != "equal":
            removed += "".join(before[step.src_start : step.src_end])
            added += "".join(after[step.dest_start : step.dest_end])
            continue
        kept = "" if step is None else "".join(after[step.dest_start : step.dest_end])
        changes += (
            WordChange(kind="removed", text=removed.strip()),
            WordChange(kind="added", text=added.strip()),
            WordChange(kind="kept", text=kept.strip()),
        )
        removed = added = ""
    return tuple(change for change in changes if change.text)


def plain(text: str) -> str:
    """A text in lower case, without typography, link targets or tags."""
    return normalize(without_markup(text).replace(PAD, "")).translate(PLAIN).lower()


def terms(text: str) -> list[str]:
    """A text's words and figures in lower case, without markup or punctuation."""
    return _TERM.findall(plain(text))


def is_respelled(old: str, new: str) -> bool:
    return fuzz.ratio(old, new) >= _RESPELLED


def remaining(old: str, new: str) -> float:
    """The share of an old text's letters that the new one keeps, in order or in a moved phrase."""
    before, after = terms(old), terms(new)
    kept = at = to = 0
    gone: list[str] = []
    came: list[str] = []
    for block in Indel.opcodes(before, after).as_matching_blocks():
        removed, added = before[at : block.a], after[to : block.b]
        at, to = block.a + block.size, block.b + block.size
        kept += sum(map(len, before[block.a : at]))
        if is_respelled("".join(removed), "".join(added)):
            kept += sum(map(len, removed))
        else:
            gone += removed
            came += added
    moved = Indel.opcodes(gone, came).as_matching_blocks()
    kept += sum(len("".join(gone[b.a : b.a + b.size])) for b in moved if b.size >= _MOVED)
    return kept / max(sum(map(len, before)), 1)


def drops_a_part(old: str, new: str) -> bool:
    """Whether an edit takes out a clause, or most of a sentence."""
    lost = len("".join(terms(old))) * (1 - remaining(old, new))
    parts = (old[start:end] for start, end in sentences(old) if end - start >= _CLAUSE)
    return lost >= _CLAUSE or any(remaining(part, new) < 0.5 for part in parts)
