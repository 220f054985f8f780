"""What a run would have given without one stage, or with a larger k.

Stages that the difference cannot reach answer from the record, and are not run again.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

from rbot_retrieval.model.runs import Result, Run
from rbot_retrieval.model.suite import Query
from rbot_retrieval.pipeline.graph import DEFAULT_DEPTH, PipelineSpec
from rbot_retrieval.pipeline.node import StandIn
from rbot_retrieval.pipeline.stage import Reply, Request, StageSpec
from rbot_retrieval.stages.light import LightStage
from rbot_retrieval.system.digests import digest_of

Rerun = Callable[[Sequence[Query], int, Mapping[str, StandIn]], Run]
"""Runs queries to a depth, with stand-ins for some stages."""
Permit = Callable[[StageSpec], bool]
"""Whether a stage may be run again."""


def any_stage(stage: StageSpec) -> bool:
    return True


def is_cheap(stage: StageSpec) -> bool:
    """Whether a stage runs no user code, asks no service and scores no pairs with a model."""
    return not (stage.traits.user_code or stage.traits.external or stage.kind == "reranker")


def is_arithmetic(stage: StageSpec) -> bool:
    """Whether a stage's hits follow from recorded candidates alone."""
    return isinstance(stage, LightStage)


class Reruns:
    """Each method gives None where it would have to run a stage that is not permitted."""

    def __init__(
        self, spec: PipelineSpec, results: Mapping[str, Result], rerun: Rerun, permit: Permit
    ) -> None:
        self.spec, self._rerun, self._permit = spec, rerun, permit
        self._records = {
            (query, record.name): record
            for query, result in results.items()
            for record in result.stages
        }
        self._on_record = all(result.stages or result.error for result in results.values())

    def without(self, name: str, queries: Sequence[Query], take: str | None = None) -> Run | None:
        """A source gives nothing; any other stage hands on its input, or the input `take`."""
        reached = downstream(self.spec, name)
        live = set(reached)
        if self.spec.stages[name].kind in ("router", "transform"):
            # A query may now go down a lane that has no record of it.
            for router in (s for s in (name, *reached) if self.spec.stages[s].kind == "router"):
                live |= upstream(self.spec, router)
        stand_ins = self._recorded(self.spec.stages.keys() - reached)
        stand_ins[name] = partial(self._bypassed, name, take)
        return self._run(queries, self.spec.k, stand_ins, live - {name})

    def deeper(self, queries: Sequence[Query]) -> Run | None:
        """The output past its cutoff."""
        output = self.spec.output
        stand_ins = self._recorded(self.spec.stages.keys() - {output})
        return self._run(queries, max(DEFAULT_DEPTH, 2 * self.spec.k), stand_ins, {output})

    def _run(
        self, queries: Sequence[Query], k: int, stand_ins: Mapping[str, StandIn], live: set[str]
    ) -> Run | None:
        if not self._on_record or not all(self._permit(self.spec.stages[name]) for name in live):
            return None
        return self._rerun(queries, k, stand_ins)

    def _recorded(self, names: Iterable[str]) -> dict[str, StandIn]:
        def reply(name: str, request: Request) -> Reply | None:
            record = self._records.get((request.query.id, name))
            if record is None:
                return None
            return Reply(record.hits, record.error, query=record.query, lane=record.lane)

        return {name: partial(reply, name) for name in names}

    def _bypassed(self, name: str, take: str | None, request: Request) -> Reply:
        match self.spec.stages[name].kind:
            case "source":
                return Reply()
            case "transform":
                return Reply(query=request.query.text)
            case "router":
                return Reply(lane=take)
        return Reply(request.inputs[self.spec.rankings(name).index(take) if take else 0])


def drawn(queries: Iterable[Query], size: int | None, seed: int = 0) -> list[Query]:
    """A sample that follows from the ids alone. Without a size, all of them."""
    return sorted(queries, key=lambda query: digest_of([seed, query.id]))[:size]


def upstream(spec: PipelineSpec, name: str) -> set[str]:
    """The stages that the named stage reads, directly or through others."""
    found = {name}
    for stage in reversed(spec.order):
        if stage in found:
            found.update(spec.stages[stage].inputs)
    return found - {name}


def downstream(spec: PipelineSpec, name: str) -> set[str]:
    found = {name}
    for stage in spec.order:
        if found.intersection(spec.stages[stage].inputs):
            found.add(stage)
    return found - {name}
