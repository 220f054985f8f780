"""Which of the users' text a report may hold."""

from __future__ import annotations

from typing import Literal, TypeVar

from rbot.project.versions import Project
from rbot.review.base import Base
from rbot_analyzers.report import Report
from rbot_analyzers.report.base import Model, Private

Shown = Literal["show", "queries", "hide"]
M = TypeVar("M", bound=Model)


def text_policy(project: Project, base: Base | None = None, *, published: bool = True) -> Shown:
    """All text, only that of queries, or none. A change cannot reveal what its base hides."""
    setting = project.config.report.text
    if setting == "hide" or (base is not None and base.project.config.report.text == "hide"):
        return "hide"
    return "show" if setting == "show" or not published or _is_tracked(project) else "queries"


def _is_tracked(project: Project) -> bool:
    """Whether the documents are in git, or are about to be: then a report reveals nothing."""
    if project.git is None or project.corpus is None:
        return False
    return project.corpus.paths <= (project.tree.known or frozenset())


def shown_only(findings: M, shown: Shown) -> M:
    if shown == "show":
        return findings
    return findings.without_text(*[Private.PASSAGE] * (shown == "queries"))


def with_text(report: Report, shown: Shown) -> Report:
    return shown_only(report, shown).model_copy(update={"text": shown})
