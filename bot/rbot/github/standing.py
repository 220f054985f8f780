"""One standing pull request: opened when there is something to propose, kept up, then closed."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rbot.github.client import GitHubClient
from rbot.github.commits import commit_files
from rbot.github.retries import Refused

_TRAILER = "Rbot-Proposal: "


@dataclass(frozen=True, slots=True)
class Proposal:
    id: str
    """Letters and digits that tell what is proposed. The same id is never proposed twice."""
    title: str
    body: str
    parent: str
    """The commit of the base branch that the files were made from."""
    files: Mapping[str, bytes]
    """By their paths from the top of the repository."""

    @property
    def marker(self) -> str:
        return f"<!-- rbot proposal {self.id} -->"


@dataclass(frozen=True, slots=True)
class StandingPull:
    client: GitHubClient
    branch: str
    """A branch of rbot's own, which always holds one commit on top of `base`."""
    base: str

    def propose(self, proposal: Proposal) -> int | None:
        """The number of the pull request. None if the team has closed this proposal before."""
        pulls = self._pulls()
        same = [p for p in pulls if not p["merged_at"] and proposal.marker in (p["body"] or "")]
        text = {"title": proposal.title, "body": f"{proposal.marker}\n{proposal.body}"}
        if same:
            current = next((pull for pull in same if pull["state"] == "open"), None)
            if current is None or current["body"] == text["body"]:
                return current and int(current["number"])
        else:
            self._require_own_branch()
            message = f"{proposal.title}\n\n{_TRAILER}{proposal.id}\n"
            commit_files(
                self.client, self.branch, proposal.parent, proposal.files, message, replace=True
            )

        def write() -> int:
            if number := self._open_number():
                self.client.rest("PATCH", f"/pulls/{number}", text)
                return number
            new = {**text, "head": self.branch, "base": self.base}
            return int(self.client.rest("POST", "/pulls", new)["number"])

        try:
            return self.client.call("open a pull request", "pull-requests: write", write)
        except Refused as error:
            raise Refused(
                error.problem,
                fix=f"{error.fix} In Settings → Actions → General, allow Actions to create pull "
                f"requests. Or open one from the branch `{self.branch}` yourself.",
            ) from error

    def withdraw(self, reason: str) -> None:
        """Close the pull request, if it is open. The reason replaces its body and its marker."""

        def close() -> None:
            if number := self._open_number():
                self.client.rest("PATCH", f"/pulls/{number}", {"state": "closed", "body": reason})

        self.client.call("close rbot's pull request", "pull-requests: write", close)

    def _pulls(self) -> list[Any]:
        return self.client.call(
            "list pull requests", "pull-requests: write", lambda: self._listed("all")
        )

    def _open_number(self) -> int | None:
        return next((int(pull["number"]) for pull in self._listed("open")), None)

    def _listed(self, state: str) -> list[Any]:
        head = f"{self.client.owner}:{self.branch}"
        return self.client.listed("/pulls", head=head, base=self.base, state=state)

    def _require_own_branch(self) -> None:
        """A person's commits are not replaced. GitHub's "Update branch" only adds merges."""
        if (tip := self.client.find_branch(self.branch)) is None:
            return
        while len((commit := self.client.commit(tip)).parents) > 1:
            tip = commit.parents[0]
        if f"\n{_TRAILER}" not in commit.message:
            raise Refused(
                f"The branch `{self.branch}` holds somebody's own commit, so rbot leaves it alone.",
                fix="Merge or rename that branch, then delete it.",
            )
