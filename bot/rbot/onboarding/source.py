"""Which copy of rbot's Action the workflows use."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from rbot.vcs.git import Git
from rbot_retrieval.system.errors import RbotError

UNNAMED = f"YOUR_COPY_OF/rbot/action@{'0' * 40}"
"""Stands in until the user names a copy. No account can have that name, nor a commit that id."""

_REFERENCE = re.compile(r"([\w.-]+/[\w.-]+?)(?:\.git)?(/[\w./-]+)?@(\w[\w./-]*)")
_ON_GITHUB = re.compile(r"(?:^|[/@])github\.com[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?$")


def parse_action(text: str) -> str:
    """What follows `uses:`, from `OWNER/REPOSITORY@REF` or the path of a copy in the repository."""
    if re.fullmatch(r"\./[\w./-]+", text):
        return text.rstrip("/")
    found = _REFERENCE.fullmatch(text.removeprefix("https://github.com/"))
    if found is None:
        raise RbotError(
            f"--action is `{text}`.",
            fix="Write OWNER/REPOSITORY@COMMIT, for a copy of rbot on GitHub.",
        )
    return f"{found[1]}{found[2] or '/action'}@{found[3]}"


def is_pinned(action: str) -> bool:
    return action.startswith("./") or bool(re.search(r"@[0-9a-f]{40}$", action))


def installed_action() -> str | None:
    """The Action at the commit that this rbot was installed from, if that is on GitHub."""
    with suppress(metadata.PackageNotFoundError, ValueError, KeyError, RbotError):
        return action_from(metadata.distribution("rbot-ci").read_text("direct_url.json") or "")
    return None


def action_from(direct_url: str) -> str | None:
    """Read an installer's record of where a package came from (PEP 610)."""
    record = json.loads(direct_url)
    url, commit = record["url"], record.get("vcs_info", {}).get("commit_id")
    if url.startswith("file:"):
        clone = Path(url2pathname(urlsplit(url).path))
        if not (clone / ".git").exists():
            return None
        git = Git(clone)
        url = git.attempt("remote", "get-url", "origin") or ""
        # A commit that was never pushed could not be fetched by a runner.
        commit = git.attempt("merge-base", commit or "HEAD", "@{upstream}") or git.commit("HEAD")
    repository = _ON_GITHUB.search(url)
    return f"{repository[1]}/action@{commit}" if repository and commit else None
