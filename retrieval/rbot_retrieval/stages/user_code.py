"""The `python` and `command` stages: the user's own code, in any role."""

from __future__ import annotations

from abc import ABC
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Protocol

from pydantic import Field

from rbot_retrieval.model.runs import Role
from rbot_retrieval.pipeline.built import BuiltStage, CommandLine, scripts_in
from rbot_retrieval.pipeline.parts import Traits
from rbot_retrieval.pipeline.stage import Reply, Request, Stage, StageContext, StageSpec
from rbot_retrieval.stages.exchange import Exchange
from rbot_retrieval.worker import CallResult, command_program
from rbot_retrieval.worker.settings import UserCode, UserPython


class CallRunner(Protocol):
    """What runs user code: a pool of workers, or this process."""

    def map(self, requests: Sequence[Mapping[str, Any]]) -> Sequence[CallResult]: ...

    def close(self) -> None: ...


class AnyRole(StageSpec, ABC):
    role: Role = Field(
        default="source", description="The stage's job, which decides what it takes and returns."
    )

    @property
    def kind(self) -> Role:
        return self.role


class PythonCode(UserPython, AnyRole, BuiltStage):
    """A Python function or object, run by the project's own interpreter."""

    TRAITS = Traits(self_contained=True)

    type: Literal["python"] = "python"

    def open(self, context: StageContext) -> Stage:
        pool = self.start(self.role, context.workspace, own_k=bool(self.build) and not self.depth)
        return UserStage(pool, self.role, context, self.concurrency)


class Command(UserCode, AnyRole, BuiltStage):
    """A program in any language that speaks JSON lines."""

    TRAITS = Traits(self_contained=True, any_language=True)

    type: Literal["command"] = "command"
    command: CommandLine
    """The program and its arguments. No shell is involved."""

    @property
    def own_files(self) -> tuple[str, ...]:
        return scripts_in(self.command)

    def open(self, context: StageContext) -> Stage:
        pool = self.pool(command_program(self.command, context.workspace, self.options))
        return UserStage(pool, self.role, context, self.concurrency)


class UserStage(Stage):
    def __init__(
        self, runner: CallRunner, role: Role, context: StageContext, concurrency: int = 1
    ) -> None:
        self._runner, self._role, self._context = runner, role, context
        self.batch_size = 1 if concurrency == 1 else 16 * concurrency

    def run(self, requests: Sequence[Request]) -> list[Reply]:
        context = self._context
        asked = [Exchange(each, self._role, context.corpus, context.rankings) for each in requests]
        outcomes = self._runner.map([each.arguments() for each in asked])
        return [each.reply(outcome) for each, outcome in zip(asked, outcomes, strict=True)]

    def close(self) -> None:
        self._runner.close()
