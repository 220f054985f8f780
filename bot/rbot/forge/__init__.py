"""Forge for a project: building its stress sets, running them and promoting their queries."""

from __future__ import annotations

from rbot.forge.scores import run_forge
from rbot_analyzers.forge.sets import starter_queries

__all__ = ["run_forge", "starter_queries"]
