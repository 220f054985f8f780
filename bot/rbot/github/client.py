"""The calls that rbot makes to one repository. Each is safe to repeat, and returns plain values."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import count, islice
from typing import Any
from urllib.parse import quote, urljoin

import requests
from github import Auth, Github, GithubException, UnknownObjectException
from github.Issue import Issue
from github.IssueComment import IssueComment

from rbot.github.event import PullRequest
from rbot.github.retries import Absent, Retries
from rbot_retrieval.system.errors import RbotError

ACTIONS_BOT = "github-actions[bot]"
_DEPLOYMENTS_READ = 30


@dataclass(frozen=True, slots=True)
class Commit:
    message: str
    parents: tuple[str, ...]
    files: Mapping[str, str]
    """The diff of each file against the first parent."""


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
        self._token = token
        self.owner = repository.partition("/")[0]
        self.call = retries.call

    def rest(self, method: str, path: str, body: object = None, **query: object) -> Any:
        """One request below the repository's URL. Make it within `call`, which retries."""
        url = f"{self._repo.url}{path}"
        return self._github.requester.requestJsonAndCheck(method, url, query, input=body)[1]

    def listed(self, path: str, key: str | None = None, **query: object) -> list[Any]:
        """Every page of a list, which a reply may hold under `key`. Make it within `call`."""
        items: list[Any] = []
        for page in count(1):
            headers, reply = self._github.requester.requestJsonAndCheck(
                "GET", f"{self._repo.url}{path}", {**query, "per_page": 100, "page": page}
            )
            items += reply[key] if key else reply
            if 'rel="next"' not in headers.get("link", ""):
                break
        return items

    def download(self, path: str) -> bytes:
        """A file that GitHub redirects to. The token does not follow to another host."""
        url = urljoin(f"{self._github.requester.base_url}/", f"{self._repo.url}{path}".lstrip("/"))
        reply = requests.get(url, headers={"Authorization": f"Bearer {self._token}"}, timeout=120)
        if not reply.ok:
            headers = {name.lower(): value for name, value in reply.headers.items()}
            raise GithubException(reply.status_code, {"message": reply.reason}, headers)
        return reply.content

    @cached_property
    def login(self) -> str:
        """Who the token writes as. An installation's token may not ask /user."""

        def ask() -> str:
            _, reply = self._github.requester.graphql_query("query { viewer { login } }", {})
            return str(reply["data"]["viewer"]["login"])

        with suppress(RbotError):
            return self.call("tell who the token is", "contents: read", ask)
        return ACTIONS_BOT

    def is_private(self) -> bool:
        return self.call("read the repository", "contents: read", lambda: self._repo.private)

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
                    target=pull.base.ref,
                )
                for pull in pulls
            ]

        return self.call("list pull requests", "pull-requests: read", read)

    def patches(self, number: int) -> dict[str, str]:
        """The diff of each file of a pull request. That of a large or binary file is empty."""

        def read() -> dict[str, str]:
            files = self._repo.get_pull(number).get_files()
            return {file.filename: file.patch or "" for file in files}

        return self.call("list the changed files", "pull-requests: read", read)

    def commit(self, sha: str) -> Commit:
        def read() -> Commit:
            data = self._repo.get_commit(sha).raw_data
            return Commit(
                message=data["commit"]["message"],
                parents=tuple(parent["sha"] for parent in data["parents"]),
                files={file["filename"]: file.get("patch", "") for file in data.get("files", ())},
            )

        return self.call("read a commit", "contents: read", read)

    def branch_head(self, name: str) -> str:
        def read() -> str:
            return str(self._repo.get_branch(name).raw_data["commit"]["sha"])

        return self.call("read the branch", "contents: read", read)

    def find_branch(self, name: str) -> str | None:
        with suppress(Absent):
            return self.branch_head(name)
        return None

    def commits_since(self, commit: str, branch: str) -> int | None:
        """How far a branch has moved on from a commit. None if it does not hold the commit."""

        def read() -> int | None:
            data = self.rest("GET", f"/compare/{commit}...{quote(branch, safe='')}", per_page=1)
            return None if data["behind_by"] else int(data["ahead_by"])

        with suppress(Absent):
            return self.call("compare commits", "contents: read", read)
        return None

    def may_write(self, login: str) -> bool:
        """Whether the person has write access now. An event's `author_association` cannot tell."""

        def read() -> bool:
            data = self.rest("GET", f"/collaborators/{quote(login, safe='')}/permission")
            return data["permission"] in ("admin", "write")

        with suppress(Absent):
            return self.call("read a person's access", "contents: read", read)
        return False

    def comment_body(self, comment: int) -> str | None:
        """None if the comment was deleted."""

        def read() -> str:
            return str(self.rest("GET", f"/issues/comments/{comment}")["body"])

        with suppress(Absent):
            return self.call("read the comment", "pull-requests: write", read)
        return None

    def is_own(self, author: str | None) -> bool:
        return author in (self.login, f"{self.login}[bot]")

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

        self.call("write the comment", "pull-requests: write", keep)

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

        self.call("write the advice issue", "issues: write", keep)

    def pages(self) -> Pages | None:
        """The repository's Pages settings, or None if Pages is off."""

        def read() -> Any:
            return self.rest("GET", "/pages")

        try:
            data = self.call("read the Pages settings", "pages: read", read)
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

        return self.call("deploy the site", "pages: write", start)

    def pages_status(self, commit: str) -> str:
        def read() -> str:
            url = f"{self._repo.url}/pages/deployments/{commit}"
            return str(self._github.requester.requestJsonAndCheck("GET", url)[1]["status"])

        try:
            return self.call("follow the deployment", "pages: read", read)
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

        return self.call("list Pages deployments", "deployments: read", read)

    def _of_pull(self, number: int, field: Callable[[dict[str, Any]], Any]) -> Any:
        return self.call(
            "read the pull request",
            "pull-requests: read",
            lambda: field(self._repo.get_pull(number).raw_data),
        )

    def _is_own(self, post: IssueComment | Issue, marker: str) -> bool:
        """Anyone can paste the marker, so the author must match too."""
        is_marked = (post.body or "").startswith(marker)
        return is_marked and post.user is not None and self.is_own(post.user.login)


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
