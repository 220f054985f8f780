"""The values of a setting that are worth a trial, each as edits to the config."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import count
from typing import Any, NamedTuple

from rbot_analyzers.diagnosis.reruns import upstream
from rbot_analyzers.wording import code
from rbot_retrieval.chunking.sized import SizedChunker
from rbot_retrieval.pipeline.graph import PipelineSpec
from rbot_retrieval.stages.bm25 import Bm25

Edits = Mapping[tuple[str, ...], Any]
"""New values of the config, by key. None removes the key."""

_SIZES = (0.5, 2, 4)
_OVERLAPS = (0.125, 0.25, 0.5)
_DEPTHS = (2, 4)
_WEIGHTS = (0.25, 0.5, 2, 4)
_BM25 = ((0.9, 0.4), (1.2, 0.75), (1.5, 0.75), (2.0, 0.9))
_SMALLEST_CHUNK = 100


class Fix(NamedTuple):
    name: str
    edits: Edits


def sources(spec: PipelineSpec) -> list[str]:
    return [name for name in spec.order if spec.stages[name].kind == "source"]


def indexes_own_chunks(spec: PipelineSpec) -> bool:
    """Whether every source searches what the config's chunker cuts, so that a re-cut shows."""
    return all(
        stage.traits.searches_chunks and not stage.own_traits.index
        for stage in (spec.stages[name] for name in sources(spec))
    )


def chunk_sizes(spec: PipelineSpec) -> list[Fix]:
    if not isinstance(chunker := spec.chunker, SizedChunker) or not indexes_own_chunks(spec):
        return []
    fixes = []
    for factor in _SIZES:
        size, overlap = round(chunker.size * factor), int(chunker.overlap * factor)
        edits: dict[tuple[str, ...], Any] = {("chunker", "size"): size}
        if factor < 1 and chunker.overlap:
            edits["chunker", "overlap"] = overlap
        if size >= _SMALLEST_CHUNK or factor > 1:
            fixes.append(Fix(f"size {size}", edits))
    return fixes


def overlaps(spec: PipelineSpec) -> list[Fix]:
    if not isinstance(chunker := spec.chunker, SizedChunker) or not indexes_own_chunks(spec):
        return []
    sizes = dict.fromkeys(int(chunker.size * share) for share in _OVERLAPS)
    return [Fix(f"overlap {n}", {("chunker", "overlap"): n}) for n in sizes if n > chunker.overlap]


def depths(spec: PipelineSpec) -> list[Fix]:
    """Every stage before the output passes on more, since the shallowest is the limit."""
    inner = sorted(n for n in upstream(spec, spec.output) if spec.stages[n].kind != "transform")
    return [
        Fix(f"depth ×{factor}", {("stages", n, "depth"): factor * spec.depth(n) for n in inner})
        for factor in _DEPTHS
        if inner
    ]


def fusion_weights(spec: PipelineSpec, name: str) -> list[Fix]:
    stage = spec.stages.get(name)
    if stage is None or stage.kind != "fusion" or not hasattr(stage, "weights"):
        return []
    arms, settings = spec.rankings(name), stage.identity()
    alpha = settings.get("alpha")
    weights = settings.get("weights") or ([1] * len(arms) if alpha is None else [alpha, 1 - alpha])
    fixes = []
    # Between two arms, more for one is less for the other.
    for at in range(1 if len(arms) == 2 else len(arms)):
        for factor in _WEIGHTS if len(arms) == 2 else _WEIGHTS[1:3]:
            new = [round(w * (factor if n == at else 1), 4) for n, w in enumerate(weights)]
            edits: dict[tuple[str, ...], Any] = {("stages", name, "weights"): new}
            if alpha is not None:
                edits = {("stages", name, "alpha"): round(new[0] / sum(new), 2)}
            fixes.append(Fix(f"{code(arms[at])} ×{factor:g}", edits))
    return fixes


def bm25_settings(spec: PipelineSpec) -> list[Fix]:
    fixes = []
    for name, stage in spec.stages.items():
        for k1, b in _BM25:
            if isinstance(stage, Bm25) and (k1, b) != (stage.k1, stage.b):
                table = {"type": "bm25", "k1": k1, "b": b}
                edits: Edits = {("stages", name, key): value for key, value in table.items()}
                fixes.append(Fix(f"{code(name)}: k1 {k1:g}, b {b:g}", edits))
    return fixes


def another_arm(spec: PipelineSpec, called: str, table: Mapping[str, Any]) -> list[Fix]:
    """A new source, fused with the pipeline's only one. What read that now reads the fusion."""
    if len(found := sources(spec)) != 1:
        return []
    (old,) = found
    arm, fusion = _unused(spec, called), _unused(spec, "hybrid")
    edits = {("stages", old, "type"): spec.stages[old].type, **_rewired(spec, old, fusion)}
    edits |= {("stages", arm, key): value for key, value in table.items()}
    edits |= {("stages", fusion, "type"): "rrf", ("stages", fusion, "inputs"): [old, arm]}
    half = {("stages", fusion, "weights"): [2, 1]}
    return [Fix("equal weights", edits), Fix("the new arm at half weight", edits | half)]


def removal(spec: PipelineSpec, name: str) -> list[Fix]:
    if name not in spec.stages or len(spec.rankings(name)) > 1:
        return []
    rankings = spec.rankings(name)
    instead = rankings[0] if rankings else spec.transform(name)
    return [Fix(f"without {code(name)}", {("stages", name): None, **_rewired(spec, name, instead)})]


def _rewired(spec: PipelineSpec, old: str, new: str | None) -> dict[tuple[str, ...], Any]:
    return {
        ("stages", name, "inputs"): [n for i in stage.inputs if (n := new if i == old else i)]
        or None
        for name, stage in spec.stages.items()
        if old in stage.inputs
    }


def _unused(spec: PipelineSpec, name: str) -> str:
    names = (name if number == 1 else f"{name}{number}" for number in count(1))
    return next(each for each in names if each not in spec.stages)
