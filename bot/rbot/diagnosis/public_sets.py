"""A project's pipeline on a public set, in place of its own documents and queries."""

from __future__ import annotations

from pathlib import Path

from rbot.config.file import ConfigFile, find_config
from rbot.config.keys import Key
from rbot.project.versions import Given, Project, project_of
from rbot_retrieval.formats.public_sets import read_public_set
from rbot_retrieval.system.errors import RbotError


def has_config() -> bool:
    try:
        find_config(None)
    except RbotError:
        return False
    return True


def without_config() -> Project:
    """The default pipeline, for data that is yet to be given."""
    values = {"corpus": "dataset", "queries": "dataset"}
    return project_of(ConfigFile("rbot bench", values), Path.cwd(), Given())


def on_other_data(project: Project, dataset: str | None, *, drop_self_hits: bool) -> Project:
    edits: dict[Key, object] = {("drop_self_hits",): True} if drop_self_hits else {}
    if dataset is None:
        return project.derive(edits)
    suite, corpus = read_public_set(dataset)
    return project.derive(edits, given=Given(lambda: corpus, lambda: suite))
