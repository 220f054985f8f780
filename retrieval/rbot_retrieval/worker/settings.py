"""The config keys that all user code has, whether it is a stage or a chunker."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from rbot_retrieval.pipeline.parts import Part, Traits
from rbot_retrieval.system.workspace import Workspace
from rbot_retrieval.worker.pool import Pool
from rbot_retrieval.worker.programs import Job, Program, python_program

_NAME = r"[^\W\d]\w*"
_TARGET = re.compile(rf"(.+\.py|{_NAME}(\.{_NAME})*):{_NAME}(\(\))?(\.{_NAME}(\(\))?)*")


def _checked(target: str) -> str:
    if not _TARGET.fullmatch(target):
        raise ValueError('write it as "path/to/file.py:name" or "package.module:name"')
    return target


Target = Annotated[str, AfterValidator(_checked)]


class UserCode(Part):
    options: dict[str, Any] = Field(
        default={}, description="Settings of your own, which are passed to your code."
    )
    timeout: float = Field(default=30, gt=0, description="The most seconds for one call.")
    startup_timeout: float = Field(
        default=300, gt=0, description="The most seconds for starting up, such as loading a model."
    )
    concurrency: int = Field(
        default=1, ge=1, le=64, description="How many processes work at once, each on one call."
    )
    replay: bool = Field(
        default=False, description="Whether your code may be rerun on other versions of the tree."
    )
    watch: tuple[str, ...] | None = Field(
        default=None,
        description="Globs for all that your code reads. Without them, any file may matter.",
    )

    @property
    def own_files(self) -> tuple[str, ...]:
        """The files that the config names as user code, which count even if `watch` omits them."""
        return ()

    @property
    def own_traits(self) -> Traits:
        return replace(
            self.TRAITS,
            reads=tuple(dict.fromkeys((*self.own_files, *(self.watch or ())))),
            reads_anything=self.watch is None,
            user_code=True,
            replayable=self.replay,
        )

    def pool(self, program: Program) -> Pool:
        return Pool(
            program,
            timeout=self.timeout,
            startup_timeout=self.startup_timeout,
            concurrency=self.concurrency,
            # Many apps load their model at the first query.
            slow_start="timeout" not in self.model_fields_set,
        )


class UserPython(UserCode):
    target: Target = Field(
        description="Your function or object, as `file.py:name` or `module:name`. "
        "With `name()`, what that factory returns."
    )
    python: str | None = Field(
        default=None, description="Your code's interpreter. By default the active environment's."
    )

    @property
    def own_files(self) -> tuple[str, ...]:
        place = self.target.rpartition(":")[0]
        return (place,) if place.endswith(".py") else ()

    def start(self, job: Job, workspace: Workspace, *, own_k: bool = False) -> Pool:
        """With `own_k`, a function of the user's that has a default for `k` keeps it."""
        program = python_program(self.target, job, workspace, self.python, self.options)
        return self.pool(replace(program, setup={**(program.setup or {}), "own_k": own_k}))
