"""A model's opinion of the hits that no label covers, for a person to review."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, zip_longest
from typing import NamedTuple

from pydantic import BaseModel

from rbot.models.client import LanguageModel, open_model
from rbot.project.measurement import measure
from rbot.project.versions import Project
from rbot_analyzers.report.judgements import Agreement, Judged, JudgeReport
from rbot_analyzers.scoring.faults import ANY_BUT_ALL
from rbot_analyzers.scoring.scores import Assessment
from rbot_analyzers.scoring.sides import Side
from rbot_analyzers.wording import clip
from rbot_retrieval.model.runs import Hit
from rbot_retrieval.model.suite import Label, Query
from rbot_retrieval.system.digests import digest_of
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.text.quotes import Searchable

_TASK = """You judge search results. Decide whether the passage answers the query, wholly or in \
part. A passage that is on the topic but gives no answer, or that is about another year, version \
or thing than the query asks for, is not relevant.
Give {"reason": "one sentence", "relevant": true or false, "evidence": "..."}. If it is relevant, \
the evidence is the consecutive sentences of the passage that answer, copied exactly; otherwise it \
is empty."""
_MAX_PASSAGE = 8_000
_MAX_REASON = 300


class _Opinion(BaseModel):
    relevant: bool
    evidence: str | None = None
    reason: str | None = None


class _HitToJudge(NamedTuple):
    query: Query
    rank: int
    hit: Hit
    text: str
    labelled: bool | None
    """Whether the labels call it relevant. None if they do not say."""


class ModelJudgement(NamedTuple):
    report: JudgeReport
    suggestions: tuple[Query, ...]
    """Each query that has any, with the suggested labels alone."""


def judge(project: Project, *, depth: int, limit: int, checks: int) -> ModelJudgement:
    """Judge `limit` unjudged hits, the best ranks first, and `checks` labelled ones as a test."""
    with open_model(project, "The judge") as model:
        side = measure(project, max_error_rate=ANY_BUT_ALL)
        cases = _cases(side, depth)
        if not cases:
            raise RbotError(
                "No query has a hit whose text is known, so there is nothing to judge.",
                fix="Run `rbot doctor`. Without `corpus`, the retriever must return text.",
            )
        unjudged = sorted((case for case in cases if case.labelled is None), key=lambda c: c.rank)
        kinds = ([case for case in cases if case.labelled is kind] for kind in (True, False))
        known = list(_in_turn(*kinds))[:checks]
        # Taken in turn, so that a budget which runs out still leaves some of each.
        asked = list(_in_turn(unjudged[:limit], known))
        opinions = []
        for done, case in enumerate(asked, 1):
            if (opinion := _ask(model, case, side)) is not None:
                opinions.append((case, opinion))
            project.workspace.progress("Judging hits", done, len(asked))
    if model.problem and not opinions:
        raise RbotError(f"The model gave no judgement: {model.problem}", fix="Check `[model]`.")
    new = [(case, opinion) for case, opinion in opinions if case.labelled is None]
    labels: dict[str, list[Label]] = defaultdict(list)
    for case, opinion in new:
        labels[case.query.id].append(_label(case, opinion, model.name, project.config.min_grade))
    report = JudgeReport(
        unjudged=len(unjudged),
        relevant=Judged.of([float(opinion.relevant) for _, opinion in new]),
        agreement=Agreement.of(
            [(c.labelled, o.relevant) for c, o in opinions if c.labelled is not None]
        ),
        spend=model.spend,
    )
    suggestions = (
        Query(query.id, query.text, tuple(labels[query.id]), filters=query.filters)
        for query in side.suite
        if query.id in labels
    )
    return ModelJudgement(report, tuple(suggestions))


def _in_turn(*lists: list[_HitToJudge]) -> Iterator[_HitToJudge]:
    return filter(None, chain(*zip_longest(*lists)))


def _cases(side: Side, depth: int) -> list[_HitToJudge]:
    """Each distinct hit that has text, in an order that favours no query."""
    cases: dict[str, _HitToJudge] = {}
    for assessment in side.assessments.values():
        for rank, hit in enumerate(assessment.result.hits[:depth], 1):
            text = (hit.text_in(side.corpus) or "")[:_MAX_PASSAGE].strip()
            for labelled in _known_relevance(assessment, rank, hit, side.min_grade) if text else ():
                name = digest_of([assessment.query.id, hit.doc, text])
                cases.setdefault(name, _HitToJudge(assessment.query, rank, hit, text, labelled))
    return [cases[name] for name in sorted(cases)]


def _known_relevance(
    assessment: Assessment, rank: int, hit: Hit, min_grade: float
) -> Iterator[bool | None]:
    """What the labels say of a hit. Nothing, if it has a label that may not apply to its text."""
    touching = [
        (label, touch, anchor.text is None)
        for label, anchor in zip(assessment.evidence, assessment.anchors, strict=True)
        for touch in label.touches
        if touch.rank == rank
    ]
    positive = [each for each in touching if each[0].grade >= min_grade]
    if not positive:
        yield False if touching else None
    elif any(
        not hit.start and (hit.size or 0) <= _MAX_PASSAGE
        if whole_document
        else touch.end - touch.start == label.size and touch.at + label.size <= _MAX_PASSAGE
        for label, touch, whole_document in positive
    ):
        yield True


def _ask(model: LanguageModel, case: _HitToJudge, side: Side) -> _Opinion | None:
    document = None if side.corpus is None else side.corpus.get(case.hit.doc)
    source = (document and document.title) or case.hit.name
    material = {"query": case.query.text, "source": source, "passage": case.text}
    return model.ask(_TASK, material, _Opinion)


def _label(case: _HitToJudge, opinion: _Opinion, model: str, min_grade: float) -> Label:
    """The quote is always the hit's own text: all of it, unless the evidence is found there."""
    spans = Searchable(case.text).find(opinion.evidence or "") if opinion.relevant else []
    start, end = spans[0] if spans else (0, len(case.text))
    return Label(
        case.hit.doc,
        case.text[start:end],
        grade=max(min_grade, 1) if opinion.relevant else 0,
        start=None if case.hit.start is None else case.hit.start + start,
        labeled_by=f"model:{model}",
        extra={"reason": clip(opinion.reason, _MAX_REASON)} if opinion.reason else {},
    )
