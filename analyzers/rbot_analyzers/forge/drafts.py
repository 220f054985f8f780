"""A query that a generator proposes, before it is vetted."""

from __future__ import annotations

from random import Random
from typing import NamedTuple

from rbot_analyzers.forge.passages import Passage
from rbot_retrieval.digests import digest_of


class Draft(NamedTuple):
    text: str
    answers: tuple[Passage, ...]
    distractors: tuple[Passage, ...] = ()
    """Passages that look like the answer and are known to be wrong."""
    about: str = ""
    """Words that any passage which answers must hold. Empty if `answers` is known to be all."""
    value: str = ""
    """The figure or name that is asked for, where one is."""


def dice(seed: int, *names: str) -> Random:
    """Choices that depend on nothing but the seed and the names, so that an edit moves no other."""
    return Random(int(digest_of([seed, *names], 16), 16))
