"""What a step can tell the runner: outputs, the job summary and annotations."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

SUMMARY_LIMIT = 1_000_000
"""Bytes. The runner drops a step's whole summary above 1 MiB."""

Level = Literal["notice", "warning", "error"]


@dataclass(frozen=True, slots=True)
class ActionsRunner:
    environ: Mapping[str, str]

    def set_outputs(self, outputs: Mapping[str, object]) -> None:
        delimiter = os.urandom(16).hex()
        for name, value in outputs.items():
            text = str(value).lower() if isinstance(value, bool) else str(value)
            self._append("GITHUB_OUTPUT", f"{name}<<{delimiter}\n{text}\n{delimiter}\n")

    def add_summary(self, markdown: str) -> None:
        self._append("GITHUB_STEP_SUMMARY", f"{markdown}\n")

    def say(self, level: Level, message: str, **properties: object) -> None:
        """Show a message in the log and on the run's page."""
        fields = ",".join(
            f"{name}={_escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}"
            for name, value in {"title": "rbot", **properties}.items()
        )
        print(f"::{level} {fields}::{_escaped(message)}", file=sys.stderr, flush=True)

    def _append(self, variable: str, text: str) -> None:
        if path := self.environ.get(variable):
            with Path(path).open("ab") as file:
                file.write(text.encode("utf-8", "replace"))


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
