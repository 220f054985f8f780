"""The project's one comment. An older result never replaces a newer one."""

from __future__ import annotations

import re

from rbot.config.action import CommentMode
from rbot.github.outcome import ReviewResult
from rbot.github.subject import Subject

_ORDER = re.compile(r"<!-- rbot-\w+ run (\d+)\.(\d+)")


def keep_comment(
    subject: Subject, order: tuple[int, int], outcome: ReviewResult, body: str, mode: CommentMode
) -> None:
    """Write the result of the run at `order`. With nothing to tell, only correct an earlier one."""
    if subject.pull is None or mode == "never":
        return
    marker = f"<!-- {outcome.identity.key} "

    def revise(current: str | None) -> str | None:
        if current is None and mode == "changes" and not outcome.deserves_comment:
            return None
        found = _ORDER.match(current or "")
        if (found and (int(found[1]), int(found[2])) > order) or subject.is_superseded():
            return None
        return f"{marker}run {order[0]}.{order[1]} -->\n{body}"

    subject.client.keep_comment(subject.pull.number, marker, revise)
