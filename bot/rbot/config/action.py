"""What a workflow may choose, and the names that tell a repository's projects apart."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args, get_origin, get_type_hints

from rbot_retrieval.system.digests import digest
from rbot_retrieval.system.errors import RbotError

Mode = Literal["all", "start", "check", "publish", "scheduled", "site", "deploy"]
CommentMode = Literal["changes", "always", "never"]
LockMode = Literal["off", "auto", "commit", "verify", "on-merge"]

DATA_BRANCH = "rbot-data"
REPORT_FILE = "report.json"
FRESH_LOCK = "retrieval.lock"
"""The lock of the tree that was checked."""
LOCK_TO_COMMIT = "commit.lock"
"""The lock of the branch's own head. It is there only when it should be committed."""
DRAFTS_FILE = "drafts.json"
"""What `/rbot fix` and `/rbot accept` would do to the label files."""
FIXED_REPORT = "fixed.json"
"""The report with those repairs made, where they bear on a gate."""
ADVICE_FILE = "advice.md"


@dataclass(frozen=True, slots=True)
class ActionInputs:
    """The Action's inputs. action.yml describes each."""

    mode: Mode = "publish"
    config: str | None = None
    comment: CommentMode = "changes"
    commands: bool = False
    check_run: bool = True
    summary: bool = True
    lock: LockMode = "off"
    shards: str | None = None
    informational: bool = False
    history: bool = False
    history_branch: str = DATA_BRANCH
    advice_issue: bool = False
    advice_pull_request: bool = False
    site_url: str | None = None
    site_folder: str | None = None
    public_site: bool = False
    replace_site: bool = False
    deployment: str | None = None

    def for_publishing(self) -> ActionInputs:
        """In the Action the project is always known, and the check has written the summary."""
        return replace(self, config=self.config or "rbot.toml", summary=False)


def options_from_inputs(environ: Mapping[str, str]) -> ActionInputs:
    """Read and check the inputs, which a runner passes on whatever they hold."""
    values: dict[str, Any] = {}
    for name, kind in get_type_hints(ActionInputs).items():
        value = environ.get(f"RBOT_INPUT_{name.upper()}", "").strip()
        if not value:
            continue
        choices = ("true", "false") if kind is bool else get_args(kind)
        if (kind is bool or get_origin(kind) is Literal) and value not in choices:
            raise RbotError(
                f"The input `{name.replace('_', '-')}` is `{value}`.",
                fix=f"Use one of: {', '.join(choices)}.",
            )
        values[name] = value == "true" if kind is bool else value
    return ActionInputs(**values)


@dataclass(frozen=True, slots=True)
class Identity:
    """A project as GitHub knows it. The config's path gives it, so a run with no report has it."""

    path: str
    """The config's folder; or its path, if it has a name of its own. Empty at the top."""

    @classmethod
    def of(cls, config: str | None) -> Identity:
        path = posixpath.normpath((config or "rbot.toml").replace("\\", "/"))
        folder, name = posixpath.split(path)
        return cls(folder if name in ("rbot.toml", "pyproject.toml") else path)

    @classmethod
    def named(cls, name: str) -> Identity:
        """The project whose check run has this name."""
        return cls(name.partition(": ")[2])

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.configs[0])

    @property
    def configs(self) -> tuple[str, ...]:
        """The paths that its config may have."""
        if self.path.endswith(".toml"):
            return (self.path,)
        return tuple(posixpath.join(self.path, name) for name in ("rbot.toml", "pyproject.toml"))

    @property
    def name(self) -> str:
        """The name of its check run, which branch protection refers to."""
        return f"rbot: {self.path}"[:200] if self.path else "rbot"

    @property
    def key(self) -> str:
        """Safe in an HTML comment, an artifact's name and a cache key."""
        return f"rbot-{digest(self.path, 8)}" if self.path else "rbot-report"
