"""A repository made from the bundled handbook, with a harmful change waiting in it."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rbot.config.file import CONFIG
from rbot.project.snapshot import take_snapshot
from rbot.project.versions import open_project
from rbot.site.folder import write_site
from rbot.vcs.git import Git
from rbot.vcs.trees import state_folder
from rbot_analyzers.history.runs import History
from rbot_analyzers.report import Report
from rbot_retrieval.system.errors import RbotError
from rbot_site.build import site_files

HANDBOOK = Path(__file__).parents[1] / "handbook"
CHANGE = ("size = 800", "size = 200")
_SETTINGS = {
    "user.name": "rbot demo",
    "user.email": "demo@example.invalid",
    "commit.gpgsign": "false",
    "core.hooksPath": os.devnull,
    "core.excludesFile": os.devnull,
}


def demo_repository(folder: Path | None = None) -> Path:
    """Commit the handbook and its lock on main, and shrink the chunks on a branch."""
    root = (folder or Path(tempfile.mkdtemp(prefix="rbot-demo-"))).resolve()
    if root.exists() and any(root.iterdir()):
        raise RbotError("is not empty.", path=folder, fix="Name a new folder for the demo.")
    shutil.copytree(HANDBOOK, root, dirs_exist_ok=True, copy_function=shutil.copyfile)
    git = Git(root)
    git.run("init", "--quiet")
    git.run("symbolic-ref", "HEAD", "refs/heads/main")
    for key, value in _SETTINGS.items():
        git.run("config", key, value)
    with open_project(root / CONFIG) as project:
        take_snapshot(project)
    git.run("add", "--all")
    git.run("commit", "--quiet", "--message", "Put the handbook's search under review")
    git.run("checkout", "--quiet", "-b", "smaller-chunks")
    config = root / CONFIG
    config.write_text(config.read_text("utf-8").replace(*CHANGE), "utf-8")
    git.run("commit", "--quiet", "--all", "--message", "Use smaller chunks")
    return root


def demo_site(root: Path, report: Report, warn: Callable[[str], None]) -> Path:
    """Build the review's site inside the repository, and give its front page."""
    return write_site(site_files(History(), [report], [], warn), state_folder(root) / "site")


@contextmanager
def own_git_environment() -> Iterator[None]:
    """Inside a git hook, variables would point the demo's commits at the user's repository."""
    names = [name for name in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE") if name in os.environ]
    saved = {name: os.environ.pop(name) for name in names}
    try:
        yield
    finally:
        os.environ.update(saved)
