"""What Forge found, as it is stored and shown."""

from __future__ import annotations

from typing import Literal

from pydantic import Field

from rbot_analyzers.report.base import Interval, Location, Model, PassageText

SCHEMA = 1

Source = Literal["queries", "corpus", "model"]
"""Where a shape's queries come from. Those from `queries` are scored in pairs."""


class Example(Model):
    """One synthetic query. It is made of a passage's words, so it is hidden as a passage is."""

    id: str
    text: PassageText = None
    original: PassageText = None
    """The team's query that it varies."""
    doc: str | None = None
    quote: PassageText = None
    """A labelled passage: one that was missed, if any was."""
    location: Location | None = None
    score: float | None = None
    original_score: float | None = None
    found_instead: str | None = None
    """The file and line of the first hit, or else its id, where that hit is not an answer."""
    confused: bool = False
    """Whether a known distractor came before the answer."""
    new: bool = False
    """Whether it passed in the previous report."""


class Skipped(Model):
    shape: str
    title: str
    reason: str


class Spend(Model):
    """What one command asked of a language model."""

    model: str
    requests: int = 0
    cached: int = 0
    """Replies that came from the cache, and cost nothing."""
    unusable: int = 0
    """Requests that failed, or whose reply was malformed."""
    input_tokens: int = 0
    output_tokens: int = 0
    max_tokens: int
    cost: float | None = None
    """Known where the config gives prices."""
    capped: bool = False
    """Whether work was left undone because a cap was reached."""


class KeptReply(Model):
    """What a model wrote about one passage, so that the next run need not ask again."""

    key: str
    """A hash of the model's name and of all that it was given."""
    text: PassageText = None


class ShapeSet(Model):
    """The queries of one shape, before they are run."""

    shape: str
    title: str
    description: str
    source: Source
    queries: int
    dropped: dict[str, int] = Field(default_factory=dict)
    """How many candidates were thrown away, by reason."""
    giveaway: float | None = None
    """The mean share of an answer's words that its query holds. None without quote labels."""
    examples: tuple[Example, ...] = ()


class ShapeResult(ShapeSet):
    """The queries of one shape, scored. The examples are the worst, the newly failing first."""

    score: float
    ci: Interval
    baseline: float | None = None
    """The originals' score if the shape is paired, else that of the team's whole suite."""
    delta: float | None = None
    """`score - baseline`."""
    delta_ci: Interval | None = None
    p: float | None = None
    """Of the drop from the baseline, corrected for the number of shapes."""
    weak: bool = False
    """Whether it scores significantly below its baseline."""
    confused: int | None = None
    """In how many queries a known distractor came before the answer; None if it has none."""
    errors: int = 0
    scores: dict[str, float] = Field(default_factory=dict)
    """By query id, so that trends can keep to the queries that runs share."""
    failing: tuple[str, ...] = ()
    """Queries that missed a label or were confused; variations that did worse than the original."""
    newly_failing: tuple[str, ...] = ()
    """Those that were in the previous report, and passed there."""
    fixed: tuple[str, ...] = ()


class ForgeScan(Model):
    """What Forge can build for a project."""

    version: int = Field(default=SCHEMA, alias="schema")
    seed: int
    shapes: tuple[ShapeSet, ...] = ()
    skipped: tuple[Skipped, ...] = ()


class ForgeReport(Model):
    """How the pipeline did on the stress sets, the weakest shape first. It is advice only."""

    version: int = Field(default=SCHEMA, alias="schema")
    synthetic: Literal[True] = True
    seed: int
    metric: str
    queries: int = 0
    score: float | None = None
    ci: Interval | None = None
    real_queries: int = 0
    real_score: float | None = None
    """The same metric on the team's own labelled queries."""
    compared: bool = False
    """Whether a previous report on the same metric was there to tell what is newly failing."""
    shapes: tuple[ShapeResult, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    spend: Spend | None = None
    warnings: tuple[str, ...] = ()
    replies: tuple[KeptReply, ...] = ()
    known_sections: tuple[str, ...] | None = None
    """From the scheduled job, a hash for each section that it proposes no question for."""
