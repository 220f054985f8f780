"""A callable as a stage, for the Python API. It has no `type` in the config."""

from __future__ import annotations

import json
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from rbot_retrieval.pipeline.parts import Traits
from rbot_retrieval.pipeline.stage import Stage, StageContext
from rbot_retrieval.stages.user_code import AnyRole, UserStage
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.worker import CallResult
from rbot_retrieval.worker.guest.calls import Caller, TargetError, describe
from rbot_retrieval.worker.guest.results import as_json


class InProcess(AnyRole):
    """Takes what a `python` stage's target can be, and calls it here, with no timeout."""

    TRAITS = Traits(reads_anything=True, user_code=True, replayable=False, self_contained=True)

    type: Literal["callable"] = "callable"
    function: Any = Field(exclude=True, description="The function, or the framework's object.")

    def open(self, context: StageContext) -> Stage:
        try:
            caller = Caller(self.function, self.role, {})
        except TargetError as error:
            raise RbotError(f"Stage `{context.name}`: {error}") from None
        return UserStage(_LocalRunner(caller, context.workspace.root.resolve()), self.role, context)


class _LocalRunner:
    def __init__(self, caller: Caller, root: Path) -> None:
        self._caller, self._root = caller, root

    def map(self, requests: Sequence[Mapping[str, Any]]) -> list[CallResult]:
        return [self._call(request) for request in requests]

    def close(self) -> None:
        self._caller.close()

    def _call(self, request: Mapping[str, Any]) -> CallResult:
        # Through JSON both ways, so that it behaves as in a worker and cannot change rbot's data.
        arguments = json.loads(as_json(request))
        started = time.perf_counter()
        try:
            result = self._caller.call(arguments)
            seconds = time.perf_counter() - started
            result = json.loads(as_json(result))
        except (Exception, SystemExit) as error:
            return CallResult(error=describe(error, self._root))
        return CallResult(result, seconds=seconds, warnings=tuple(self._caller.warnings(request)))
