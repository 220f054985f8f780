"""Which part of the change moved the metric."""

from __future__ import annotations

from typing import Literal

from rbot_analyzers.report.base import Interval, Location, Model, QueryText
from rbot_analyzers.report.change import SettingChange

Tier = Literal["exact", "observed_ablation", "not_replayable"]
AxisKind = Literal["setting", "corpus", "file", "package"]
Certainty = Literal["confirmed", "ambiguous", "combination", "unexplained"]
DocumentRole = Literal["lost_answer", "displaced", "edited"]

CORPUS = "corpus"
TEXT_KEPT = "text_kept"
"""What is attributed where no query has labels: the share of the base's text still retrieved."""


class BlamedDocument(Model):
    """A changed document's part in the losses of the corpus axis."""

    doc: str
    role: DocumentRole
    """`lost_answer`: the answer was removed from it. `displaced`: its new text outranks the
    answer. `edited`: it still holds the answer, which ranks lower since the edit."""
    location: Location | None = None
    queries: int = 1
    """How many worsened queries name it."""


class AxisShare(Model):
    axis: str
    """A config key, `corpus`, a changed file's path or a package. Keys that are only valid
    together are joined by ` + `, and a table that was added or removed is named as a whole."""
    delta: float | None
    """Its Shapley share of the metric's change. Null if it could not be replayed."""
    tier: Tier
    kind: AxisKind = "setting"
    ci: Interval | None = None
    """The 95% interval over queries, widened by the error of sampling if there was any."""
    alone: float | None = None
    """The metric's change with only this axis applied."""
    no_effect: bool = False
    """Whether no replay showed it moving any query's value."""
    reason: str | None = None
    """Why it could not be replayed."""
    detail: QueryText = None
    """The error of the mix that did not run."""
    location: Location | None = None
    """The line to blame."""
    settings: tuple[SettingChange, ...] = ()
    """The keys with their two values, or the package and those that go with it."""
    documents: tuple[BlamedDocument, ...] = ()
    """For the corpus, the documents behind its losses, the most blamed first."""


class Interaction(Model):
    """Two axes whose joint effect is far from the sum of their own."""

    axes: tuple[str, str]
    delta: float
    """The joint effect less that sum. It is already inside their shares."""
    ci: Interval
    only_together: bool = False
    """Whether they do harm together, and next to none apart."""


class QueryCause(Model):
    """What reproduces the loss of one worsened query."""

    id: str
    delta: float
    status: Certainty
    """`confirmed`: one axis does alone. `ambiguous`: several do, each alone. `combination`: only
    several together do. `unexplained`: none that could be replayed does."""
    axes: tuple[str, ...] = ()
    documents: tuple[BlamedDocument, ...] = ()


class Revert(Model):
    """The smallest revert found that passes the gates on results and labels, in a replay."""

    axes: tuple[str, ...]
    locations: tuple[Location, ...] = ()
    """Where each reverted setting, edit or document begins."""
    lines: int | None = None
    """How many lines it reverts. Null if it takes whole tables, files or documents."""
    values: tuple[SettingChange, ...] = ()
    """For each reverted line of a file that only gives a name another value, the two values."""
    documents: tuple[str, ...] = ()
    """The documents that it restores, where it need not restore all."""
    delta: float
    """The metric's change that is left."""
    check_passes: bool
    """Whether the verdict as a whole would be `pass`."""
    still_failing: tuple[str, ...] = ()
    """The gates that no revert of an input mends."""
    unverified: tuple[str, ...] = ()
    """The gates that a replay cannot judge."""


class AttributionSection(Model):
    metric: str
    unexplained: float
    """With the shares, it sums to `total`."""
    axes: tuple[AxisShare, ...]
    """The most harmful first, and those with no number last."""
    total: float = 0.0
    """The metric's change."""
    method: Literal["exact", "sampled"] | None = None
    """Whether the shares average all orders of the axes, or a sample. Null with no shares."""
    orders: int = 0
    """How many orders they average."""
    replays: int = 0
    interactions: tuple[Interaction, ...] = ()
    queries: tuple[QueryCause, ...] = ()
    """Each worsened query, the worst first."""
    revert: Revert | None = None
    """Null if the gates pass already, or if no revert was found."""
    notes: tuple[str, ...] = ()
