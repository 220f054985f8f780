"""The folded parts of a review. Each takes a report and gives a section, or nothing."""

from __future__ import annotations

from collections.abc import Callable

from rbot_analyzers.report import Report
from rbot_reporter.blocks import Section
from rbot_reporter.links import Links
from rbot_reporter.sections.attribution import attribution_section
from rbot_reporter.sections.exposure import exposure_section
from rbot_reporter.sections.gates import gates_section
from rbot_reporter.sections.inputs import inputs_section
from rbot_reporter.sections.labels import labels_section
from rbot_reporter.sections.queries import queries_section
from rbot_reporter.sections.stability import latency_section, noise_section, store_section
from rbot_reporter.sections.stages import stages_section
from rbot_reporter.sections.strata import strata_section
from rbot_reporter.sections.warnings import warnings_section

SectionBuilder = Callable[[Report, Links], Section | None]

# The most important first. A comment that is too long loses them from the end.
SECTIONS: tuple[SectionBuilder, ...] = (
    queries_section,
    attribution_section,
    labels_section,
    exposure_section,
    noise_section,
    store_section,
    latency_section,
    stages_section,
    strata_section,
    inputs_section,
    gates_section,
    warnings_section,
)
