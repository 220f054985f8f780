"""What a run came to, in the words and forms that GitHub shows."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rbot.config.action import ADVICE_FILE, Identity
from rbot_analyzers.report import Report
from rbot_analyzers.report.stored import MAX_REPORT_BYTES, parse_report
from rbot_reporter.comment import render_comment
from rbot_reporter.render.blocks import Block, Code, Heading, Line, Link, Paragraph
from rbot_reporter.render.escaping import printable
from rbot_reporter.render.markdown import to_markdown
from rbot_reporter.views.headline import headline
from rbot_reporter.views.links import Links
from rbot_retrieval.system.digests import digest
from rbot_retrieval.system.errors import RbotError

BODY_LIMIT = 58_000
"""Bytes of a comment or a check run's summary, with room left for a marker and a footnote."""

_UNFINISHED = "rbot could not finish"


@dataclass(frozen=True)
class ReviewResult:
    identity: Identity
    report: Report | None
    """None if the run ended without a valid report, which blocks like a failure."""
    informational: bool = False

    @property
    def verdict(self) -> str:
        return self.report.verdict if self.report else "error"

    @property
    def blocks(self) -> bool:
        return self.report is None or self.report.blocks

    @property
    def is_news(self) -> bool:
        return self.report is None or self.report.changed or self.report.verdict != "pass"

    @property
    def deserves_comment(self) -> bool:
        """False for a pass that moves no answer and touches no label."""
        report = self.report
        if report is None or report.verdict != "pass" or report.acceptances:
            return True
        suite, labels = report.suite, report.labels.findings if report.labels else ()
        edits = suite.added, suite.removed, suite.rewritten
        relabelled = suite.labels_added, suite.labels_changed, suite.labels_replaced
        # With no base or no labels there are no answers to go by, only results.
        return report.changed and (
            report.base is None
            or not suite.compared
            or any((*edits, *relabelled, suite.errors))
            or any(label.new for label in labels)
            or any(query.base not in (None, query.head) for query in report.queries)
        )

    @cached_property
    def fingerprint(self) -> str:
        """Ties a check run to the report that it shows. Empty without one."""
        return digest(self.report.model_dump_json(), 32) if self.report else ""

    @property
    def conclusion(self) -> str:
        if self.verdict == "pass":
            return "success"
        return "failure" if self.blocks and not self.informational else "neutral"

    @property
    def title(self) -> str:
        if self.report is None:
            return _UNFINISHED
        if self.verdict != "pass":
            return printable(headline(self.report))
        return "Every gate passes" if self.report.changed else "Retrieval did not change"

    def markdown(self, links: Links, limit: int = BODY_LIMIT) -> str:
        if self.report is None:
            return to_markdown(self._unfinished(links))
        text = render_comment(self.report, links, limit)
        if self.informational and self.blocks:
            text += "\nThis check is informational, so it blocks nothing.\n"
        return text

    def _unfinished(self, links: Links) -> list[Block]:
        # The error stays in the log, where the runner masks secrets. A comment is not masked.
        project: list[Line] = [": ", Code(self.identity.path)] if self.identity.path else []
        log = Link("The job's log", links.summary)
        return [
            Heading([_UNFINISHED, *project], "fail"),
            Paragraph(["This commit was not reviewed. ", log, " gives the reason and the fix."]),
        ]


def read_file(path: Path, limit: int = MAX_REPORT_BYTES) -> bytes:
    """A file that another job wrote, which may be of any size or kind."""
    if path.is_symlink() or not path.is_file():
        raise RbotError("is missing, or is not a plain file.", path=path)
    if path.stat().st_size > limit:
        raise RbotError(f"is larger than {limit:,} bytes, the limit for it.", path=path)
    return path.read_bytes()


def read_report(path: Path) -> Report:
    return parse_report(read_file(path), str(path))


def read_advice(folder: Path) -> str:
    """A scheduled run's advice as Markdown, cut at a line to fit an issue. Empty if it has none."""
    file = folder / ADVICE_FILE
    content = read_file(file) if file.exists() else b""
    if len(content) > BODY_LIMIT:
        kept = content[:BODY_LIMIT].rpartition(b"\n")[0]
        content = kept + b"\n\nThe rest is in the run's artifact."
    return content.decode("utf-8", "replace").strip()
