"""What share of the corpus the queries reach. Long lists are cut; the counts are whole."""

from __future__ import annotations

from typing import Literal

from pydantic import Field

from rbot_analyzers.report.base import Location, Model, PassageText

Unit = Literal["chunk", "document"]
Obstacle = Literal["outranked", "duplicate", "no_results", "no_terms", "error"]


class Bin(Model):
    """How many chunks or documents appeared from `low` to `high` times, both included."""

    low: int
    high: int
    count: int


class Spread(Model):
    """How the top-k appearances are shared among all chunks, or all documents."""

    coverage: float
    """The share that appears at least once."""
    gini: float
    total: int = 0
    reached: int = 0
    appearances: int = 0
    dark_matter: float = 0.0
    """The share that never appears."""
    ceiling: int = 0
    """The most that these queries could reach: `min(total, queries·k)`."""
    ceiling_coverage: float = 0.0
    top5_share: float = 0.0
    top10_share: float = 0.0
    lorenz: tuple[tuple[float, float], ...] = ()
    """Corners of the curve from (0, 0) to (1, 1): a share of the units, least exposed first, and
    their share of the appearances."""
    histogram: tuple[Bin, ...] = ()
    """Bins 0, 1, 2, 3–4, 5–8 and so on, up to the last that is not empty."""

    @property
    def dark(self) -> int:
        return self.total - self.reached


class LostPassage(Model):
    """Labelled text, or a labelled document, that no query retrieves."""

    doc: str
    queries: tuple[str, ...]
    """The queries that should find it."""
    quote: PassageText = None
    location: Location | None = None
    new: bool = False
    """Whether some query retrieved it on the base."""


class Gold(Model):
    """The positive labels. Several on the same text are one passage."""

    passages: int
    lost: int
    micro_recall: float
    """The share of all labels that their own query finds."""
    macro_recall: float
    """The mean of each query's share."""
    lost_passages: tuple[LostPassage, ...] = ()

    @property
    def lost_share(self) -> float:
        return self.lost / self.passages


class ExposureFigures(Spread):
    """One side's figures by chunk. Without a chunker, a document is one chunk."""

    by_document: Spread | None = None
    """Here a document appears once for a query, however many of its chunks do."""
    gold: Gold | None = None

    def by(self, unit: Unit) -> Spread:
        return self.by_document or self if unit == "document" else self


class Exposed(Model):
    """A chunk or a document, and how many queries retrieve it."""

    id: str
    doc: str
    start: int | None = None
    end: int | None = None
    count: int
    base_count: int | None = None
    """Null without a base, and for text that the base lacks or cuts otherwise."""
    new: bool = False
    """Whether the change adds this text."""
    location: Location | None = None
    text: PassageText = None
    """Its beginning. Only the first entries of a long list have it."""


class DarkDocument(Model):
    """A document with chunks that no query retrieves."""

    doc: str
    chunks: int
    dark: int
    location: Location | None = None


class DuplicateGroup(Model):
    copies: int
    appearances: int
    chunks: tuple[Exposed, ...]


class Duplicates(Model):
    """Chunks with exactly the same text."""

    groups: int = 0
    redundant: int = 0
    """How many chunks could go, leaving one of each group."""
    largest: tuple[DuplicateGroup, ...] = ()
    """Those that take the most appearances first."""


class BlastRadius(Model):
    """Of the text that both sides have: what no query retrieves any more, and what one now does."""

    unit: Unit
    shared: int
    went_dark: int
    rescued: int
    went_dark_list: tuple[Exposed, ...] = ()
    rescued_list: tuple[Exposed, ...] = ()
    removed: int = 0
    """What some query retrieved on the base, in documents that the change deletes."""
    removed_list: tuple[Exposed, ...] = ()

    @property
    def total(self) -> int:
        return self.went_dark + self.rescued + self.removed

    @property
    def complete(self) -> bool:
        return len(self.went_dark_list + self.rescued_list + self.removed_list) == self.total


class MapPoint(Model):
    id: str
    x: float
    y: float
    """Both lie between 0 and 1. Chunks with like words are near each other."""
    count: int
    base_count: int | None = None


class Unsurfaced(Model):
    """A passage that a query made of its own most telling words does not retrieve."""

    id: str
    doc: str
    obstacle: Obstacle
    query: PassageText = None
    """Made of the passage's words, so as private as the passage."""
    instead: str | None = None
    """What came first."""
    location: Location | None = None
    text: PassageText = None


class SelfQuery(Model):
    scope: Literal["corpus", "change"]
    passages: int
    asked: int
    """Fewer than `passages` when a sample was taken."""
    surfaced: int
    unsurfaced: tuple[Unsurfaced, ...] = ()


class ChangedSection(Model):
    doc: str
    heading: PassageText = None
    location: Location | None = None
    retrieved_by: int = 0
    """How many queries retrieve some of it."""


class ChangedText(Model):
    """The sections of documents that the change adds or edits."""

    sections: int
    uncovered: int
    """How many hold no positive label or, in a suite without labels, no hit."""
    uncovered_list: tuple[ChangedSection, ...] = ()


class ExposureSection(Model):
    """With a base, both sides are taken over the queries that both answered, at the smaller k."""

    base: ExposureFigures | None = None
    head: ExposureFigures
    k: int = 0
    queries: int = 0
    workload_queries: int = 0
    """How many of the queries come from the workload."""
    unit: Unit = "chunk"
    """What the sides are compared by, and what `hubs` and `blast_radius` list."""
    notes: tuple[str, ...] = ()
    """Sentences on what limits the figures, such as a re-chunk. Backticks mark code."""
    overlap: float | None = None
    """The mean Jaccard overlap of each query's results on the two sides."""
    hubs: tuple[Exposed, ...] = ()
    """The head's most retrieved."""
    dark_documents: tuple[DarkDocument, ...] = ()
    """Where the head's dark matter lies: the documents with the most of it first."""
    duplicates: Duplicates = Field(default_factory=Duplicates)
    blast_radius: BlastRadius | None = None
    recut: BlastRadius | None = None
    """Across a re-chunk: the same by the head's chunks, held against the text that the base's
    queries retrieved. It covers unedited documents, and no gate reads it."""
    changed_text: ChangedText | None = None
    self_query: SelfQuery | None = None
    map: tuple[MapPoint, ...] = ()
    """A sample of the head's chunks. Empty where it was not drawn."""

    @property
    def blasts(self) -> list[BlastRadius]:
        """`blast_radius` and `recut`, where they list something."""
        return [each for each in (self.blast_radius, self.recut) if each and each.total]

    @property
    def has_advice(self) -> bool:
        """Whether some changed text is untested or does not surface."""
        asked, text = self.self_query, self.changed_text
        return bool((asked and asked.surfaced < asked.asked) or (text and text.uncovered))


class ExposureAudit(ExposureSection):
    """What `rbot exposure` prints."""

    schema_version: Literal[1] = Field(default=1, alias="schema")
