"""The comment and the check run. An older result never replaces a newer one."""

from __future__ import annotations

import re
from contextlib import suppress

from rbot.github.blame import Annotation
from rbot.github.client import CheckRun, Client
from rbot.github.event import Event
from rbot.github.options import CommentMode
from rbot.github.outcome import Outcome
from rbot.github.retries import Refused
from rbot.github.subject import Subject

_RESULT = re.compile(r"rbot-\w+ run (\d+)\.(\d+)")


def keep_comment(
    subject: Subject, event: Event, outcome: Outcome, body: str, mode: CommentMode
) -> None:
    """Write the project's one comment. With nothing to tell, only correct an earlier one."""
    if subject.pull is None or mode == "never":
        return

    def revise(current: str | None) -> str | None:
        if current is None and mode == "changes" and not outcome.is_news:
            return None
        if _order(current or "") > event.order or not subject.chain():
            return None
        return f"<!-- {_result_id(event, outcome)} -->\n{body}"

    subject.client.keep_comment(subject.pull.number, f"<!-- {outcome.identity.key} ", revise)


def check_run_of(
    event: Event, outcome: Outcome, summary: str, url: str, annotations: tuple[Annotation, ...]
) -> CheckRun:
    return CheckRun(
        name=outcome.identity.name,
        conclusion=outcome.conclusion,
        title=outcome.title,
        summary=summary,
        details_url=url,
        external_id=_result_id(event, outcome),
        annotations=annotations,
    )


def keep_check_runs(client: Client, commit: str, runs: list[CheckRun]) -> None:
    """Put each run on the commit, unless that already has the same result or a newer one."""
    present = {run.name: _order(run.external_id) for run in _rbot_runs(client, commit)}
    for run in runs:
        if present.get(run.name, (-1, -1)) < _order(run.external_id):
            client.add_check_run(commit, run)
            present[run.name] = _order(run.external_id)


def carry_check_runs(subject: Subject, own: CheckRun, pushed: str | None) -> None:
    """Repeat every project's check run on the lock commit that the branch now ends in.

    No workflow may run on that commit, and it must not look cleaner than the one below it. Each
    publisher looks at the branch again after it writes, so none that races is missed.
    """
    done = subject.commit
    chain = subject.chain()
    if pushed and pushed not in chain and chain:
        chain.append(pushed)
    while chain and chain[-1] != done:
        done = chain[-1]
        below = [run for commit in chain[:-1] for run in _rbot_runs(subject.client, commit)]
        newest_first = sorted([own, *below], key=lambda r: _order(r.external_id), reverse=True)
        keep_check_runs(subject.client, done, newest_first)
        if done not in (chain := subject.chain()):
            return


def _rbot_runs(client: Client, commit: str) -> list[CheckRun]:
    with suppress(Refused):
        return [run for run in client.check_runs(commit) if _RESULT.fullmatch(run.external_id)]
    return []


def _result_id(event: Event, outcome: Outcome) -> str:
    return "{} run {}.{}".format(outcome.identity.key, *event.order)


def _order(text: str) -> tuple[int, int]:
    found = _RESULT.search(text.partition("\n")[0])
    return (int(found[1]), int(found[2])) if found else (-1, -1)
