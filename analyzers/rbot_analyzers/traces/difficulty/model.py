"""The trained model: a logistic regression, as plain numbers that need no scikit-learn to use."""

from __future__ import annotations

import math
from typing import Literal

from pydantic import Field

from rbot_analyzers.report.base import Model
from rbot_analyzers.traces.difficulty.features import RARITY, Lexicon, features_of

SCHEMA = 1

Level = Literal["easy", "hard"]


class Skill(Model):
    """Cross-validated. Guessing the larger class has 0.5 as its balanced accuracy and AUC."""

    queries: int
    hard: int
    accuracy: float
    majority_accuracy: float
    balanced_accuracy: float
    auc: float
    p: float


class DifficultyModel(Model):
    schema_version: Literal[1] = Field(default=1, alias="schema")
    metric: str
    hard_below: float
    """A query is hard if its mean score over the runs is below this."""
    runs: int
    skill: Skill
    intercept: float
    weights: dict[str, float]

    @property
    def needs_corpus(self) -> bool:
        return any(name.startswith(RARITY) for name in self.weights)

    def risk(self, text: str, lexicon: Lexicon | None) -> float:
        """From 0 to 1: the chance that the query is hard, were half of all queries hard."""
        features = features_of(text, lexicon).items()
        total = self.intercept + sum(self.weights.get(name, 0) * value for name, value in features)
        return 0.5 + 0.5 * math.tanh(total / 2)

    def level(self, text: str, lexicon: Lexicon | None) -> Level:
        return "hard" if self.risk(text, lexicon) > 0.5 else "easy"


class Training(Model):
    """A model, or the reason why there is none."""

    model: DifficultyModel | None = None
    declined: str | None = None
    skill: Skill | None = None


class Prediction(Model):
    id: str | None = None
    text: str
    level: Level
    risk: float


class Predictions(Model):
    queries: tuple[Prediction, ...]


class LevelSummary(Model):
    level: Level
    queries: int
    score: float | None = None
    """The mean of the model's metric. The model has seen these queries, so it flatters."""
    traffic: float | None = None
    """The level's share of production traffic."""


class DifficultyReport(Model):
    metric: str
    skill: Skill
    levels: tuple[LevelSummary, ...]
    hardest: tuple[Prediction, ...]
