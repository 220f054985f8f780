"""A badge for a README."""

from __future__ import annotations

from collections.abc import Sequence

from rbot_analyzers.history import Summary
from rbot_analyzers.report.base import worst
from rbot_analyzers.wording import clip, figure
from rbot_site.rendering import render

_COLOURS = {"pass": "#1a7f43", "inconclusive": "#946200", "fail": "#c22f37"}
_CHARACTER, _PADDING = 6.6, 12


def badge(latest: Sequence[Summary]) -> str:
    """The worst verdict of the projects' latest runs; for one project, its leading metric too."""
    verdict = worst(summary.verdict for summary in latest)
    name, value = "retrieval", str(verdict) if latest else "no runs"
    if len(latest) == 1 and (lead := latest[0].metrics.get(latest[0].metric or "")):
        name = clip(latest[0].metric or "", 30)
        value = figure(lead.value, 2) + ("" if verdict == "pass" else f" · {verdict}")
    left, right = (round(len(text) * _CHARACTER) + _PADDING for text in (name, value))
    colour = _COLOURS[verdict] if latest else "#68717d"
    return render("badge.svg", name=name, value=value, left=left, right=right, colour=colour)
