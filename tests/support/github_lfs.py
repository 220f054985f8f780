"""Git LFS for the stand-in GitHub: downloads, which a private repository gives only to a token."""

import base64
import json
import os
from pathlib import Path

from support.github_server import FULL_NAME, git
from support.github_tools import program

_PLACE = f"/{FULL_NAME}.git/info/lfs/objects/"


def serve_lfs(github, team, monkeypatch):
    """Install Git LFS as a runner's image has it, and serve the objects of the team's clone."""
    monkeypatch.setenv("PATH", str(Path(program("git-lfs")).parent), prepend=os.pathsep)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(github.folder / "gitconfig"))
    git(github.folder, "lfs", "install", "--skip-repo")
    # The team pushes by path, and its objects stay where they are.
    monkeypatch.setenv("GIT_LFS_SKIP_PUSH", "1")
    answer_git = github.answer_git

    def answer(method, url, headers, body):
        if not url.path.startswith(_PLACE):
            return answer_git(method, url, headers, body)
        if (name := url.path.removeprefix(_PLACE)) != "batch":
            return 200, {}, next((team.clone / ".git/lfs/objects").rglob(name)).read_bytes()
        login = base64.b64decode(headers.get("Authorization", "").partition(" ")[2]).decode()
        kind = {"Content-Type": "application/vnd.git-lfs+json"}
        if github.private and login.partition(":")[2] not in github.tokens:
            return 401, kind, b'{"message": "Requires authentication"}'
        objects = [
            {**each, "actions": {"download": {"href": f"{github.url}{_PLACE}{each['oid']}"}}}
            for each in json.loads(body)["objects"]
        ]
        return 200, kind, json.dumps({"objects": objects}).encode()

    github.answer_git = answer
