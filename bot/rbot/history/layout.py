"""Where things lie in a history.

rbot-history.json                       marks it as a history, and gives its format version
<project>/runs/<run id>-<commit>/       a commit of the default branch
<project>/pulls/<number>/               a pull request's latest run
<project>/scheduled/<run id>-<commit>/  a scheduled run

Each of those folders holds `entry.json`, and whichever larger files have not been thinned away.
"""

from __future__ import annotations

from typing import Literal, TypeVar

from pydantic import Field

from rbot_analyzers.history import SCHEMA, QueryValues
from rbot_analyzers.report.base import Model
from rbot_analyzers.report.parsing import parse_stored

MARKER = "rbot-history.json"
ENTRY = "entry.json"
QUERIES = "queries.json"

Kind = Literal["runs", "pulls", "scheduled"]
M = TypeVar("M", bound=Model)


class Versioned(Model):
    schema_version: Literal[1] = Field(default=1, alias="schema")


class StoredQueries(Versioned):
    """Kept apart from the entry, so that thinning only ever deletes files."""

    queries: QueryValues


def parse(model: type[M], content: bytes, name: str) -> M:
    fix = "Remove its folder from the history."
    return parse_stored(model, content, name, what="part of a history", newest=SCHEMA, fix=fix)
