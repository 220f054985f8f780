"""The gates that a config sets."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from rbot_analyzers.gates.rules import Rule, parse_rule
from rbot_retrieval.system.settings import Settings, parsed_by

EXPOSURE_RULES = ("coverage:-0.05", "gini:max:+0.05", "hubs:max:+0.05")

# The default gates share a 5% chance of failing a harmless change. What these two leave is for
# the gates that need a large effect as well, such as those on exposure.
QUALITY_ALPHA, STRATA_ALPHA = 0.04, 0.005


def default_rules(k: int) -> tuple[str, ...]:
    return f"recall@{k}:-0.02", f"ndcg@{k}:-0.02", "context:max:+50%"


class GateSettings(Settings):
    """The config's `[gates]` table."""

    rules: tuple[Annotated[str, parsed_by(parse_rule)], ...] | None = None
    """By default `recall@K:-0.02`, `ndcg@K:-0.02` and `context:max:+50%`, at the configured `k`."""
    strict: bool = False
    """Whether an inconclusive verdict blocks too."""
    exposure: bool = True
    """Whether to add `coverage:-0.05`, `gini:max:+0.05` and `hubs:max:+0.05` to `rules`."""
    max_error_rate: float = Field(default=0, ge=0, lt=1)
    """The share of queries that may raise or time out. They score 0."""
    max_pin_drop: int = Field(default=2, ge=0)
    """How many ranks a pinned label may fall."""
    block_edits: bool = False
    """Whether editing a labelled answer fails until a person confirms or accepts it."""


@dataclass(frozen=True, slots=True)
class Policy:
    """The gates of one version of the config, with the defaults filled in."""

    settings: GateSettings
    k: int
    min_grade: float
    rules: tuple[Rule, ...]

    @classmethod
    def of(cls, settings: GateSettings, k: int, min_grade: float = 1) -> Policy:
        texts = default_rules(k) if settings.rules is None else settings.rules
        rules = [parse_rule(text) for text in dict.fromkeys(texts)]
        named = {rule.measure for rule in rules if rule.relative}
        if settings.exposure:
            rules += [rule for rule in map(parse_rule, EXPOSURE_RULES) if rule.measure not in named]
        return cls(settings, k, min_grade, tuple(rules))

    def rules_for(self, *measures: str) -> list[Rule]:
        return [rule for rule in self.rules if rule.measure in measures]

    def is_default(self, rule: Rule) -> bool:
        """Whether every project starts with this rule, which so may not apply to this one."""
        return rule.text in (*default_rules(self.k), *EXPOSURE_RULES)

    @property
    def tested(self) -> list[Rule]:
        """The rules that share one chance of a false alarm."""
        return [
            rule
            for rule in self.rules
            if rule.metric and rule.form == "tolerance" and not (rule.option or rule.each_stratum)
        ]
