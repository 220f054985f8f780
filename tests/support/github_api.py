"""The REST endpoints of the stand-in GitHub, with the limits that the real one has."""

import re
from collections import namedtuple
from urllib.parse import unquote

Request = namedtuple("Request", "path query body token")
Route = namedtuple("Route", "method template pattern scope level handle")
ROUTES = []

_STATUSES = {"A": "added", "M": "modified", "D": "removed"}


class Refusal(Exception):
    def __init__(self, status, message):
        self.status, self.message = status, message


def route(method, path, scope):
    template = "/repos/{owner}/{repo}" + path
    # GitHub's description marks a branch's name as a parameter of several segments.
    segments = template.replace("{branch}", "(?P<branch>.+)")
    pattern = re.compile("/api/v3" + re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", segments))

    def register(handle):
        level = "read" if method == "GET" else "write"
        ROUTES.append(Route(method, template, pattern, scope, level, handle))
        return handle

    return register


def _limit(name, size, most):
    if size > most:
        raise Refusal(422, f"Validation Failed: {name} is too long (maximum is {most})")


def _find(items, number):
    for item in items:
        if item["id"] == int(number):
            return item
    raise Refusal(404, "Not Found")


def _url(github, path):
    return f"{github.api_url}/repos/acme/search{path}"


def _user(login):
    return {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}


@route("GET", "", None)
def get_repository(github, request):
    return repository_json(github)


def repository_json(github):
    return {"full_name": "acme/search", "private": github.private, "default_branch": "main"}


def pull_json(github, pull):
    head = {"sha": github.head_of(pull), "ref": pull.branch, "repo": {"full_name": pull.repository}}
    return {
        "url": _url(github, f"/pulls/{pull.number}"),
        "number": pull.number,
        "title": pull.title,
        "state": "closed" if pull.closed_at else "open",
        "closed_at": pull.closed_at,
        "head": head,
        "base": {"sha": github.git("rev-parse", "main"), "ref": "main"},
    }


def _pull(github, number):
    if int(number) not in github.pulls:
        raise Refusal(404, "Not Found")
    return github.pulls[int(number)]


@route("GET", "/pulls", "pull-requests")
def list_pulls(github, request):
    assert request.query.get("state", "open") == "open"
    return [
        pull_json(github, pull)
        for pull in github.pulls.values()
        if not pull.closed_at
        and request.query.get("head") in (None, f"{pull.repository.split('/')[0]}:{pull.branch}")
    ]


@route("GET", "/pulls/{pull_number}", "pull-requests")
def get_pull(github, request):
    return pull_json(github, _pull(github, request.path["pull_number"]))


def _files(github, *commits):
    files = []
    for line in github.git("diff", "--name-status", "--no-renames", *commits).splitlines():
        status, name = line.split("\t")
        patch = github.git("diff", *commits, "--", name).partition("\n@@")[2]
        files.append({"filename": name, "status": _STATUSES[status], "patch": "@@" + patch})
    return files[:3000]


@route("GET", "/pulls/{pull_number}/files", "pull-requests")
def list_files(github, request):
    return _files(github, f"main...{github.head_of(_pull(github, request.path['pull_number']))}")


@route("GET", "/commits/{ref}", "contents")
def get_commit(github, request):
    sha = request.path["ref"]
    parents, _, message = github.git("log", "-1", "--format=|%P%n%B", sha).partition("\n")
    parents = parents[1:].split()
    return {
        "sha": sha,
        "commit": {"message": message},
        "parents": [{"sha": parent} for parent in parents],
        "files": _files(github, parents[0], sha) if parents else [],
    }


@route("GET", "/branches/{branch}", "contents")
def get_branch(github, request):
    name = unquote(request.path["branch"])
    return {"name": name, "commit": {"sha": github.git("rev-parse", f"refs/heads/{name}")}}


def _comment_json(github, comment):
    return {
        "id": comment["id"],
        "url": _url(github, f"/issues/comments/{comment['id']}"),
        "body": comment["body"],
        "user": _user(comment["login"]),
    }


@route("GET", "/issues/{issue_number}/comments", "pull-requests")
def list_comments(github, request):
    number = _pull(github, request.path["issue_number"]).number
    return [_comment_json(github, c) for c in github.comments if c["number"] == number]


@route("POST", "/issues/{issue_number}/comments", "pull-requests")
def create_comment(github, request):
    number = _pull(github, request.path["issue_number"]).number
    _limit("body", len(request.body["body"]), 65_536)
    comment = github.add_comment(number, request.body["body"], request.token.login)
    return _comment_json(github, comment)


@route("PATCH", "/issues/comments/{comment_id}", "pull-requests")
def update_comment(github, request):
    comment = _find(github.comments, request.path["comment_id"])
    _limit("body", len(request.body["body"]), 65_536)
    comment["body"] = request.body["body"]
    return _comment_json(github, comment)


@route("DELETE", "/issues/comments/{comment_id}", "pull-requests")
def delete_comment(github, request):
    github.comments.remove(_find(github.comments, request.path["comment_id"]))


def _check_json(github, run):
    return {
        **{key: run.get(key) for key in ("id", "name", "head_sha", "conclusion", "details_url")},
        "external_id": run.get("external_id"),
        "url": _url(github, f"/check-runs/{run['id']}"),
        "status": "completed",
        "output": {key: run["output"].get(key) for key in ("title", "summary")},
    }


@route("POST", "/check-runs", "checks")
def create_check_run(github, request):
    output = request.body["output"]
    for key in ("summary", "text"):
        _limit(key, len(output.get(key, "").encode()), 65_535)
    _limit("annotations", len(output.get("annotations", [])), 50)
    for annotation in output.get("annotations", []):
        _limit("title", len(annotation.get("title", "")), 255)
        _limit("message", len(annotation["message"].encode()), 65_535)
    github.git("cat-file", "-e", request.body["head_sha"])
    github.check_runs.append({**request.body, "id": github.next_id()})
    return _check_json(github, github.check_runs[-1])


@route("GET", "/commits/{ref}/check-runs", "checks")
def list_check_runs(github, request):
    latest = {r["name"]: r for r in github.check_runs if r["head_sha"] == request.path["ref"]}
    return {
        "total_count": len(latest),
        "check_runs": [_check_json(github, run) for run in latest.values()],
    }


def _issue_json(github, issue):
    return {
        **{key: issue[key] for key in ("number", "title", "body", "state")},
        "url": _url(github, f"/issues/{issue['number']}"),
        "user": _user(issue["login"]),
    }


@route("GET", "/issues", "issues")
def list_issues(github, request):
    return [
        _issue_json(github, issue)
        for issue in reversed(github.issues.values())
        if request.query.get("state", "open") in ("all", issue["state"])
        and request.query.get("creator") in (None, issue["login"])
    ]


@route("POST", "/issues", "issues")
def create_issue(github, request):
    _limit("body", len(request.body["body"]), 65_536)
    _limit("title", len(request.body["title"]), 256)
    number = github.next_id()
    issue = {**request.body, "number": number, "state": "open", "login": request.token.login}
    github.issues[number] = issue
    return _issue_json(github, issue)


@route("PATCH", "/issues/{issue_number}", "issues")
def update_issue(github, request):
    _limit("body", len(request.body.get("body", "")), 65_536)
    issue = github.issues[int(request.path["issue_number"])]
    issue.update(request.body)
    return _issue_json(github, issue)


@route("GET", "/pages", "pages")
def get_pages(github, request):
    if github.pages is None:
        raise Refusal(404, "Not Found")
    return github.pages


@route("GET", "/deployments", "deployments")
def list_deployments(github, request):
    assert request.query["environment"] == "github-pages"
    return [
        {"id": d["id"], "url": _url(github, f"/deployments/{d['id']}")} for d in github.deployments
    ]


@route("GET", "/deployments/{deployment_id}/statuses", "deployments")
def list_deployment_statuses(github, request):
    deployment = _find(github.deployments, request.path["deployment_id"])
    return [{"id": deployment["id"], "state": deployment["state"]}]
