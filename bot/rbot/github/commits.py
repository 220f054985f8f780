"""Every commit that rbot makes on a user's branch. GitHub builds it, and so signs it."""

from __future__ import annotations

import base64
import posixpath
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from rbot.github.client import GitHubClient
from rbot.github.retries import Invalid, Refused
from rbot.vcs.remote import Remote, Scratch
from rbot_retrieval.system.errors import RbotError

_PURPOSE, _PERMISSION = "commit to the branch", "contents: write"


class BranchMoved(RbotError):
    """Somebody else pushed first."""


class Protected(Refused):
    """A rule of the repository keeps this token's commits off the branch."""


def commit_files(
    client: GitHubClient,
    branch: str,
    parent: str,
    files: Mapping[str, bytes],
    message: str,
    *,
    replace: bool = False,
) -> str:
    """Commit the files on top of `parent`, move the branch there, and return the commit.

    The branch only moves forward. With `replace` it is created, or loses what it held.
    """

    def create(kind: str, **body: Any) -> str:
        return client.call(
            _PURPOSE, _PERMISSION, lambda: str(client.rest("POST", f"/git/{kind}", body)["sha"])
        )

    def entry(path: str) -> dict[str, str]:
        blob = create("blobs", content=base64.b64encode(files[path]).decode(), encoding="base64")
        return {"path": path, "mode": "100644", "type": "blob", "sha": blob}

    old_tree = client.call(
        _PURPOSE, _PERMISSION, lambda: client.rest("GET", f"/git/commits/{parent}")["tree"]["sha"]
    )
    tree = create("trees", base_tree=old_tree, tree=[entry(_writable(path)) for path in files])
    # GitHub signs a bot's commit only if the request names no author and no committer.
    commit = create("commits", message=message, tree=tree, parents=[parent])

    def move() -> None:
        if replace and client.find_branch(branch) is None:
            client.rest("POST", "/git/refs", {"ref": f"refs/heads/{branch}", "sha": commit})
        else:
            ref = f"/git/refs/heads/{quote(branch)}"
            client.rest("PATCH", ref, {"sha": commit, "force": replace})

    try:
        client.call(_PURPOSE, _PERMISSION, move)
    except Invalid as error:
        if not replace and client.find_branch(branch) != parent:
            raise BranchMoved(f"Something else was pushed to `{branch}` first.") from error
        raise Protected(
            f"Nothing was committed: a rule protects the branch `{branch}`.",
            fix="Pass the `token` of an App that may bypass the rule, or commit it yourself.",
        ) from error
    return commit


@dataclass(frozen=True, slots=True)
class StoredFiles:
    """One commit of the repository on GitHub, read a file at a time and never checked out."""

    scratch: Scratch
    commit: str

    def read(self, path: str) -> bytes | None:
        """None if the path is free. Raises if a commit could not put a plain file there."""
        parts = _writable(path).split("/")
        for depth in range(1, len(parts) + 1):
            listed = self.scratch.git(
                "--literal-pathspecs", "ls-tree", self.commit, "--", "/".join(parts[:depth])
            )
            if not listed:
                return None
            if not listed.startswith("100" if depth == len(parts) else "040"):
                raise misplaced(path)
        return self.scratch.run("cat-file", "blob", listed.split()[2])


@contextmanager
def stored_files(remote: Remote, ref: str) -> Iterator[StoredFiles]:
    with remote.scratch() as scratch:
        yield StoredFiles(scratch, scratch.fetch(ref, "--filter=blob:none"))


def path_in(folder: str, name: str) -> str:
    """A project's file, from the top of the repository."""
    return posixpath.normpath(posixpath.join(folder, name))


def misplaced(path: str) -> RbotError:
    return RbotError(
        "is not a file that rbot may write, so nothing was committed.",
        path=path,
        fix="Run rbot on your own machine, and commit what it writes.",
    )


def _writable(path: str) -> str:
    parts = path.lower().split("/")
    hidden = not {"", ".", "..", ".git"}.isdisjoint(parts) or parts[:2] == [".github", "workflows"]
    if hidden or not path.isprintable():
        raise misplaced(path)
    return path
