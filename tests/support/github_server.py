"""A stand-in GitHub on loopback: the REST calls that rbot makes, git over HTTP, and Pages.

It keeps state, checks tokens and enforces the documented limits. Its API lives under /api/v3, as
on Enterprise Server.
"""

import base64
import json
import os
import re
import subprocess
import threading
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from support import github_pages, github_schema
from support.github_api import ROUTES, Refusal, Request
from support.github_tools import DESCRIPTION

OWNER, NAME = "acme", "search"
FULL_NAME = f"{OWNER}/{NAME}"
ACTIONS_BOT = "github-actions[bot]"
SCOPES = ("actions", "checks", "contents", "deployments", "issues", "pages", "pull-requests")
SCOPES += ("statuses",)
WRITE_ALL = dict.fromkeys(SCOPES, "write")
READ_ALL = dict.fromkeys(SCOPES, "read")

_TIME = "%Y-%m-%dT%H:%M:%SZ"
_IDENTITY = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
_PROTECTION = """#!/bin/sh
while read -r old new ref; do
    if grep -qx "$ref" protected; then
        echo "error: GH006: Protected branch update failed for $ref." >&2
        exit 1
    fi
done
"""


def git(folder, *arguments):
    done = subprocess.run(["git", *_IDENTITY, *arguments], cwd=folder, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode().strip()


@dataclass
class Token:
    login: str
    permissions: dict

    def allows(self, scope, level):
        return self.permissions.get(scope) in (level, "write")


@dataclass
class Fault:
    """An answer that takes the place of the next ones to a matching request."""

    method: str
    suffix: str
    status: int
    headers: dict = field(default_factory=dict)
    message: str = "Server Error"
    times: int = 1
    after_effect: bool = False


@dataclass
class Pull:
    number: int
    branch: str
    repository: str
    title: str
    head: str = ""
    base: str = "main"
    body: str | None = None
    updated_at: str = field(default_factory=lambda: datetime.now(UTC).strftime(_TIME))
    closed_at: str | None = None
    merged_at: str | None = None


class StandInGitHub:
    def __init__(self, folder, private=False):
        self.folder, self.private = folder, private
        self.bare = folder / f"{FULL_NAME}.git"
        self.bare.mkdir(parents=True)
        git(self.bare, "init", "--bare", "--template=", "--initial-branch=main")
        with (self.bare / "config").open("a") as config:
            config.write("[uploadpack]\nallowAnySHA1InWant = true\nallowFilter = true\n")
            config.write("[http]\nreceivepack = true\n")
        self.tokens, self.pulls, self.issues = {}, {}, {}
        self.comments, self.check_runs, self.deployments = [], [], []
        self.review_comments, self.access = [], {"developer": "write"}
        self.protected, self.signed, self.statuses = set(), set(), {}
        self.requires_signatures, self.actions_may_open_pulls = False, True
        self.pages, self.site, self.sites, self.pages_statuses = None, {}, {}, []
        self.faults, self.requests, self.pushed_bytes, self.violations = [], [], [], []
        self.before_request = lambda method, path: None
        self.lock = threading.RLock()
        self._ids = iter(range(1000, 10**9))
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.github = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.api_url = f"{self.url}/api/v3"
        self.site_url = f"{self.url}/pages/{NAME}/"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, kind, *_):
        self._server.shutdown()
        self._server.server_close()
        assert kind or not self.violations, self.violations

    def next_id(self):
        return next(self._ids)

    def token(self, permissions=WRITE_ALL, login=ACTIONS_BOT):
        secret = f"ghs_standin{self.next_id()}"
        self.tokens[secret] = Token(login, permissions)
        return secret

    def git(self, *arguments):
        return git(self.bare, *arguments)

    def tick(self):
        """A time that is later than any given before."""
        return (datetime(2026, 3, 2, tzinfo=UTC) + timedelta(seconds=self.next_id())).strftime(
            _TIME
        )

    def tip(self, branch):
        """Empty if there is no such branch."""
        lines = self.git("for-each-ref", "--format=%(refname) %(objectname)").splitlines()
        return dict(line.split() for line in lines).get(f"refs/heads/{branch}", "")

    def artifact(self, run_id, name):
        """The folder that a run's artifact is served from."""
        return self.folder / "artifacts" / str(run_id) / name

    def open_pull(self, branch, repository=FULL_NAME, title=None, **details):
        number = len(self.pulls) + 1
        pull = Pull(number, branch, repository, title or f"Work on {branch}", **details)
        self.pulls[number] = pull
        return pull

    def protect(self, branch):
        """Refuse every push to a branch that comes over HTTP or through the API."""
        self.protected.add(f"refs/heads/{branch}")
        hook = self.bare / "http-hooks" / "pre-receive"
        hook.parent.mkdir(exist_ok=True)
        hook.write_text(_PROTECTION)
        hook.chmod(0o755)
        (self.bare / "protected").write_text(f"refs/heads/{branch}\n")

    def enable_pages(self, public=True, build_type="workflow"):
        self.pages = {"html_url": self.site_url, "public": public, "build_type": build_type}

    def deploy(self, files):
        self.site = files
        self.deployments.insert(0, {"id": self.next_id(), "state": "success"})

    def add_comment(self, number, body, login):
        comment = {"id": self.next_id(), "number": number, "body": body, "login": login}
        self.comments.append(comment)
        return comment

    def comments_on(self, number, login=ACTIONS_BOT):
        return [c["body"] for c in self.comments if (c["number"], c["login"]) == (number, login)]

    def conclusions(self, commit):
        """The newest check run of each name, which is the one that branch protection reads."""
        runs = (run for run in self.check_runs if run["head_sha"] == commit)
        return {run["name"]: run.get("conclusion", run["status"]) for run in runs}

    def head_of(self, pull):
        if pull.repository == FULL_NAME and not pull.closed_at:
            return self.git("rev-parse", f"refs/heads/{pull.branch}")
        return pull.head

    @property
    def writes(self):
        return [r for r in self.requests if r[0] != "GET" and not r[1].endswith("/graphql")]

    def answer_api(self, method, path, query, body, secret):
        self.requests.append((method, path))
        self.before_request(method, path)
        fault = next(
            (f for f in self.faults if f.times and f.method == method and path.endswith(f.suffix)),
            None,
        )
        if fault is None:
            return self._dispatch(method, path, query, body, secret)
        fault.times -= 1
        if fault.after_effect:
            self._dispatch(method, path, query, body, secret)
        return fault.status, fault.headers, {"message": fault.message}

    def _dispatch(self, method, path, query, body, secret):
        token = self.tokens.get(secret)
        if token is None:
            return 401, {}, {"message": "Bad credentials"}
        if path == "/api/graphql":
            assert "viewer" in body["query"]
            return 200, {}, {"data": {"viewer": {"login": token.login}}}
        if found := re.search(r"/actions/artifacts/(\d+)/zip$", path):
            if not token.allows("actions", "read"):
                return 403, {}, {"message": "Resource not accessible by integration"}
            return 302, {"Location": f"{self.url}/downloads/{found[1]}.zip"}, None
        for route in ROUTES:
            match = route.method == method and route.pattern.fullmatch(path)
            if match:
                break
        else:
            self.violations.append(f"no route for {method} {path}")
            return 404, {}, {"message": "Not Found"}
        try:
            if (match["owner"], match["repo"]) != (OWNER, NAME):
                raise Refusal(404, "Not Found")
            if route.scope and not token.allows(route.scope, route.level):
                raise Refusal(403, "Resource not accessible by integration")
            reply = route.handle(self, Request(match.groupdict(), query, body, token))
        except Refusal as refusal:
            return refusal.status, {}, {"message": refusal.message}
        headers, reply = self._page(path, query, reply)
        status = {"POST": 201, "DELETE": 204}.get(method, 200)
        status = 200 if path.endswith("/pages/deployments") else status
        if DESCRIPTION.is_file():
            self.violations += github_schema.exchange_faults(
                method, route.template, query, body, status, reply
            )
        return status, headers, reply

    def _page(self, path, query, reply):
        if not isinstance(reply, list):
            return {}, reply
        size, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
        following = f'<{self.url}{path}?{urlencode({**query, "page": page + 1})}>; rel="next"'
        headers = {"Link": following} if page * size < len(reply) else {}
        return headers, reply[(page - 1) * size : page * size]

    def answer_git(self, method, url, headers, body):
        offered = headers.get_all("Authorization") or []
        if len(offered) > 1:
            return 400, {}, b'Duplicate header: "Authorization"'
        secret = base64.b64decode(offered[0].split()[1]).decode().split(":")[1] if offered else ""
        token = self.tokens.get(secret)
        level = "write" if "git-receive-pack" in url.path + url.query else "read"
        if level == "write" or self.private:
            if token is None:
                return 401, {"WWW-Authenticate": 'Basic realm="GitHub"'}, b""
            if not token.allows("contents", level):
                return 403, {"Content-Type": "text/plain"}, b"Write access not granted."
        environment = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": headers.get("Git-Protocol", ""),
            "REQUEST_METHOD": method,
            "PATH_INFO": url.path,
            "QUERY_STRING": url.query,
            "CONTENT_TYPE": headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": headers.get("Content-Encoding", ""),
        }
        if level == "write" and body:
            self.pushed_bytes.append(len(body))
        command = ["git", "-c", "core.hooksPath=http-hooks", "http-backend"]
        output = subprocess.run(command, input=body, env=environment, capture_output=True).stdout
        head, _, content = output.partition(b"\r\n\r\n")
        fields = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return int(fields.pop("Status", "200")[:3]), fields, content

    def answer_site(self, path):
        if self.pages and not self.pages["public"]:
            return 302, {"Location": f"{self.url}/login"}, b""
        name = path.removeprefix(f"/pages/{NAME}/") or "index.html"
        if name in self.site:
            return 200, {}, self.site[name]
        return 404, {}, self.site.get("404.html", b"")


