"""From the causes of misses to what might mend them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rbot_analyzers.advisor import fixes
from rbot_analyzers.advisor.fixes import Fix
from rbot_analyzers.report.advisor import Recommendation
from rbot_analyzers.report.misses import CAUSES, Cause, Misses
from rbot_analyzers.wording import code, count
from rbot_retrieval.pipeline.graph import PipelineSpec
from rbot_retrieval.stages.bm25 import Bm25

_UNFOUND: tuple[Cause, ...] = ("never_candidate", "ranked_low")
NO_SETTING = "Untested: if your app has a setting for this, name it in `[[advisor.knobs]]`."


@dataclass(frozen=True, slots=True)
class Setup:
    """What the rules may assume of a project."""

    spec: PipelineSpec
    has_corpus: bool = True
    model: str | None = None
    """The embedding model to try a dense arm with."""


class Proposal(NamedTuple):
    recommendation: Recommendation
    fixes: Sequence[Fix] = ()


class AdviceRule(NamedTuple):
    """In the texts, `{stage}` is the stage that lost the labels."""

    id: str
    causes: tuple[Cause, ...]
    title: str
    action: str
    fixes: Callable[[Setup, str], Sequence[Fix]] = lambda setup, stage: ()
    applies: Callable[[Setup], bool] = lambda setup: True
    by_stage: bool = False
    untested: str = NO_SETTING
    standing: bool = False


def _matching(setup: Setup) -> set[str | None]:
    return {setup.spec.stages[name].traits.matching for name in fixes.sources(setup.spec)}


def _dense_arm(setup: Setup, stage: str) -> Sequence[Fix]:
    table = {"type": "dense", "model": setup.model}
    return fixes.another_arm(setup.spec, "dense", table) if setup.model else ()


def _lexical_arm(setup: Setup, stage: str) -> Sequence[Fix]:
    alike = setup.has_corpus and fixes.indexes_own_chunks(setup.spec)
    return fixes.another_arm(setup.spec, "lexical", {"type": "bm25"}) if alike else ()


def _without(setup: Setup, stage: str) -> Sequence[Fix]:
    return fixes.removal(setup.spec, stage)


RULES = (
    AdviceRule(
        "errors",
        ("error",),
        "Mend the queries that fail",
        "`rbot explain ID` gives each error. A failed query scores 0.",
        standing=True,
    ),
    AdviceRule(
        "chunk-size",
        ("chunk_boundary", *_UNFOUND),
        "Change the chunk size",
        "Cut chunks that hold an answer together with the words that lead to it.",
        lambda setup, _: fixes.chunk_sizes(setup.spec),
        lambda setup: bool(fixes.chunk_sizes(setup.spec)),
    ),
    AdviceRule(
        "overlap",
        ("chunk_boundary",),
        "Let chunks overlap",
        "Repeat the end of each chunk in the next, so that a boundary cuts fewer answers.",
        lambda setup, _: fixes.overlaps(setup.spec),
    ),
    AdviceRule(
        "depth",
        _UNFOUND,
        "Pass on more candidates",
        "Raise the `depth` of the early stages: a later one cannot promote what it never sees.",
        lambda setup, _: fixes.depths(setup.spec),
        lambda setup: bool(fixes.depths(setup.spec)),
    ),
    AdviceRule(
        "fusion-weights",
        ("fusion", "lexical_only", "dense_only"),
        "Change the weights of {stage}",
        "Give more weight to the arm that had the answers.",
        lambda setup, stage: fixes.fusion_weights(setup.spec, stage),
        by_stage=True,
    ),
    AdviceRule(
        "dense-arm",
        _UNFOUND,
        "Add a dense arm",
        "Fuse an embedding search with BM25, to find answers in other words than the query's.",
        _dense_arm,
        lambda setup: _matching(setup) == {"lexical"},
        untested="Untested: name an embedding model in `advisor.model` to have it tried.",
    ),
    AdviceRule(
        "lexical-arm",
        _UNFOUND,
        "Add a lexical arm",
        "Fuse BM25 with the vector search, to find names, numbers and rare terms.",
        _lexical_arm,
        lambda setup: _matching(setup) == {"dense"},
    ),
    AdviceRule(
        "bm25",
        ("below_k",),
        "Tune BM25",
        "Change how much repeated terms and long chunks count.",
        lambda setup, _: fixes.bm25_settings(setup.spec),
        lambda setup: any(isinstance(stage, Bm25) for stage in setup.spec.stages.values()),
    ),
    AdviceRule(
        "add-reranker",
        ("below_k", "ranked_low"),
        "Add a reranker",
        "These answers are among the candidates. Try a `rerank` stage in `[bench.combinations]`.",
        applies=lambda setup: all(s.kind != "reranker" for s in setup.spec.stages.values()),
        untested="Untested: it needs a model of your choice.",
    ),
    AdviceRule(
        "remove-stage",
        ("reranker", "boost", "expansion", "transform"),
        "Do without {stage}",
        "It loses answers that the pipeline has without it. `rbot ablate` shows what it adds.",
        _without,
        by_stage=True,
    ),
    AdviceRule(
        "filter",
        ("filter",),
        "Check the filters",
        "Mend the filter or the documents' metadata. If they are right, the labels are wrong.",
        untested="Untested: a filter may be there to keep documents from users.",
    ),
    AdviceRule(
        "router",
        ("router",),
        "Mend the routing of {stage}",
        "Another lane finds these answers. `rbot explain ID` names it.",
        by_stage=True,
    ),
    AdviceRule(
        "links",
        ("link_not_followed",),
        "Follow links",
        "A hit links to the answer's document. Add an `expand` stage.",
    ),
    AdviceRule(
        "k",
        ("no_room",),
        "Return more hits",
        "These queries have more answers than `k` has room for.",
        untested="Untested: it is more context, by definition.",
    ),
    AdviceRule(
        "record-stages",
        ("not_returned",),
        "Let rbot see deeper",
        "Set `replay = true`, and have the retriever honour `k`, so that these misses get a cause.",
    ),
    AdviceRule(
        "fixed-k",
        ("fixed_k",),
        "Let rbot see below the fixed k of {stage}",
        "Have it return as many hits as the `k` that it is given, or report its candidates as an "
        "inner stage, so that these misses get a cause.",
        by_stage=True,
    ),
    AdviceRule(
        "wording",
        ("never_candidate",),
        "Close the gap in wording",
        "Check that these documents are indexed, and that they use the words that people ask in.",
        applies=lambda setup: not fixes.indexes_own_chunks(setup.spec),
    ),
)


def propose(misses: Misses, setup: Setup) -> Iterator[Proposal]:
    """Each rule that some miss calls for."""
    each = [(query, miss) for query in misses for miss in misses[query]]
    for rule in (rule for rule in RULES if rule.applies(setup)):
        groups: dict[str, list[tuple[str, Cause]]] = {}
        for query, miss in each:
            if miss.cause in rule.causes:
                stage = (miss.stage or "") if rule.by_stage else ""
                groups.setdefault(stage, []).append((query, miss.cause))
        for stage, found in sorted(groups.items()):
            yield Proposal(_recommendation(rule, stage, found), rule.fixes(setup, stage))


def _recommendation(
    rule: AdviceRule, stage: str, found: Sequence[tuple[str, Cause]]
) -> Recommendation:
    queries, causes = sorted({query for query, _ in found}), Counter(cause for _, cause in found)
    parts = (f"{CAUSES[c][0].lower()}{CAUSES[c][1:]} ({n:,})" for c, n in causes.most_common())
    return Recommendation(
        id=f"{rule.id}:{stage}" if stage else rule.id,
        source="misses",
        title=rule.title.format(stage=code(stage) if stage else "a stage"),
        evidence=f"{count(len(found), 'label')} of {count(len(queries), 'query')} missed: "
        f"{', '.join(parts)}.",
        action=rule.action,
        affected=len(queries),
        queries=tuple(queries),
        causes=tuple(cause for cause, _ in causes.most_common()),
        result=rule.untested,
        standing=rule.standing,
    )
