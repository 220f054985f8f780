"""The `rerank` stage: a cross-encoder or a rerank API puts its input in a new order."""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from rbot_retrieval.formats.text import well_formed
from rbot_retrieval.model.documents import Corpus
from rbot_retrieval.model.runs import Hit
from rbot_retrieval.pipeline.parts import Traits
from rbot_retrieval.pipeline.stage import Reply, Request, Stage, StageContext
from rbot_retrieval.stages.dense.model_files import ModelFiles
from rbot_retrieval.stages.dense.models import ModelSpec
from rbot_retrieval.stages.dense.vectors import Vectors, as_vectors
from rbot_retrieval.system.cache import Cache
from rbot_retrieval.system.digests import digest_of
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.system.web import Breaker, ServiceError

_SCORE = struct.Struct("<f")


class Rerank(ModelSpec):
    """Scores each candidate against the query. Its input's `depth` says how many there are."""

    ROLE = "reranker"
    API = ("cohere", "https://api.cohere.com/v2", "COHERE_API_KEY")

    model: str
    """The cross-encoder: one on Hugging Face, a `./folder`, or its name at an API."""
    backend: Literal["onnx", "sentence-transformers", "cohere"] | None = None
    """What runs the model. By default `endpoint`, else ONNX, else sentence-transformers."""

    @property
    def own_traits(self) -> Traits:
        return Traits(reads=self.model_folders, external=self.hosted)

    def cache_key(self, context: StageContext) -> object:
        # Scores are cached by pair, which also serves a ranking in which one candidate is new.
        return None

    def open(self, context: StageContext) -> Stage:
        return _RerankStage(self, _scorer(self, context), context)


@dataclass(frozen=True)
class _Scorer:
    logits: Callable[[str, Sequence[str]], Vectors]
    identity: object
    close: Callable[[], None] = lambda: None


class _RerankStage(Stage):
    batch_size = 8

    def __init__(self, spec: Rerank, scorer: _Scorer, context: StageContext) -> None:
        self._model = spec.model
        self._scorer = scorer
        self._corpus = context.corpus
        self._breaker = Breaker()
        identity = digest_of([scorer.identity, spec.revision], 24)
        self._cache = Cache(
            context.workspace.cache if context.reuse else None, f"pairs-1/{identity}"
        )

    def run(self, requests: Sequence[Request]) -> Sequence[Reply]:
        return [self._reply(request) for request in requests]

    def close(self) -> None:
        self._scorer.close()

    def _reply(self, request: Request) -> Reply:
        (hits,) = request.inputs
        try:
            passages = [_passage(hit, self._corpus) for hit in hits]
            with self._breaker.guard():
                scores = self._scores(well_formed(request.query.text), passages)
        except ServiceError as error:
            return Reply(error=str(error))
        scored = [hit._replace(score=score) for hit, score in zip(hits, scores, strict=True)]
        # The sort is stable: equal scores keep the order of the input.
        return Reply(tuple(sorted(scored, key=lambda hit: -(hit.score or 0))))

    def _scores(self, query: str, passages: Sequence[str]) -> list[float]:
        keys = [digest_of([query, passage], 32) for passage in passages]
        known = self._cache.get_many(keys)
        new = {key: text for key, text in zip(keys, passages, strict=True) if key not in known}
        if new:
            scores = self._relevance(self._scorer.logits(query, list(new.values())), len(new))
            fresh = dict(zip(new, map(_SCORE.pack, scores), strict=True))
            self._cache.put_many(fresh)
            known.update(fresh)
        return [_SCORE.unpack(known[key])[0] for key in keys]

    def _relevance(self, logits: Vectors, count: int) -> list[float]:
        """One logit is the score. Of two, the second stands for "relevant"."""
        try:
            logits = as_vectors(logits, count)
        except ValueError as error:
            raise ServiceError(f"the model `{self._model}` gave {error}") from None
        if logits.shape[1] > 2:
            raise _no_reranker(self._model, f"gives {logits.shape[1]} numbers for a pair")
        scores = logits[:, 0] if logits.shape[1] == 1 else logits[:, 1] - logits[:, 0]
        return [float(score) for score in scores]


def _passage(hit: Hit, corpus: Corpus | None) -> str:
    """What the model reads: the hit's text, after its document's title as in the index."""
    text = hit.text_in(corpus)
    if text is None:
        raise ServiceError(
            f"the hit {hit.name!r} has no text to score. Have its stage return the text, "
            "or set `corpus`."
        )
    document = None if corpus is None else corpus.get(hit.doc)
    title = "" if document is None else document.title
    return well_formed(text if text.startswith(title) else f"{title} {text}")


def _scorer(spec: Rerank, context: StageContext) -> _Scorer:
    if spec.hosted:
        api = spec.hosted_model()
        return _Scorer(api.score, api.identity, api.client.close)
    files = spec.model_files(context.workspace)
    model = spec.local_model(files, context.workspace, fits_onnx=_classifies(files))
    return _Scorer(
        lambda query, passages: model.runner.score([(query, passage) for passage in passages]),
        model.identity,
    )


def _classifies(files: ModelFiles) -> bool:
    """Whether the model is a plain classifier, which needs no sentence-transformers."""
    architectures = files.json("config.json").get("architectures") or ()
    if any(name.endswith("ForSequenceClassification") for name in architectures):
        return True
    if files.json("config_sentence_transformers.json").get("model_type") == "CrossEncoder":
        return False
    # sentence-transformers would give it a head of random weights, and score with that.
    raise _no_reranker(files.name, "has no layer that scores a pair")


def _no_reranker(model: str, problem: str) -> RbotError:
    return RbotError(
        f"The model `{model}` {problem}.",
        fix="Name a cross-encoder, such as cross-encoder/ms-marco-MiniLM-L6-v2.",
    )
