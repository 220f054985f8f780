"""The comment and the check run. An older result never replaces a newer one."""

from __future__ import annotations

import re
from contextlib import suppress

from rbot.config.action import CommentMode
from rbot.github.blame import Annotation
from rbot.github.client import CheckRun, GitHubClient
from rbot.github.event import Event
from rbot.github.outcome import ReviewResult
from rbot.github.retries import Refused, Unavailable
from rbot.github.subject import Subject

_RESULT = re.compile(r"rbot-\w+ run (\d+)\.(\d+)")


def keep_comment(
    subject: Subject, event: Event, outcome: ReviewResult, body: str, mode: CommentMode
) -> None:
    """Write the project's one comment. With nothing to tell, only correct an earlier one."""
    if subject.pull is None or mode == "never":
        return

    def revise(current: str | None) -> str | None:
        if current is None and mode == "changes" and not outcome.is_news:
            return None
        if _order(current or "") > event.order or subject.is_superseded():
            return None
        return f"<!-- {_result_id(event, outcome)} -->\n{body}"

    subject.client.keep_comment(subject.pull.number, f"<!-- {outcome.identity.key} ", revise)


def check_run_of(
    event: Event, outcome: ReviewResult, summary: str, url: str, annotations: tuple[Annotation, ...]
) -> CheckRun:
    # A push is compared with the commit before it. Under the required name, its pass would stand
    # in for the review of a whole pull request that ends in the same commit.
    return CheckRun(
        name=outcome.identity.name + " (push)" * (event.name == "push"),
        conclusion=outcome.conclusion,
        title=outcome.title,
        summary=summary,
        details_url=url,
        external_id=_result_id(event, outcome),
        annotations=annotations,
    )


def keep_check_runs(client: GitHubClient, commit: str, runs: list[CheckRun]) -> None:
    """Put the newest run of each name on the commit, unless that has it already or a newer one."""
    try:
        present = _newest(_rbot_runs(client, commit))
    except Unavailable:
        # A pass might cover a newer failure. A failure can only hold a merge up.
        for run in _newest(runs).values():
            if run.conclusion == "failure":
                client.add_check_run(commit, run)
        raise
    for name, run in _newest(runs).items():
        old = present.get(name)
        if not (old and (old.has_same_result(run) or _run_order(old) > _run_order(run))):
            client.add_check_run(commit, run)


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
        keep_check_runs(subject.client, done, [own, *below])
        if done not in (chain := subject.chain()):
            return


def _rbot_runs(client: GitHubClient, commit: str) -> list[CheckRun]:
    with suppress(Refused):
        return [run for run in client.check_runs(commit) if _RESULT.fullmatch(run.external_id)]
    return []


def _newest(runs: list[CheckRun]) -> dict[str, CheckRun]:
    """By name. Of two from the same run, the first counts: GitHub lists the latest first."""
    newest: dict[str, CheckRun] = {}
    for run in sorted(runs, key=_run_order, reverse=True):
        newest.setdefault(run.name, run)
    return newest


def _run_order(run: CheckRun) -> tuple[int, int]:
    return _order(run.external_id)


def _result_id(event: Event, outcome: ReviewResult) -> str:
    return "{} run {}.{}".format(outcome.identity.key, *event.order)


def _order(text: str) -> tuple[int, int]:
    found = _RESULT.search(text.partition("\n")[0])
    return (int(found[1]), int(found[2])) if found else (-1, -1)
