"""Running the user's code in a process of its own, over JSON lines."""

from __future__ import annotations

from rbot_retrieval.worker.pool import Pool
from rbot_retrieval.worker.process import CallResult
from rbot_retrieval.worker.programs import Program, command_program, python_program

__all__ = ["CallResult", "Pool", "Program", "command_program", "python_program"]
