"""A report as one file that needs nothing else."""

from __future__ import annotations

from rbot_analyzers.report import Report
from rbot_site.parts import Parts
from rbot_site.rendering import Frame
from rbot_site.report import ReportPage


def single_page(report: Report) -> str:
    return str(ReportPage(report, Frame(), Parts()).html())
