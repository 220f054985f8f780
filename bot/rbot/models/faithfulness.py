"""Whether generated answers keep to the passages that were retrieved for them."""

from __future__ import annotations

from collections.abc import Sequence

from pydantic import BaseModel

from rbot.models.client import LanguageModel
from rbot_analyzers.report.judgements import Faithfulness, Judged
from rbot_retrieval.model.documents import Corpus
from rbot_retrieval.model.runs import Run
from rbot_retrieval.model.suite import Query
from rbot_retrieval.system.digests import digest_of
from rbot_retrieval.system.workspace import Progress, no_progress

_TASK = """You check an answer against its sources. List each factual claim that the answer makes, \
briefly. A claim is supported only if the passages state it or plainly imply it; what you know \
yourself does not count. A refusal, or saying that the answer is unknown, makes no claim.
Give {"claims": [{"claim": "...", "supported": true or false}]}."""


class _Claim(BaseModel):
    claim: str
    supported: bool


class _Claims(BaseModel):
    claims: list[_Claim]


def faithfulness(
    model: LanguageModel,
    queries: Sequence[Query],
    run: Run,
    corpus: Corpus | None,
    *,
    sample: int = 30,
    seed: int = 0,
    progress: Progress = no_progress,
) -> Faithfulness | None:
    """Judge a sample of a run's answers. None if it has none whose hits' text is known.

    The sample follows from the queries' ids, so pipelines are judged on the same questions.
    `spend` is that of `model` so far, and so covers earlier calls too.
    """
    answered = [
        query
        for query in sorted(queries, key=lambda query: digest_of([seed, query.id]))
        if (run[query.id].answer or "").strip()
        and all(hit.text_in(corpus) is not None for hit in run[query.id].hits)
    ]
    if not answered:
        return None
    scores, without_claims, chosen = {}, 0, answered[:sample]
    for done, query in enumerate(chosen, 1):
        result = run[query.id]
        passages = [hit.text_in(corpus) for hit in result.hits]
        material = {"question": query.text, "passages": passages, "answer": result.answer}
        reply = model.ask(_TASK, material, _Claims)
        if reply is not None and reply.claims:
            scores[query.id] = sum(claim.supported for claim in reply.claims) / len(reply.claims)
        without_claims += reply is not None and not reply.claims
        progress("Judging answers", done, len(chosen))
    return Faithfulness(
        answers=len(answered),
        supported=Judged.of(list(scores.values())),
        without_claims=without_claims,
        scores=dict(sorted(scores.items())),
        spend=model.spend,
    )
