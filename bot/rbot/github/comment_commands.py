"""`/rbot accept REASON` and `/rbot fix`: who may give them, when, and the reply.

The job has a token that can write, so it checks nothing out and runs nothing.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from rbot.config.action import ActionInputs, Identity
from rbot.github.check_runs import RUNNING, CheckRun
from rbot.github.client import GitHubClient
from rbot.github.commits import BranchMoved, commit_files
from rbot.github.event import Comment, Event, PullRequest
from rbot.github.posts import keep_comment
from rbot.github.retries import Unavailable
from rbot.github.settlement import Declined, Settlement, accept, fix
from rbot.github.subject import Subject
from rbot.github.suggestion import keep_suggestion
from rbot.github.verdicts import (
    Stamp,
    check_run_of,
    keep_check_runs,
    newest_first,
    rbot_runs,
    required_name,
)
from rbot.vcs.remote import Remote
from rbot_analyzers.wording import clip
from rbot_reporter.render.blocks import Paragraph, prose
from rbot_reporter.render.markdown import to_markdown
from rbot_reporter.views.links import Links
from rbot_retrieval.system.errors import RbotError

_COMMAND = re.compile(r"/rbot(?:\s+(\S+)(.*))?", re.DOTALL | re.IGNORECASE)
_LONGEST_REASON = 500
_USAGE = "rbot knows two commands: `/rbot accept REASON` and `/rbot fix`."
_WAIT = "Read the new result when it is there, then post the command again."


@dataclass(frozen=True, slots=True)
class Command:
    event: Event
    comment: Comment
    options: ActionInputs
    client: GitHubClient
    remote: Remote

    def obey(self) -> None:
        """Do what the comment says, if it is a command, and reply once."""
        if (found := _COMMAND.fullmatch(self.comment.body.strip())) is None:
            return
        reason = clip(" ".join((found[2] or "").split()), _LONGEST_REASON)
        try:
            self._reply(self._settle((found[1] or "").lower(), reason))
        except BranchMoved:
            self._reply(_escaped(f"Something was pushed meanwhile. {_WAIT}"))
        except RbotError as error:
            self._reply(_escaped(str(error)))
            if isinstance(error, Unavailable):
                raise

    def _settle(self, verb: str, reason: str) -> str:
        pull = self._pull(verb, reason)
        subject = Subject(
            self.client,
            self.client.branch_head(pull.branch),
            pull,
            pull.branch,
            self.event.default_branch,
        )
        runs = [run for run in rbot_runs(self.client, subject.commit) if Stamp.on(run).pull]
        verdicts = dict(self._verdicts(pull, runs))
        if verb == "accept":
            settlement = accept(subject, self.remote, verdicts, reason, self.comment.author)
        else:
            settlement = fix(subject, self.remote, verdicts)
        message = f"{settlement.title}\n\nAsked for by {self.comment.author} in #{pull.number}.\n"
        commit = commit_files(self.client, pull.branch, subject.commit, settlement.files, message)
        moved = Subject(self.client, commit, pull, pull.branch, subject.default_branch)
        done = f"{settlement.done} in {commit}. Pull before you push again."
        try:
            self._publish(moved, settlement, verdicts, runs)
        except RbotError as error:
            return f"{done}\n\n" + _escaped(f"{error.problem} Run that commit's workflows.")
        return done

    def _pull(self, verb: str, reason: str) -> PullRequest:
        """The pull request, if the command is whole and its author may give it there."""
        comment = self.comment
        if not self.client.may_write(comment.author):
            raise Declined("Only someone with write access can do that. Ask a maintainer.")
        if verb not in ("accept", "fix"):
            raise Declined(_USAGE)
        if verb == "accept" and reason.strip(".…") in ("", "REASON"):
            raise Declined("Say why the change is intended: `/rbot accept REASON`.")
        if self.client.comment_body(comment.id) != comment.body:
            raise Declined("That comment was edited or deleted. Post the command afresh.")
        pull = next((p for p in self.client.open_pulls() if p.number == comment.number), None)
        if pull is None:
            raise Declined("This pull request is closed. Reopen it first.")
        if pull.repository != self.event.repository:
            local = 'rbot accept --reason "…"' if verb == "accept" else "rbot labels fix"
            raise Declined(f"rbot cannot commit to a fork. Run `{local}` on the branch, and push.")
        if pull.branch == self.event.default_branch:
            raise Declined("rbot does not commit this to the default branch. Use another branch.")
        return pull

    def _verdicts(
        self, pull: PullRequest, runs: list[CheckRun]
    ) -> Iterator[tuple[Identity, CheckRun]]:
        """Each project's verdict, which the comment's author must have been able to see."""
        own = [run for run in newest_first(runs) if Stamp.on(run).pull == pull.number]
        if not own:
            raise Declined(f"The newest commit has not been reviewed yet. {_WAIT}")
        for name in dict.fromkeys(map(required_name, own)):
            run = next(run for run in own if required_name(run) == name)
            if run.conclusion == RUNNING:
                raise Declined(f"The newest commit is still under review. {_WAIT}")
            if not Stamp.on(run).judges(pull):
                raise Declined(f"The review was against another base branch. {_WAIT}")
            if min(r.completed_at for r in own if r.has_same_result(run)) > self.comment.time:
                raise Declined(
                    "The newest result arrived after that comment. "
                    "Read it, then post the command again."
                )
            yield Identity.named(name), run

    def _publish(
        self,
        subject: Subject,
        settlement: Settlement,
        verdicts: dict[Identity, CheckRun],
        others: list[CheckRun],
    ) -> None:
        """Give the new commit its verdicts, since its own workflows may wait for approval."""
        results = []
        for outcome in settlement.outcomes:
            old = verdicts[outcome.identity]
            stamp = Stamp.on(old)
            summary = f"{self.event.repository_url}/actions/runs/{stamp.order[0]}"
            links = Links(repository=self.event.repository_url, summary=summary, commands=True)
            body = outcome.markdown(links)
            results.append((outcome, check_run_of(outcome, stamp, body, summary)))
        finished = [run for run in others if run.conclusion != RUNNING]
        keep_check_runs(subject, subject.commit, [*(run for _, run in results), *finished])
        for outcome, run in results if self.options.comment != "never" else ():
            keep_comment(subject, Stamp.on(run).order, outcome, run.summary, "changes")
            keep_suggestion(subject, outcome)

    def _reply(self, text: str) -> None:
        marker = f"<!-- rbot-reply {self.comment.id} -->"
        body = f"{marker}\n@{self.comment.author} {text}"
        self.client.keep_comment(self.comment.number, marker, lambda old: None if old else body)


def _escaped(text: str) -> str:
    return to_markdown([Paragraph(prose(clip(text, 1000)))])