class _Handler(BaseHTTPRequestHandler):
    def handle_request(self):
        github, url, body = self.server.github, urlsplit(self.path), self.read_body()
        if url.path.startswith("/api/"):
            secret = self.headers.get("Authorization", "").rpartition(" ")[2]
            query, data = dict(parse_qsl(url.query)), json.loads(body or "null")
            with github.lock:
                status, headers, reply = github.answer_api(
                    self.command, url.path, query, data, secret
                )
            headers = {**headers, "Content-Type": "application/json"}
            content = b"" if reply is None else json.dumps(reply).encode()
        elif ".git/" in url.path:
            status, headers, content = github.answer_git(self.command, url, self.headers, body)
        elif url.path == "/identity":
            assert self.headers["Authorization"] == "Bearer to-ask-with"
            status, headers, content = 200, {}, b'{"value": "%s"}' % github_pages.IDENTITY.encode()
        elif re.fullmatch(r"/downloads/\d+\.zip", url.path):
            status, headers, content = 200, {}, (github.folder / url.path[1:]).read_bytes()
        elif url.path == "/login":
            status, headers, content = 200, {}, b"<h1>Sign in</h1>"
        else:
            status, headers, content = github.answer_site(unquote(url.path))
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PATCH = do_DELETE = handle_request

    def read_body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size))
            self.rfile.readline()
        self.rfile.readline()
        return b"".join(chunks)

    def log_message(self, *_):
        pass
