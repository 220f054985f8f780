"""The two versions under review, and what differs between their inputs."""

from __future__ import annotations

import posixpath
import shlex
from typing import Literal

from rbot_analyzers.report.base import Location, Model, QueryText

LockState = Literal["current", "stale", "absent", "unreadable"]


class ProjectInfo(Model):
    name: str
    """Tells the projects of one repository apart: by default, made from the config's path."""
    folder: str = "."
    """The config's folder, from the top of the repository. Other paths are relative to it."""
    config: str = "rbot.toml"

    @property
    def option(self) -> str:
        """What a command run at the top of the repository needs, to mean this project."""
        if self.folder == "." and self.config in ("rbot.toml", "pyproject.toml"):
            return ""
        path = posixpath.join(self.folder, self.config).removeprefix("./")
        return f" --config {shlex.quote(path)}"


class Version(Model):
    commit: str | None = None
    """For the head, the commit that the working tree is on."""
    source: Literal["lock", "run"]
    """Whether its hits were read from the base's lock or retrieved now."""
    note: str | None = None
    """Why the hits come from there, when that is not the usual place."""
    k: int
    documents: int | None = None
    error: QueryText = None
    """What stopped it from running, where the lock stands in."""


class LockInfo(Model):
    path: str
    state: LockState
    in_change: bool = False
    """Whether it belongs in the change, which alters the pipeline or the lock itself."""
    needed: bool = False
    """Whether this version cannot be rerun later, so that only its lock can be a baseline."""


class SettingChange(Model):
    key: str
    base: str | None = None
    """The value as TOML writes it; null if the key is absent."""
    head: str | None = None
    location: Location | None = None


class InputChanges(Model):
    """What the change did to the pipeline's inputs. Long lists are cut; the counts are whole."""

    settings: tuple[SettingChange, ...] = ()
    files: tuple[str, ...] = ()
    """Changed files that the pipeline may read."""
    documents_added: int = 0
    documents_removed: int = 0
    documents_edited: int = 0
    documents: tuple[str, ...] = ()

    @property
    def any(self) -> bool:
        return bool(self.settings or self.files or self.documents)
