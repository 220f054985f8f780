"""What share of the corpus the queries reach."""

from __future__ import annotations

from rbot_analyzers.report.base import Model


class ExposureFigures(Model):
    coverage: float
    gini: float


class ExposureSection(Model):
    base: ExposureFigures | None = None
    head: ExposureFigures
