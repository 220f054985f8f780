"""The metrics: their names, and one small function for each."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Sequence
from difflib import get_close_matches
from functools import partial
from math import log2
from typing import NamedTuple

from rbot_retrieval.model.runs import Hit
from rbot_retrieval.model.touches import Evidence, Found
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.system.registry import NOT_INSTALLED, Registry, blaming, plugin_of

_SPELLING = re.compile(r"([a-z][a-z0-9_]*)@([1-9][0-9]{0,8})(c?)")


class Tally:
    """One query's hits and labels, with one choice of where each label was found."""

    __slots__ = ("evidence", "found", "hits", "min_grade", "positives", "ranks")

    def __init__(
        self,
        hits: Sequence[Hit],
        evidence: Sequence[Evidence],
        found: Sequence[Found | None],
        min_grade: float,
    ) -> None:
        self.hits, self.evidence, self.min_grade = hits, evidence, min_grade
        places, ranks, positives = [], [], 0
        for index, at in enumerate(found):
            grade = evidence[index].grade
            if at is not None:
                places.append((at.rank, -grade, at.offset))
            if grade >= min_grade:
                positives += 1
                if at is not None:
                    ranks.append(at.rank)
        places.sort()
        ranks.sort()
        self.positives = positives
        self.found: list[tuple[int, float, int]] = places
        """Rank, minus the grade, and offset: so by rank, with the best grade first."""
        self.ranks: list[int] = ranks
        """Where the positive labels were found, in order."""

    def positive_ranks(self, k: int) -> list[int]:
        return self.ranks[: bisect_right(self.ranks, k)]


Formula = Callable[[Tally, int], float]


def discounted(discount: Callable[[int], float]) -> Callable[[Formula], Formula]:
    """Declare what a label at a rank is worth to a formula. By default all ranks are equal."""

    def declare(formula: Formula) -> Formula:
        vars(formula)["discount"] = discount
        return formula

    return declare


_by_rank = discounted(lambda rank: 1 / rank)
_by_log_rank = discounted(lambda rank: 1 / log2(rank + 1))


def recall(tally: Tally, k: int) -> float:
    return bisect_right(tally.ranks, k) / tally.positives


def precision(tally: Tally, k: int) -> float:
    inside = (
        touch.rank
        for label in tally.evidence
        if label.grade >= tally.min_grade and not label.split
        for touch in label.touches
        if touch.inside and touch.rank <= k
    )
    return len({*tally.positive_ranks(k), *inside}) / k


def hit_rate(tally: Tally, k: int) -> float:
    return 1.0 if tally.positive_ranks(k) else 0.0


@_by_rank
def mrr(tally: Tally, k: int) -> float:
    return 1 / tally.ranks[0] if tally.ranks and tally.ranks[0] <= k else 0.0


@_by_rank
def average_precision(tally: Tally, k: int) -> float:
    """Labels that are found in one hit take successive ranks, here and in nDCG."""
    total, place = 0.0, 0
    for found, rank in enumerate(tally.ranks, 1):
        place = rank if rank > place else place + 1
        if place <= k:
            total += found / place
    return total / tally.positives


def _ndcg(tally: Tally, k: int, gain: Callable[[float], float]) -> float:
    """As in trec_eval, every grade above 0 has a gain, whatever `min_grade` is."""
    if not tally.found or tally.found[0][0] > k:
        return 0.0
    gained, place = 0.0, 0
    for rank, minus, _ in tally.found:
        if minus < 0 and (place := max(rank, place + 1)) <= k:
            gained += gain(-minus) / log2(place + 1)
    best = sorted([label.grade for label in tally.evidence if label.grade > 0], reverse=True)
    return gained / sum([gain(grade) / log2(at) for at, grade in enumerate(best[:k], 2)])


@_by_log_rank
def ndcg(tally: Tally, k: int) -> float:
    return _ndcg(tally, k, float)


@_by_log_rank
def ndcg_exp(tally: Tally, k: int) -> float:
    return _ndcg(tally, k, lambda grade: 2.0 ** min(grade, 900) - 1)


def judged(tally: Tally, k: int) -> float:
    ranks = {touch.rank for label in tally.evidence for touch in label.touches if touch.rank <= k}
    return len(ranks) / min(k, len(tally.hits)) if ranks else 0.0


def recall_within(tally: Tally, budget: int) -> float | None:
    """Recall within the first `budget` characters returned; None where a hit's size is unknown."""
    before = [0]
    for hit in tally.hits:
        if hit.size is None:
            return None
        before.append(before[-1] + hit.size)
    within = [
        rank
        for rank, minus, offset in tally.found
        if -minus >= tally.min_grade and min(before[rank - 1] + offset, before[rank]) <= budget
    ]
    return len(within) / tally.positives


def context(hits: Sequence[Hit]) -> float | None:
    """The number of characters returned, if every hit's size is known."""
    sizes = [hit.size for hit in hits]
    return None if None in sizes else float(sum(filter(None, sizes)))


FORMULAS: Registry[Formula] = Registry(
    "rbot.metrics",
    {
        "recall": recall,
        "precision": precision,
        "hit_rate": hit_rate,
        "mrr": mrr,
        "map": average_precision,
        "ndcg": ndcg,
        "ndcg_exp": ndcg_exp,
        "judged": judged,
    },
)


def _checked(formula: Formula, tally: Tally, k: int) -> float:
    """A plug-in's formula. Gates take values between 0 and 1, and NaN would pass them all."""
    with blaming(plugin_of(formula)):
        if not 0 <= (value := formula(tally, k)) <= 1:
            raise ValueError(f"its metric gave {value}, which is not between 0 and 1.")
    return value


class Metric(NamedTuple):
    """A metric at a cutoff. Its printed form is its name everywhere."""

    family: str
    cutoff: int
    in_characters: bool = False

    def __str__(self) -> str:
        return f"{self.family}@{self.cutoff}{'c' if self.in_characters else ''}"

    def value(self, tally: Tally) -> float | None:
        return self.formula(tally, self.cutoff)

    def worth(self, hits: Sequence[Hit], found: Found | None) -> float:
        """What finding one label at a place adds to this metric, up to a factor."""
        if found is None:
            return 0.0
        if self.in_characters:
            before = sum(hit.size or 0 for hit in hits[: found.rank - 1])
            return float(before + found.offset <= self.cutoff)
        discount = getattr(FORMULAS[self.family], "discount", lambda rank: 1.0)
        return discount(found.rank) if found.rank <= self.cutoff else 0.0

    @property
    def formula(self) -> Callable[[Tally, int], float | None]:
        if self.in_characters:
            return recall_within
        formula = FORMULAS[self.family]
        return partial(_checked, formula) if plugin_of(formula) else formula


def parse_metric(text: str) -> Metric:
    spelled = _SPELLING.fullmatch(text)
    if spelled and spelled[1] in FORMULAS and (not spelled[3] or spelled[1] == "recall"):
        return Metric(spelled[1], int(spelled[2]), bool(spelled[3]))
    family, _, cutoff = text.lower().partition("@")
    near = get_close_matches(family, list(FORMULAS), n=1)
    suggestion = near and f"{near[0]}@{cutoff if cutoff.isdigit() and int(cutoff) else 10}"
    raise RbotError(
        f"{text!r} is not a metric.",
        fix=(f"Did you mean {suggestion!r}? " if suggestion else "")
        + f"Metrics are {', '.join(f'{name}@K' for name in FORMULAS)} and recall@4000c. "
        + NOT_INSTALLED,
    )
