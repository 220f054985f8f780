"""The workflow files that `rbot init` writes."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined

from rbot.github.options import LockMode

FOLDER = ".github/workflows"
_YAML_WORDS = {"true", "false", "yes", "no", "on", "off", "null", "y", "n"}


@dataclass(frozen=True, slots=True)
class WorkflowSetup:
    action: str
    """What follows `uses:`."""
    configs: tuple[str, ...] = ("rbot.toml",)
    branch: str = "main"
    lock: LockMode = "commit"
    extras: tuple[str, ...] = ()
    install: str | None = None
    """The command that installs what a Python retriever imports, if a stage has one."""
    python: str = "3.11"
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
    # Jinja's own braces would clash with those of Actions.
    templates = Environment(
        loader=PackageLoader("rbot.onboarding"),
        block_start_string="<%",
        block_end_string="%>",
        variable_start_string="<<",
        variable_end_string=">>",
        comment_start_string="<#",
        comment_end_string="#>",
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=StrictUndefined,
    )
    templates.filters["scalar"] = _scalar
    return {
        f"{FOLDER}/{name}": _tidied(templates.get_template(f"{name}.j2").render(setup=setup))
        for name, is_wanted in wanted.items()
        if is_wanted
    }


def _tidied(text: str) -> str:
    """Drop the blank lines that macros leave inside a job."""
    return re.sub(r"\n+(?=\n {4})", "", re.sub(r"\n{3,}", "\n\n", text)).rstrip() + "\n"


def _scalar(text: str) -> str:
    is_plain = re.fullmatch(r"[A-Za-z][\w ./-]*", text) and text.lower() not in _YAML_WORDS
    return text if is_plain else json.dumps(text, ensure_ascii=False)
