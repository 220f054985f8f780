"""The REST endpoints of the stand-in GitHub, with the limits that the real one has."""

import base64
import re
import shutil
from collections import namedtuple
from pathlib import Path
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
    segments = segments.replace("/refs/{ref}", "/refs/(?P<ref>.+)")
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
        "merged_at": pull.merged_at,
        "updated_at": pull.updated_at,
        "body": pull.body,
        "head": head,
        "base": {"sha": github.git("rev-parse", f"refs/heads/{pull.base}"), "ref": pull.base},
    }


def _pull(github, number):
    if int(number) not in github.pulls:
        raise Refusal(404, "Not Found")
    return github.pulls[int(number)]


@route("GET", "/pulls", "pull-requests")
def list_pulls(github, request):
    return [
        pull_json(github, pull)
        for pull in github.pulls.values()
        if request.query.get("state", "open") in ("all", "closed" if pull.closed_at else "open")
        and request.query.get("base") in (None, pull.base)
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
    return files_of_pull(github, _pull(github, request.path["pull_number"]))


def files_of_pull(github, pull):
    return _files(github, f"refs/heads/{pull.base}...{github.head_of(pull)}")


@route("POST", "/pulls", "pull-requests")
def create_pull(github, request):
    if not github.actions_may_open_pulls:
        raise Refusal(403, "GitHub Actions is not permitted to create or approve pull requests.")
    body = request.body
    if any(p.branch == body["head"] and not p.closed_at for p in github.pulls.values()):
        raise Refusal(422, "A pull request already exists")
    pull = github.open_pull(body["head"], title=body["title"], base=body["base"], body=body["body"])
    return pull_json(github, pull)


@route("PATCH", "/pulls/{pull_number}", "pull-requests")
def update_pull(github, request):
    pull = _pull(github, request.path["pull_number"])
    pull.title, pull.body = (request.body.get(k, getattr(pull, k)) for k in ("title", "body"))
    if request.body.get("state") == "closed":
        pull.head, pull.closed_at = github.head_of(pull), github.tick()
    return pull_json(github, pull)


def _review_comment_json(comment):
    return {"id": comment["id"], "body": comment["body"], "user": _user(comment["login"])}


@route("GET", "/pulls/{pull_number}/comments", "pull-requests")
def list_review_comments(github, request):
    number = _pull(github, request.path["pull_number"]).number
    return [_review_comment_json(c) for c in github.review_comments if c["number"] == number]


@route("POST", "/pulls/{pull_number}/comments", "pull-requests")
def create_review_comment(github, request):
    pull, body = _pull(github, request.path["pull_number"]), request.body
    patches = {file["filename"]: file["patch"] for file in files_of_pull(github, pull)}
    hunks = re.findall(r"^@@ \S+ \+(\d+)(?:,(\d+))?", patches.get(body["path"], ""), re.M)
    shown = [range(int(first), int(first) + int(size or 1)) for first, size in hunks]
    if not any(body["line"] in h and body.get("start_line", body["line"]) in h for h in shown):
        raise Refusal(422, "Validation Failed: line must be part of the diff")
    comment = {**body, "id": github.next_id(), "number": pull.number, "login": request.token.login}
    github.review_comments.append(comment)
    return _review_comment_json(comment)


@route("DELETE", "/pulls/comments/{comment_id}", "pull-requests")
def delete_review_comment(github, request):
    github.review_comments.remove(_find(github.review_comments, request.path["comment_id"]))


@route("GET", "/collaborators/{username}/permission", None)
def get_permission(github, request):
    return {"permission": github.access.get(unquote(request.path["username"]), "read")}


@route("GET", "/compare/{basehead}", "contents")
def compare(github, request):
    commits = unquote(request.path["basehead"])
    behind, ahead = github.git("rev-list", "--left-right", "--count", commits).split()
    return {"behind_by": int(behind), "ahead_by": int(ahead)}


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
    if not (tip := github.tip(name)):
        raise Refusal(404, "Branch not found")
    return {"name": name, "commit": {"sha": tip}}


@route("GET", "/git/commits/{commit_sha}", "contents")
def get_git_commit(github, request):
    return {"tree": {"sha": github.git("rev-parse", request.path["commit_sha"] + "^{tree}")}}


@route("POST", "/git/blobs", "contents")
def create_blob(github, request):
    file = github.folder / "blob"
    github.pushed_bytes.append(file.write_bytes(base64.b64decode(request.body["content"])))
    return {"sha": github.git("hash-object", "-w", str(file))}


@route("POST", "/git/trees", "contents")
def create_tree(github, request):
    github.git("read-tree", request.body["base_tree"])
    for entry in request.body["tree"]:
        about = f"{entry['mode']},{entry['sha']},{entry['path']}"
        github.git("update-index", "--add", "--replace", "--cacheinfo", about)
    return {"sha": github.git("write-tree")}


@route("POST", "/git/commits", "contents")
def create_commit(github, request):
    body = request.body
    parents = [part for parent in body["parents"] for part in ("-p", parent)]
    sha = github.git("commit-tree", *parents, "-m", body["message"], body["tree"])
    if request.token.login.endswith("[bot]") and not body.keys() & {"author", "committer"}:
        github.signed.add(sha)
    return {"sha": sha}


def _move(github, ref, sha):
    if ref in github.protected:
        raise Refusal(422, f"Protected branch update failed for {ref}.")
    if github.requires_signatures and sha not in github.signed:
        raise Refusal(422, "Commits must have verified signatures.")
    github.git("update-ref", ref, sha)
    return {"ref": ref}


@route("POST", "/git/refs", "contents")
def create_ref(github, request):
    if github.git("for-each-ref", request.body["ref"]):
        raise Refusal(422, "Reference already exists")
    return _move(github, request.body["ref"], request.body["sha"])


@route("PATCH", "/git/refs/{ref}", "contents")
def update_ref(github, request):
    ref, sha = f"refs/{unquote(request.path['ref'])}", request.body["sha"]
    if not request.body.get("force") and github.git("rev-list", f"{sha}..{ref}"):
        raise Refusal(422, "Update is not a fast forward")
    return _move(github, ref, sha)


@route("GET", "/actions/runs/{run_id}/artifacts", "actions")
def list_artifacts(github, request):
    folder = github.artifact(request.path["run_id"], request.query["name"])
    if not folder.is_dir():
        return {"artifacts": []}
    number = github.next_id()
    archive = shutil.make_archive(github.folder / "downloads" / str(number), "zip", folder)
    size = Path(archive).stat().st_size
    return {"artifacts": [{"id": number, "expired": False, "size_in_bytes": size}]}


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


@route("GET", "/issues/comments/{comment_id}", "pull-requests")
def get_comment(github, request):
    return _comment_json(github, _find(github.comments, request.path["comment_id"]))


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
        "status": run["status"],
        "completed_at": run.get("completed_at"),
        "output": {key: run["output"].get(key) for key in ("title", "summary")},
    }


