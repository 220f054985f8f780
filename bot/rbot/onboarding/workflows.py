"""The workflow files that `rbot init` writes."""

from __future__ import annotations

import re
from dataclasses import dataclass

from rbot.github.options import LockMode
from rbot.onboarding.rendering import render

FOLDER = ".github/workflows"


@dataclass(frozen=True, slots=True)
class Install:
    """The command that installs what one config's retriever imports."""

    config: str
    command: str


@dataclass(frozen=True, slots=True)
class WorkflowSetup:
    action: str
    """What follows `uses:`."""
    configs: tuple[str, ...] = ("rbot.toml",)
    branch: str = "main"
    lock: LockMode = "commit"
    extras: tuple[str, ...] = ()
    python: str | None = None
    """The version to set up, if a stage runs the user's Python code."""
    installs: tuple[Install, ...] = ()
    one_job: bool = False
    """For Enterprise Server, where jobs cannot hand each other an artifact."""
    site: bool = True
    schedule: bool = True


def render_workflows(setup: WorkflowSetup) -> dict[str, str]:
    """Each workflow's text, by its path from the top of the repository."""
    wanted = {
        "rbot.yml": True,
        "rbot-forks.yml": not setup.one_job,
        "rbot-site.yml": setup.site and not setup.one_job,
        "rbot-schedule.yml": setup.schedule,
    }
    return {
        f"{FOLDER}/{name}": _tidied(render(name, setup=setup))
        for name, is_wanted in wanted.items()
        if is_wanted
    }


def _tidied(text: str) -> str:
    """Drop the blank lines that macros leave inside a job."""
    return re.sub(r"\n+(?=\n {4})", "", re.sub(r"\n{3,}", "\n\n", text)).rstrip() + "\n"
