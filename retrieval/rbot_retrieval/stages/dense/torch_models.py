"""Hugging Face models run by sentence-transformers."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from rbot_retrieval.stages.dense.model_files import ModelFiles
from rbot_retrieval.stages.dense.vectors import Vectors
from rbot_retrieval.system.errors import RbotError, missing_extra


class TorchModel:
    """A model that is loaded when the first text comes. Code in its repository is never run."""

    def __init__(self, model: ModelFiles, max_tokens: int | None, needed_for: str) -> None:
        self._model = model
        self._max_tokens = max_tokens
        self._needed_for = needed_for

    def embed(self, texts: Sequence[str]) -> Vectors:
        # An empty prompt keeps a model's default one from joining the configured prefix.
        vectors = self._encoder.encode(list(texts), prompt="", show_progress_bar=False)
        return np.asarray(vectors, np.float32)

    def score(self, pairs: Sequence[tuple[str, str]]) -> Vectors:
        """Each pair's logits. A sigmoid would round the best ones to a tie."""
        logits = self._cross_encoder.predict(
            list(pairs), activation_fn=lambda logits: logits, show_progress_bar=False
        )
        return np.asarray(logits, np.float32).reshape(len(pairs), -1)

    @cached_property
    def _encoder(self) -> Any:
        encoder = self._load("SentenceTransformer")
        if self._max_tokens:
            encoder.max_seq_length = self._max_tokens
        return encoder

    @cached_property
    def _cross_encoder(self) -> Any:
        return self._load("CrossEncoder", max_length=self._max_tokens)

    def _load(self, kind: str, **options: object) -> Any:
        try:
            import sentence_transformers
        except ImportError:
            raise missing_extra("sentence-transformers", self._needed_for) from None
        model = self._model
        source, revision = (model.name, model.revision) if model.on_hub else (model.folder, None)
        try:
            return getattr(sentence_transformers, kind)(str(source), revision=revision, **options)
        except (OSError, ValueError, RuntimeError, ImportError) as error:
            raise RbotError(
                f"sentence-transformers cannot load the model `{model.name}`: {str(error)[:300]}",
                fix="A model that needs code of its own can be loaded in your own Python file.",
            ) from None
