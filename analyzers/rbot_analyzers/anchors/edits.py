"""How the words of a passage were edited, and whether it can still be the same answer."""

from __future__ import annotations

import re
from collections import Counter

from rapidfuzz import fuzz
from rapidfuzz.distance import Indel

from rbot_analyzers.report.labels import Alteration, WordChange
from rbot_retrieval.text.forms import PLAIN
from rbot_retrieval.text.markup import PAD, without_markup
from rbot_retrieval.text.quotes import normalize

WORD = re.compile(r"[\u2e80-\u9fff]|[^\s\u2e80-\u9fff]+")
_TERM = re.compile(r"[\u2e80-\u9fff]|\d+(?:[.,]\d+)*|[^\W\d\u2e80-\u9fff]+(?:'t)?")
_CLAUSE = 20
"""The fewest letters that are taken to say something of their own."""
_RESPELLED = 75
"""How alike, out of 100, two runs of words must be to count as one in another spelling."""
_FIGURE = re.compile(
    r"\d.*|[〇一二三四五六七八九十百千万]|zero|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
    r"|(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty"
    r"|hundred|thousand|million"
)
_NEGATION = re.compile(
    r"no|not|never|none|nor|neither|cannot|without|unless|except|non|\w+n't"
    r"|nicht|kein\w*|nie|ohne|pas|jamais|sans|nunca|sin|não|не|нет|[不没无未非]"
)
_POINTER = re.compile(
    r"see|refer|consult|visit|contact|ask|moved|described|documented|explained|covered|listed"
    r"|page|section|article|guide|chapter|siehe|voir|consultez|véase|consulte|见"
)
_LINK = re.compile(r"\]\((?!https?://)|\]\[|https?://|:(?:ref|doc):`")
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


def terms(text: str) -> list[str]:
    """A text's words and figures in lower case, without markup or punctuation."""
    return _TERM.findall(normalize(without_markup(text).replace(PAD, "")).translate(PLAIN).lower())


def remaining(old: str, new: str) -> float:
    """The share of an old text's letters that are in words which the new text keeps, in order."""
    before, after = terms(old), terms(new)
    kept = at = to = 0
    for block in Indel.opcodes(before, after).as_matching_blocks():
        removed, added = "".join(before[at : block.a]), "".join(after[to : block.b])
        at, to = block.a + block.size, block.b + block.size
        kept += sum(map(len, before[block.a : at]))
        kept += len(removed) * (fuzz.ratio(removed, added) >= _RESPELLED)
    return kept / max(sum(map(len, before)), 1)


def drops_a_part(old: str, new: str) -> bool:
    """Whether an edit takes out a clause, or most of a sentence."""
    lost = len("".join(terms(old))) * (1 - remaining(old, new))
    parts = (old[start:end] for start, end in sentences(old) if end - start >= _CLAUSE)
    return lost >= _CLAUSE or any(remaining(part, new) < 0.5 for part in parts)


def alterations(old: str, new: str) -> tuple[Alteration, ...]:
    """The kinds of edit that are likely to change what a text says."""
    before, after = terms(old), terms(new)
    kinds: dict[Alteration, re.Pattern[str]] = {"figure": _FIGURE, "negation": _NEGATION}
    return tuple(
        kind
        for kind, pattern in kinds.items()
        if [*filter(pattern.fullmatch, before)] != [*filter(pattern.fullmatch, after)]
    )


def drops_the_answer(old: str, new: str) -> bool:
    """Whether an edit takes out every figure, or puts a pointer to another place for its words."""
    before, after = Counter(terms(old)), Counter(terms(new))
    removed, added = before - after, after - before
    if any(map(_FIGURE.fullmatch, before)) and not any(map(_FIGURE.fullmatch, after)):
        return True
    if any(map(_POINTER.fullmatch, added)) and added.total() > 1:
        return bool(removed)
    loses_a_figure = any(map(_FIGURE.fullmatch, removed)) and not any(map(_FIGURE.fullmatch, added))
    gains_a_link = len(_LINK.findall(new)) > len(_LINK.findall(old))
    return gains_a_link and (loses_a_figure or removed.total() > 1)
