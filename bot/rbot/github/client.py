"""The calls that rbot makes to one repository. Each is safe to repeat, and returns plain values."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from itertools import islice
from typing import Any

from github import Auth, Github, UnknownObjectException
from github.GithubObject import NotSet
from github.Issue import Issue
from github.IssueComment import IssueComment

from rbot.github.blame import Annotation
from rbot.github.event import PullRequest
from rbot.github.retries import Absent, Invalid, Retries
from rbot_retrieval.system.errors import RbotError

ACTIONS_BOT = "github-actions[bot]"
_DEPLOYMENTS_READ = 30


@dataclass(frozen=True, slots=True)
class CheckRun:
    name: str
    conclusion: str
    title: str
    summary: str
    details_url: str
    external_id: str
    annotations: tuple[Annotation, ...] = ()

    def has_same_result(self, other: CheckRun) -> bool:
        return (self.external_id, self.conclusion) == (other.external_id, other.conclusion)


@dataclass(frozen=True, slots=True)
class Commit:
    message: str
    parents: tuple[str, ...]
    files: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Pages:
    url: str
    public: bool
    built_by_workflow: bool


class GitHubClient:
    def __init__(self, api_url: str, repository: str, token: str, retries: Retries) -> None:
        # PyGithub's own retries would repeat a POST that took effect, and so post twice.
        self._github = Github(
            auth=Auth.Token(token),
            base_url=api_url,
            user_agent="rbot",
            per_page=100,
            lazy=True,
            retry=None,
            timeout=30,
            seconds_between_requests=None,
            seconds_between_writes=None,
        )
        self._repo = self._github.get_repo(repository)
        self._call = retries.call

    @cached_property
    def login(self) -> str:
        """Who the token writes as. An installation's token may not ask /user."""

        def ask() -> str:
            _, reply = self._github.requester.graphql_query("query { viewer { login } }", {})
            return str(reply["data"]["viewer"]["login"])

        with suppress(RbotError):
            return self._call("tell who the token is", "contents: read", ask)
        return ACTIONS_BOT

    def is_private(self) -> bool:
        return self._call("read the repository", "contents: read", lambda: self._repo.private)

    def pull_head(self, number: int) -> str:
        return str(self._of_pull(number, lambda pull: pull["head"]["sha"]))

    def closed_at(self, number: int) -> datetime | None:
        time = self._of_pull(number, lambda pull: pull["closed_at"])
        return datetime.fromisoformat(time) if time else None

    def open_pulls(self, head: str | None = None) -> list[PullRequest]:
        """Open pull requests: all, or those from one `owner:branch`."""

        def read() -> list[PullRequest]:
            pulls = self._repo.get_pulls(head=head) if head else self._repo.get_pulls()
            return [
                PullRequest(
                    number=pull.number,
                    title=pull.title,
                    head=pull.head.sha,
                    branch=pull.head.ref,
                    repository=pull.head.repo.full_name if pull.head.repo else "",
                    base=pull.base.sha,
                )
                for pull in pulls
            ]

        return self._call("list pull requests", "pull-requests: read", read)

    def patches(self, number: int) -> dict[str, str]:
        """The diff of each file of a pull request. That of a large or binary file is empty."""

        def read() -> dict[str, str]:
            files = self._repo.get_pull(number).get_files()
            return {file.filename: file.patch or "" for file in files}

        return self._call("list the changed files", "pull-requests: read", read)

    def commit(self, sha: str) -> Commit:
        def read() -> Commit:
            data = self._repo.get_commit(sha).raw_data
            return Commit(
                message=data["commit"]["message"],
                parents=tuple(parent["sha"] for parent in data["parents"]),
                files=tuple(file["filename"] for file in data.get("files", ())),
            )

        return self._call("read a commit", "contents: read", read)

    def branch_head(self, name: str) -> str:
        def read() -> str:
            return str(self._repo.get_branch(name).raw_data["commit"]["sha"])

        return self._call("read the branch", "contents: read", read)

    def keep_comment(
        self, number: int, marker: str, revise: Callable[[str | None], str | None]
    ) -> None:
        """Leave at most one comment of this token's that starts with `marker`.

        `revise` is given its body, or None if there is none, and returns the body that it should
        have, or None to leave things as they are.
        """
        issue = self._repo.get_issue(number)

        def own() -> list[IssueComment]:
            return [c for c in issue.get_comments() if self._is_own(c, marker)]

        def keep() -> None:
            comments = own()
            body = revise(comments[0].body if comments else None)
            if body is None:
                return
            if not (comments and _edited(issue, comments[0], body)):
                if author := issue.create_comment(body).user:
                    self.login = author.login
                # Another run may have found no comment at the same moment.
                comments = own()
                if comments[1:] and (body := revise(comments[0].body)) is not None:
                    _edited(issue, comments[0], body)
            for spare in comments[1:]:
                with suppress(UnknownObjectException):
                    issue.get_comment(spare.id).delete()

        self._call("write the comment", "pull-requests: write", keep)

    def keep_issue(self, marker: str, title: str, body: str | None) -> None:
        """Keep one open issue with this body, or close it when there is none."""

        def keep() -> None:
            issues = self._repo.get_issues(state="open", creator=self.login)
            issue = next((i for i in issues if self._is_own(i, marker)), None)
            if issue is None:
                if body is not None:
                    self._repo.create_issue(title, body)
            elif body is None:
                issue.edit(state="closed", state_reason="completed")
            elif body != issue.body:
                issue.edit(body=body)

        self._call("write the advice issue", "issues: write", keep)

    def check_runs(self, sha: str) -> list[CheckRun]:
        """The newest finished check run of each name on a commit, without its annotations."""
        return self._call("list check runs", "checks: write", lambda: self._check_runs(sha))

    def add_check_run(self, sha: str, run: CheckRun) -> None:
        output: dict[str, Any] = {"title": run.title, "summary": run.summary}
        output["annotations"] = [
            {
                "path": annotation.path,
                "start_line": annotation.line,
                "end_line": annotation.line,
                "annotation_level": annotation.level,
                "title": annotation.title,
                "message": annotation.message,
            }
            for annotation in run.annotations
        ]
        tried = False

        def add() -> None:
            nonlocal tried
            with suppress(UnknownObjectException):
                if tried and any(map(run.has_same_result, self._check_runs(sha))):
                    return
            tried = True
            self._repo.create_check_run(
                name=run.name,
                head_sha=sha,
                details_url=run.details_url or NotSet,
                external_id=run.external_id,
                status="completed",
                conclusion=run.conclusion,
                output=output,
            )

        try:
            self._call("write the check run", "checks: write", add)
        except Invalid:
            if not run.annotations:
                raise
            self.add_check_run(sha, replace(run, annotations=()))

    def pages(self) -> Pages | None:
        """The repository's Pages settings, or None if Pages is off."""

        def read() -> Any:
            return self._github.requester.requestJsonAndCheck("GET", f"{self._repo.url}/pages")[1]

        try:
            data = self._call("read the Pages settings", "pages: read", read)
        except Absent:
            return None
        return Pages(
            url=(data.get("html_url") or "").rstrip("/"),
            public=data.get("public") is not False,
            built_by_workflow=data.get("build_type") == "workflow",
        )

    def deploy_pages(self, commit: str, artifact: int, identity: str) -> str:
        """Start a deployment under a commit's name, and return the site's address."""
        body = {"artifact_id": artifact, "pages_build_version": commit, "oidc_token": identity}

        def start() -> str:
            url, send = f"{self._repo.url}/pages/deployments", self._github.requester
            return str(send.requestJsonAndCheck("POST", url, input=body)[1]["page_url"])

        return self._call("deploy the site", "pages: write", start)

    def pages_status(self, commit: str) -> str:
        def read() -> str:
            url = f"{self._repo.url}/pages/deployments/{commit}"
            return str(self._github.requester.requestJsonAndCheck("GET", url)[1]["status"])

        try:
            return self._call("follow the deployment", "pages: read", read)
        except Absent:
            return "not_found"

    def has_deployed_pages(self) -> bool:
        def read() -> bool:
            deployments = self._repo.get_deployments(environment="github-pages")
            latest = list(islice(deployments, _DEPLOYMENTS_READ))
            return len(latest) == _DEPLOYMENTS_READ or any(
                status.state in ("success", "inactive")
                for deployment in latest
                for status in deployment.get_statuses()
            )

        return self._call("list Pages deployments", "deployments: read", read)

    def _of_pull(self, number: int, field: Callable[[dict[str, Any]], Any]) -> Any:
        return self._call(
            "read the pull request",
            "pull-requests: read",
            lambda: field(self._repo.get_pull(number).raw_data),
        )

    def _check_runs(self, sha: str) -> list[CheckRun]:
        return [
            CheckRun(
                name=run.name,
                conclusion=run.conclusion,
                title=run.output.title or "",
                summary=run.output.summary or "",
                details_url=run.details_url or "",
                external_id=run.external_id or "",
            )
            for run in self._repo.get_commit(sha).get_check_runs()
            if run.conclusion
        ]

    def _is_own(self, post: IssueComment | Issue, marker: str) -> bool:
        """Anyone can paste the marker, so the author must match too."""
        if not (post.body or "").startswith(marker) or post.user is None:
            return False
        return post.user.login in (self.login, f"{self.login}[bot]")


def connect(
    api_url: str, repository: str, token: str, retries: Retries | None = None
) -> GitHubClient:
    """A client, or an error that names what the environment lacks."""
    if not token:
        raise RbotError(
            "GITHUB_TOKEN is not set.",
            fix="Give this step `env: GITHUB_TOKEN: ${{ github.token }}`.",
        )
    if not api_url or not repository:
        raise RbotError(
            "GITHUB_API_URL or GITHUB_REPOSITORY is not set.",
            fix="A runner sets both. In a container, pass them on.",
        )
    return GitHubClient(api_url, repository, token, retries or Retries())


def _edited(issue: Issue, comment: IssueComment, body: str) -> bool:
    """False if somebody deleted the comment meanwhile."""
    try:
        if comment.body != body:
            issue.get_comment(comment.id).edit(body)
    except UnknownObjectException:
        return False
    return True
