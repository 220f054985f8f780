"""Forge for a project: building its stress sets, running them and promoting their queries."""

from __future__ import annotations

from rbot_analyzers.forge.building import starter_queries

__all__ = ["starter_queries"]
