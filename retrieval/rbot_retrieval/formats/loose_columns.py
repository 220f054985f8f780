"""Columns whose values fit the corpus only loosely. One is read where nothing surer is."""

from __future__ import annotations

from collections.abc import Mapping

from rbot_retrieval.formats.column_names import hints_of
from rbot_retrieval.formats.columns import TARGETS, Guess, Layout
from rbot_retrieval.formats.library import Library


def choose_loose(
    layout: Layout, guesses: Mapping[str, Guess], library: Library, *, may_read: bool
) -> None:
    """`may_read` says that neither `[fields]` nor another file gives the labels."""

    def rank(name: str) -> tuple[bool, bool, bool, int]:
        noun, gold, _ = hints_of(name)
        return guesses[name].role == "doc", noun == "doc", gold, len(layout.columns[name].texts)

    usable = [name for name, guess in guesses.items() if _may_label(name, guess, layout)]
    if may_read and usable:
        best = max(usable, key=rank)
        layout.recognise(best, guesses[best].role)
    docs = [text for name in layout.having("doc") for text in layout.columns[name].texts]
    labelled = {at for name in layout.having(*TARGETS) for at in layout.columns[name].by_record}
    for name, guess in guesses.items():
        is_section = hints_of(name).noun == "section" and name not in layout.roles
        if is_section and may_read and guess.fit == "groups" and library.grouping(set(docs)):
            layout.recognise(name, "section")
    for name, guess in list(layout.doubts.items()):
        is_coarser = guess.fit in ("groups", "words") or (guess.role, guess.fit) == (
            "quote",
            "loose",
        )
        if (name in guesses and name in layout.roles) or (
            is_coarser and labelled >= set(layout.columns[name].by_record)
        ):
            del layout.doubts[name]


def _may_label(name: str, guess: Guess, layout: Layout) -> bool:
    """A topic or a department that many documents share is more often a filter than a label."""
    noun, gold, _ = hints_of(name)
    # A page or a heading still needs its document.
    rivals = layout.having("doc", "chunk", "quote") if noun == "doc" else layout.having(*TARGETS)
    return not rivals and (gold or noun in ("doc", "section") or guess.fit == "loose")
