"""The head's stage graph, and what each stage adds."""

from __future__ import annotations

from rbot_analyzers.report.base import Model
from rbot_retrieval.runs import Role


class StageView(Model):
    name: str
    type: str
    role: Role
    inputs: tuple[str, ...] = ()


class PipelineSection(Model):
    stages: tuple[StageView, ...]
    """Each stage comes after those that it reads. The last is the output."""
