"""A pipeline as a value: a chunker and an acyclic graph of stages."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from graphlib import CycleError, TopologicalSorter

from rbot_retrieval.pipeline.parts import ChunkerSpec, Part, Traits
from rbot_retrieval.pipeline.stage import StageSpec
from rbot_retrieval.system.errors import RbotError

DEFAULT_DEPTH = 100


@dataclass(frozen=True)
class PipelineSpec:
    """What a config says about retrieval. A graph that cannot run raises `RbotError`."""

    k: int
    chunker: ChunkerSpec | None
    stages: Mapping[str, StageSpec]

    def __post_init__(self) -> None:
        if not self.stages:
            raise RbotError("The pipeline has no stages.", fix="Add a `[stages.NAME]` table.")
        for name in self.stages:
            self._check_names(name)
        try:
            _ = self.order
        except CycleError as error:
            raise RbotError(
                f"Stages read each other in a cycle: {' → '.join(error.args[1])}.",
                fix="Remove one of these from `inputs`.",
            ) from None
        for name in self.stages:
            self._check_inputs(name)
        self._check_output()

    @property
    def order(self) -> tuple[str, ...]:
        """The stages' names, each after its inputs, whatever the order of the config."""
        graph = {name: sorted(self.stages[name].inputs) for name in sorted(self.stages)}
        return tuple(TopologicalSorter(graph).static_order())

    @property
    def output(self) -> str:
        """The one stage that no other reads."""
        return self._unread()[0]

    @property
    def parts(self) -> dict[str, Part]:
        """The chunker and the stages, by the names of their tables in the config."""
        stages = {f"stages.{name}": stage for name, stage in self.stages.items()}
        return {**({} if self.chunker is None else {"chunker": self.chunker}), **stages}

    @property
    def traits(self) -> Traits:
        """What holds for the chunker and the stages together."""
        traits = [part.traits for part in self.parts.values()]
        return Traits(
            reads=tuple(dict.fromkeys(path for each in traits for path in each.reads)),
            index=tuple(path for each in traits for path in each.index),
            reads_anything=any(each.reads_anything for each in traits),
            user_code=any(each.user_code for each in traits),
            replayable=all(each.replayable for each in traits),
            external=any(each.external for each in traits),
            store=any(each.store for each in traits),
            builds=any(each.builds for each in traits),
            saved=any(each.saved for each in traits),
            any_language=any(each.any_language for each in traits),
        )

    def rankings(self, name: str) -> tuple[str, ...]:
        """The inputs that give a stage hits."""
        inputs = self.stages[name].inputs
        return tuple(each for each in inputs if self.stages[each].kind != "transform")

    def transform(self, name: str) -> str | None:
        """The input that gives a stage its query, if it does not take the query as asked."""
        inputs = self.stages[name].inputs
        return next((each for each in inputs if self.stages[each].kind == "transform"), None)

    def depth(self, name: str, k: int | None = None) -> int:
        """How many hits a stage passes on when the pipeline is asked for `k`."""
        k = k or self.k
        return self.stages[name].depth or (k if name == self.output else max(k, DEFAULT_DEPTH))

    def _unread(self) -> list[str]:
        read = {name for stage in self.stages.values() for name in stage.inputs}
        return sorted(self.stages.keys() - read)

    def _check_names(self, name: str) -> None:
        inputs = self.stages[name].inputs
        if not name or "/" in name:
            raise RbotError(f"`{name}` cannot name a stage.", fix="Use a name without `/`.")
        if len(set(inputs)) < len(inputs):
            raise RbotError(f"Stage `{name}` names an input twice.", fix="List each input once.")
        for unknown in (each for each in inputs if each not in self.stages):
            nearest = get_close_matches(unknown, self.stages, n=1)
            raise RbotError(
                f"Stage `{name}` reads `{unknown}`, and there is no such stage.",
                fix=f"Did you mean `{nearest[0]}`?"
                if nearest
                else f"The stages are: {', '.join(self.stages)}.",
            )

    def _check_inputs(self, name: str) -> None:
        stage, rankings = self.stages[name], self.rankings(name)
        if len(stage.inputs) - len(rankings) > 1:
            raise RbotError(
                f"Stage `{name}` reads several transforms, and can take only one query.",
                fix="Chain the transforms, or give each its own source and fuse those.",
            )
        if stage.kind in ("source", "transform"):
            if rankings:
                raise RbotError(
                    f"Stage `{name}` is a {stage.kind}, so it cannot read the hits of "
                    f"`{rankings[0]}`.",
                    fix="Remove that input. User code that takes candidates needs a `role`, such "
                    'as "reranker".',
                )
        elif not rankings:
            raise RbotError(
                f"Stage `{name}` has no hits to work on.",
                fix="Name the stages that it reads in `inputs`.",
            )
        elif len(rankings) > 1 and stage.kind not in ("fusion", "router"):
            raise RbotError(
                f"Stage `{name}` can read the hits of only one stage, and has {len(rankings)}.",
                fix='Join them first in a stage of type "rrf" or "weighted".',
            )
        try:
            stage.check_inputs(rankings)
        except RbotError as error:
            raise RbotError(f"Stage `{name}`: {error.problem}", fix=error.fix) from None

    def _check_output(self) -> None:
        unread = self._unread()
        if len(unread) > 1:
            raise RbotError(
                f"The pipeline has several outputs: no stage reads {' or '.join(unread)}.",
                fix='Join them in a stage of type "rrf", or remove all but one.',
            )
        if self.stages[self.output].kind == "transform":
            raise RbotError(
                f"The pipeline ends in `{self.output}`, which gives a query and no hits.",
                fix=f'Add a source with `inputs = ["{self.output}"]`.',
            )
