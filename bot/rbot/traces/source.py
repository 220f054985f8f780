"""A project's traces, as its config names them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rbot.traces.store import Store
from rbot_retrieval.errors import RbotError
from rbot_retrieval.traces.model import Trace
from rbot_retrieval.traces.records import Skipped

if TYPE_CHECKING:
    from rbot.project import Project


def store_of(project: Project) -> Store:
    workspace = project.workspace
    return Store(workspace.path(project.config.traces.path), workspace.progress)


def traces_of(
    project: Project, since: float | None = None, skipped: Skipped | None = None
) -> Iterator[Trace]:
    """A stream of them. With `since`, those that have no time are left out too."""
    skipped = Skipped() if skipped is None else skipped
    for trace in store_of(project).read(skipped):
        if since is None or (trace.time is not None and trace.time >= since):
            yield trace
    for warning in skipped.warnings:
        project.warnings.add(warning)


def no_traces(project: Project) -> RbotError:
    return RbotError(
        "holds no traces to use.",
        path=project.config.traces.path,
        fix="Record some, run `rbot traces import FILE`, or set `traces.path`.",
    )
