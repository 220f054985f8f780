"""The config keys of a stage whose index a command can make."""

from __future__ import annotations

import re
import shlex
from abc import ABC
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field

from rbot_retrieval.pipeline.parts import Traits
from rbot_retrieval.pipeline.stage import StageSpec

BUILD_ID = "RBOT_BUILD_ID"
"""The variable that names one build, so that it can have its own collection in a shared store."""
_SCRIPT = re.compile(r"\w[\w./-]*\.[A-Za-z]\w{0,4}|\./[\w./-]+")

CommandLine = Annotated[
    tuple[str, ...],
    Field(min_length=1),
    BeforeValidator(lambda line: shlex.split(line) if isinstance(line, str) else line),
]


def scripts_in(command: Sequence[str]) -> tuple[str, ...]:
    """The words of a command that look like files of the project."""
    return tuple(word.removeprefix("./") for word in command if _SCRIPT.fullmatch(word))


class BuiltStage(StageSpec, ABC):
    """A stage that reads an index."""

    build: CommandLine | None = None
    """The command that makes the stage's index, run for each version in a copy of the tree."""
    build_timeout: float = Field(default=1800, gt=0)
    """The most seconds for `build`."""
    python: str | None = None
    """The interpreter for `build`. By default the active environment's."""
    watch: tuple[str, ...] | None = None
    """Globs for all that `build` reads. Without them, any file may matter."""

    @property
    def traits(self) -> Traits:
        own = self.own_traits
        if self.build is None:
            return own
        reads = (*own.reads, *(self.watch or ()))
        return replace(
            own,
            reads=tuple(dict.fromkeys(path for path in reads if path not in own.index)),
            index=(),
            reads_anything=self.watch is None,
            user_code=True,
            replayable=True,
            builds=True,
        )

    def for_build(self, build_id: str) -> Self:
        """The stage with the build's id in place of `${RBOT_BUILD_ID}` in its settings."""

        def named(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: named(item) for key, item in value.items()}
            if isinstance(value, list | tuple):
                return type(value)(map(named, value))
            return value.replace(f"${{{BUILD_ID}}}", build_id) if isinstance(value, str) else value

        return self.model_copy(update={key: named(value) for key, value in self})
