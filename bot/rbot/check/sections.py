"""The report's sections that have gates. `check`, `attribute`, `compare` and reverts walk these."""

from __future__ import annotations

from rbot.check.grading import grading_finding, lock_finding
from rbot.check.indexes import index_finding
from rbot.exposure.finding import exposure_finding
from rbot.exposure.unreachable import unreachable_finding
from rbot.labels.finding import labels_finding
from rbot.review.reviews import SectionSpec
from rbot.stability.latency import latency_finding
from rbot.stability.noise import runs_finding, store_drift_finding

# The cheapest first, since a search for a revert stops at the first that fails.
SECTIONS = (
    SectionSpec("noise", runs_finding, "runs"),
    SectionSpec("labels", labels_finding, "corpus"),
    SectionSpec("exposure", exposure_finding, "corpus"),
    SectionSpec("unreachable", unreachable_finding, "corpus"),
    SectionSpec("lock", lock_finding, "files"),
    SectionSpec("latency", latency_finding, "job"),
    SectionSpec("store_drift", store_drift_finding, "job"),
    SectionSpec("index", index_finding, "job"),
    SectionSpec("grading", grading_finding, "files"),
)
