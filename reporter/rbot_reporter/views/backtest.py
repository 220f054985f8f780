"""The result of `rbot backtest`: each commit's verdict, and the share that would have blocked."""

from __future__ import annotations

from collections.abc import Iterator

from rbot_analyzers.report.backtest import Backtest, BacktestCommit
from rbot_analyzers.wording import clip, count, some
from rbot_reporter.render.blocks import Bullets, Code, Item, Line, Strong, View, prose

_MAX_TITLE = 72


def backtest_view(backtest: Backtest) -> View:
    notes = list(_notes(backtest))
    return View(
        f"What rbot would have said of {count(len(backtest.commits), 'commit')}, oldest first",
        opening=[Bullets([_item(commit) for commit in backtest.commits])],
        conclusion=prose(" ".join([_share(backtest), *notes])),
    )


def _item(commit: BacktestCommit) -> Item:
    verdict = Strong(commit.verdict.upper()) if commit.blocks else commit.verdict
    line: list[Line] = [Code(commit.commit[:7]), " ", verdict, ": ", clip(commit.title, _MAX_TITLE)]
    if commit.verdict == "pass":
        return Item(line if commit.reviewed else [*line, " (changes no input)"])
    changed = commit.changed and f"It changed {some(commit.changed)}."
    return Item(line, [prose(text) for text in (commit.cause, changed) if text])


def _share(backtest: Backtest) -> str:
    if backtest.blocked_share is None:
        return "No commit could be compared with the one before it."
    of = f"{backtest.blocked:,} of {count(backtest.judged, 'commit')}"
    return f"{of} would have been blocked ({backtest.blocked_share:.0%})."


def _notes(backtest: Backtest) -> Iterator[str]:
    commits = backtest.commits
    if warned := sum(each.verdict == "inconclusive" and not each.blocks for each in commits):
        yield f"{warned:,} would have passed with a warning."
    if backtest.judged and (unknown := len(commits) - backtest.judged):
        yield f"{unknown:,} more could not be compared."
    scored = [each.queries for each in commits if each.queries is not None]
    if scored and min(scored) < backtest.queries:
        suite = count(backtest.queries, "query")
        yield f"At the fewest, {min(scored):,} of today's {suite} had an answer to be scored on."
