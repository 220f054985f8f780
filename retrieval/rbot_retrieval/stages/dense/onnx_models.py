"""Hugging Face models run by ONNX Runtime, without torch."""

from __future__ import annotations

import mmap
import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np

from rbot_retrieval.stages.dense.model_files import ModelFiles
from rbot_retrieval.stages.dense.vectors import Vectors, unit
from rbot_retrieval.system.errors import RbotError, missing_extra

Text = str | tuple[str, str]
"""A text to embed, or a query and a passage to score."""
Reduction = Callable[[Vectors], Vectors]

# Small batches stay in the processor's cache, and are faster than large ones.
_BATCH_TOKENS = 256
_DEFAULT_LIMIT = 512
_INTEGERS = {"tensor(int64)": np.int64, "tensor(int32)": np.int32}
_POOLINGS: Mapping[str, Reduction] = {
    "cls": lambda tokens: tokens[:, 0],
    "mean": lambda tokens: tokens.mean(axis=1),
    "max": lambda tokens: tokens.max(axis=1),
    "mean_sqrt_len_tokens": lambda tokens: tokens.sum(axis=1) / tokens.shape[1] ** 0.5,
    "lasttoken": lambda tokens: tokens[:, -1],
}
_OLD_POOLING_NAMES = {"cls_token": "cls", "mean_tokens": "mean", "max_tokens": "max"}


@dataclass(frozen=True)
class OnnxRecipe:
    """How a model makes one vector of a text, as its sentence-transformers files say."""

    pooling: str
    normalize: bool


def recipe_of(model: ModelFiles) -> OnnxRecipe | None:
    """The model's recipe, or None if it has steps that only sentence-transformers can take."""
    modules = model.json("modules.json")
    if not modules:
        return OnnxRecipe("mean", normalize=False)
    kinds = [module["type"].rpartition(".")[2] for module in modules]
    if kinds[:2] != ["Transformer", "Pooling"] or kinds[2:] not in ([], ["Normalize"]):
        return None
    config = model.json(f"{modules[1]['path']}/config.json")
    prefix = "pooling_mode_"
    flags = [key.removeprefix(prefix) for key, on in config.items() if on and prefix in key]
    modes = config.get("pooling_mode") or [_OLD_POOLING_NAMES.get(flag, flag) for flag in flags]
    modes = [modes] if isinstance(modes, str) else modes
    if len(modes) != 1 or modes[0] not in _POOLINGS or not config.get("include_prompt", True):
        return None
    return OnnxRecipe(modes[0], normalize="Normalize" in kinds)


class Network:
    """A tokenizer and an ONNX graph, which are loaded when the first text comes.

    Only texts of the same length share a batch. Nothing is padded, so no time is spent on padding
    and a text's result does not depend on the others.
    """

    def __init__(self, model: ModelFiles, export: ModelFiles, file: str, max_tokens: int) -> None:
        self._model = model
        self._export = export
        self._file = file
        self._max_tokens = max_tokens

    def embed(self, texts: Sequence[str]) -> Vectors:
        recipe = recipe_of(self._model)
        assert recipe is not None, "only models with a recipe are given to ONNX Runtime"

        def pool(output: Vectors) -> Vectors:
            return output if output.ndim == 2 else _POOLINGS[recipe.pooling](output)

        lower = self._model.json("sentence_bert_config.json").get("do_lower_case")
        vectors = self._run([text.lower() if lower else text for text in texts], pool)
        return unit(vectors) if recipe.normalize else vectors

    def score(self, pairs: Sequence[tuple[str, str]]) -> Vectors:
        """Each pair's logits."""
        return self._run(pairs, lambda logits: logits)

    def _run(self, texts: Sequence[Text], reduce: Reduction) -> Vectors:
        session, encodings = self._session, self._tokenizer.encode_batch(list(texts))
        types = {node.name: _INTEGERS.get(node.type) for node in session.get_inputs()}
        outputs = [session.get_outputs()[0].name]

        def run_batch(batch: list[int]) -> Vectors:
            ids = np.array([encodings[index].ids for index in batch])
            feed = {
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "token_type_ids": np.array([encodings[index].type_ids for index in batch]),
                "position_ids": np.indices(ids.shape)[1],
            }
            try:
                given = {name: feed[name].astype(types[name]) for name in types if name in feed}
                return reduce(session.run(outputs, given)[0].astype(np.float32))
            except Exception as error:  # ONNX Runtime's errors share no base class.
                raise self._unusable(error) from None

        batches = self._batches([len(encoding) for encoding in encodings])
        with ThreadPoolExecutor(_processors()) as threads:
            rows = np.concatenate(list(threads.map(run_batch, batches)))
        return rows[np.argsort(np.concatenate(batches))]

    def _batches(self, lengths: Sequence[int]) -> list[list[int]]:
        batches: list[list[int]] = []
        longest_first = sorted(range(len(lengths)), key=lambda index: -lengths[index])
        for length, group in groupby(longest_first, key=lengths.__getitem__):
            alike = list(group)
            size = 1 if self._quantized else max(1, _BATCH_TOKENS // max(length, 1))
            batches.extend(alike[at : at + size] for at in range(0, len(alike), size))
        return batches

    @cached_property
    def _quantized(self) -> bool:
        """Dynamic quantization scales by the whole batch, so each text must go alone."""
        with (
            self._export.path(self._file).open("rb") as stream,
            mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as graph,
        ):
            return graph.find(b"DynamicQuantize") >= 0

    @cached_property
    def _session(self) -> Any:
        try:
            import onnxruntime
        except ImportError:
            raise missing_extra("onnx", f"The model `{self._model.name}`") from None
        for file in sorted(self._export.files):
            if file.startswith(self._file):  # Large graphs keep their weights beside them.
                self._export.path(file)
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # A thread for each batch scales better than threads within an operator, which spin.
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        path = str(self._export.path(self._file))
        try:
            return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        except Exception as error:
            raise self._unusable(error) from None

    @cached_property
    def _tokenizer(self) -> Any:
        try:
            import tokenizers
        except ImportError:
            raise missing_extra("onnx", f"The model `{self._model.name}`") from None
        source = self._model if "tokenizer.json" in self._model.files else self._export
        tokenizer = tokenizers.Tokenizer.from_file(str(source.path("tokenizer.json")))
        limit = self._max_tokens
        if hasattr(tokenizer, "compile"):  # tokenizers 1.0 and later
            tokenizer.truncation, tokenizer.padding = tokenizers.Truncation(limit), None
            return tokenizer.compile()
        tokenizer.enable_truncation(limit)
        tokenizer.no_padding()
        return tokenizer

    def _unusable(self, error: Exception) -> RbotError:
        cause = str(error).replace(str(self._export.folder), self._export.name)[:300]
        return RbotError(
            f"`{self._file}` of `{self._export.name}` cannot be run: {cause}",
            fix='Check `onnx` and `max_tokens`, or set `backend = "sentence-transformers"`.',
        )


def token_limit(model: ModelFiles) -> int:
    """Where the model's own files say that a text is cut off."""
    if own := model.json("sentence_bert_config.json").get("max_seq_length"):
        return int(own)
    limits = [
        model.json("tokenizer_config.json").get("model_max_length"),
        model.json("config.json").get("max_position_embeddings"),
    ]
    # A tokenizer with no limit states an enormous one.
    return int(min((limit for limit in limits if 0 < (limit or 0) < 1e9), default=_DEFAULT_LIMIT))


def _processors() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1
