"""What a language model judged. Such a value always carries its count and its uncertainty."""

from __future__ import annotations

from collections.abc import Sequence
from math import sqrt
from statistics import NormalDist, fmean, stdev
from typing import Self

from pydantic import Field

from rbot_analyzers.report.base import Interval, Model
from rbot_analyzers.report.forge import SCHEMA, Spend
from rbot_analyzers.statistics import ALPHA


class Judged(Model):
    """The mean of judgements between 0 and 1."""

    n: int
    mean: float
    deviation: float
    ci: Interval

    @classmethod
    def of(cls, values: Sequence[float]) -> Self | None:
        """The interval is Wilson's, which stays wide when a few judgements all agree."""
        if not values:
            return None
        n, mean, z = len(values), fmean(values), NormalDist().inv_cdf(1 - ALPHA / 2)
        middle = (mean + z * z / (2 * n)) / (1 + z * z / n)
        reach = z * sqrt(mean * (1 - mean) / n + (z / (2 * n)) ** 2) / (1 + z * z / n)
        ci = max(middle - reach, 0.0), min(middle + reach, 1.0)
        return cls(n=n, mean=mean, deviation=stdev(values) if n > 1 else 0.0, ci=ci)


class Agreement(Model):
    """How the judge did on hits that already have a label, which it was not shown."""

    on_relevant: Judged | None = None
    on_irrelevant: Judged | None = None
    kappa: float | None = None
    """Cohen's κ. None unless the labels have both kinds."""

    @classmethod
    def of(cls, pairs: Sequence[tuple[bool, bool]]) -> Self:
        """From pairs of what the label says and what the judge says."""
        relevant = [float(judge) for label, judge in pairs if label]
        irrelevant = [float(not judge) for label, judge in pairs if not label]
        kappa = None
        if relevant and irrelevant:
            labels, judges = (fmean(side) for side in zip(*pairs, strict=True))
            chance = labels * judges + (1 - labels) * (1 - judges)
            kappa = (fmean(relevant + irrelevant) - chance) / (1 - chance)
        return cls(
            on_relevant=Judged.of(relevant), on_irrelevant=Judged.of(irrelevant), kappa=kappa
        )


class JudgeReport(Model):
    version: int = Field(default=SCHEMA, alias="schema")
    unjudged: int
    """Hits within the depth that no label covers."""
    relevant: Judged | None = None
    """The share that is relevant, among those of them that the model judged."""
    agreement: Agreement
    spend: Spend


class Faithfulness(Model):
    """How far generated answers keep to what was retrieved for them."""

    answers: int
    """How many queries had an answer. The judged ones are a seeded sample of these."""
    supported: Judged | None = None
    """The share of an answer's claims that its hits support."""
    without_claims: int = 0
    """Sampled answers that claim nothing, such as refusals. They are not in the mean."""
    scores: dict[str, float] = Field(default_factory=dict)
    """By query id."""
    spend: Spend