def _check_fields(github, body):
    output = body["output"]
    _limit("external_id", len(body.get("external_id", "")), 255)
    for key in ("summary", "text"):
        _limit(key, len(output.get(key, "").encode()), 65_535)
    _limit("annotations", len(output.get("annotations", [])), 50)
    for annotation in output.get("annotations", []):
        _limit("title", len(annotation.get("title", "")), 255)
        _limit("message", len(annotation["message"].encode()), 65_535)
    return {**body, "completed_at": github.tick() if "conclusion" in body else None}


@route("POST", "/check-runs", "checks")
def create_check_run(github, request):
    github.git("cat-file", "-e", request.body["head_sha"])
    run = {**_check_fields(github, request.body), "id": github.next_id()}
    github.check_runs.append(run | {"app": request.token.login})
    return _check_json(github, github.check_runs[-1])


@route("PATCH", "/check-runs/{check_run_id}", "checks")
def update_check_run(github, request):
    run = _find(github.check_runs, request.path["check_run_id"])
    if run["app"] != request.token.login:
        raise Refusal(403, "A check run can only be modified by the GitHub App that created it.")
    run.update(_check_fields(github, request.body))
    return _check_json(github, run)


@route("GET", "/commits/{ref}/check-runs", "checks")
def list_check_runs(github, request):
    runs = [run for run in github.check_runs if run["head_sha"] == request.path["ref"]]
    if request.query.get("filter") != "all":
        runs = list({run["name"]: run for run in runs}.values())
    return {"total_count": len(runs), "check_runs": [_check_json(github, run) for run in runs]}


@route("POST", "/statuses/{sha}", "statuses")
def create_status(github, request):
    _limit("description", len(request.body["description"]), 140)
    states = github.statuses.setdefault(request.path["sha"], {})
    states[request.body["context"]] = request.body["state"]
    return {"state": request.body["state"]}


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
