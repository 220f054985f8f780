"""Where a rendered report may point."""

from __future__ import annotations

import posixpath
from dataclasses import dataclass
from urllib.parse import quote

from rbot_analyzers.report import Report
from rbot_analyzers.report.base import Location
from rbot_reporter.render.blocks import Code, Line, Link

THIS_PAGE = "."
"""As `Links.page`, it says that the reader is on the site's page, so links stay there."""


@dataclass(frozen=True, slots=True)
class Links:
    """URLs from whoever publishes. None of them comes from the report, which may be forged."""

    repository: str | None = None
    """Such as `https://github.com/owner/name`."""
    head_commit: str | None = None
    """The commit to link the head's files at, in place of the report's own."""
    page: str | None = None
    """The report's page on the site."""
    summary: str | None = None
    """The job's summary."""
    commands: bool = False
    """Whether the reader can reply with `/rbot accept` and `/rbot fix`."""

    def query(self, query_id: str) -> str | None:
        return self.page and f"{self.page}#q={quote(query_id, safe='', errors='replace')}"

    def questions(self, fate: str) -> str | None:
        """The list of the questions with one fate."""
        return self.page and f"{self.page}#queries&outcome={fate}"

    def file(self, report: Report, location: Location) -> str | None:
        version = report.base if location.side == "base" else report.head
        commit = (location.side == "head" and self.head_commit) or (version and version.commit)
        path = posixpath.normpath(posixpath.join(report.project.folder, location.path))
        if not (self.repository and commit and commit.isalnum()) or path.startswith(("/", "..")):
            return None
        # GitHub renders Markdown and the like, and shows their lines only as plain text.
        line = f"?plain=1#L{location.line}" if location.line else ""
        return f"{self.repository}/blob/{commit}/{quote(path, errors='replace')}{line}"

    def to(self, report: Report, location: Location) -> Line:
        """`path:line`, linked where that is possible."""
        return Link(Code(str(location)), self.file(report, location))


NO_LINKS = Links()
