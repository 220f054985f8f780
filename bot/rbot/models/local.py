"""Models that run on this machine's processor. Code in their repositories is never run."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from inspect import signature
from itertools import accumulate, chain, takewhile
from typing import Any

from rbot.models.apis import Completion
from rbot_retrieval.stages.dense.model_files import find_model
from rbot_retrieval.system.cache import Cache
from rbot_retrieval.system.digests import digest_of
from rbot_retrieval.system.errors import RbotError, missing_extra
from rbot_retrieval.system.workspace import Workspace

Chat = list[dict[str, str]]
"""Messages, each with its `role` and `content`. The last is the start of the reply, and may list
words that are `shunned` in the rest of it."""
IsWhole = Callable[[str], bool]
EXTRA = "local-model"
_ROWS = 8
"""How many texts are read at once."""
_SHUNNING = 1.5
"""What a shunned word loses of its log odds: enough to yield to a synonym, but not to nonsense."""


def chat_of(system: str, turns: Iterable[tuple[str, str]]) -> Chat:
    said = (pair for turn in turns for pair in zip(("user", "assistant"), turn, strict=True))
    return [{"role": role, "content": text} for role, text in (("system", system), *said)]


class LocalChat:
    """A chat model that always takes the likeliest word. It is loaded when the first chat comes."""

    def __init__(self, name: str, workspace: Workspace) -> None:
        self._name, self._workspace = name, workspace

    def complete(self, chats: Sequence[Chat], limit: int, stop: IsWhole) -> list[Completion]:
        """Continue each chat's last message until what it adds is whole, or by `limit` tokens."""
        tokenizer, network = self._loaded
        prompts = [self._tokens(chat) for chat in chats]
        room = getattr(network.config, "max_position_embeddings", 2**20) - limit
        fitting = [prompt for prompt in prompts if len(prompt) <= room]
        pairs = zip(chats, prompts, strict=True)
        shunned = [self._shunned(chat) for chat, prompt in pairs if len(prompt) <= room]
        written = iter(self._continued(fitting, shunned, limit, stop) if fitting else ())
        replies = [next(written) if len(prompt) <= room else [] for prompt in prompts]
        return [
            Completion(
                chat[-1]["content"] + tokenizer.decode(reply, skip_special_tokens=True),
                len(prompt),
                len(reply),
            )
            for chat, prompt, reply in zip(chats, prompts, replies, strict=True)
        ]

    def _tokens(self, chat: Chat) -> list[int]:
        tokenizer, _ = self._loaded
        text = tokenizer.apply_chat_template(
            chat[:-1], add_generation_prompt=True, tokenize=False, enable_thinking=False
        )
        return list(tokenizer(text + chat[-1]["content"], add_special_tokens=False)["input_ids"])

    def _shunned(self, chat: Chat) -> list[int]:
        tokenizer, _ = self._loaded
        words = chat[-1].get("shunned", "").split()
        return [tokenizer.encode(f" {word}", add_special_tokens=False)[0] for word in words]

    def _continued(
        self, prompts: list[list[int]], shunned: list[list[int]], limit: int, stop: IsWhole
    ) -> list[list[int]]:
        tokenizer, network = self._loaded
        ends = {tokenizer.eos_token_id, *_listed(network.generation_config.eos_token_id)}
        columns = zip(*(prompt[:-1] for prompt in prompts), strict=False)
        shared = [tokens[0] for tokens in takewhile(lambda each: len({*each}) == 1, columns)]
        row = _Row(network, shared, dict(enumerate(shunned)))
        own = [(chat, prompt[len(shared) :]) for chat, prompt in enumerate(prompts)]
        latest: dict[int, int] = {}
        for at in range(0, len(own), _ROWS):
            latest |= row.read(dict(own[at : at + _ROWS]))
        replies: list[list[int]] = [[] for _ in prompts]
        while latest:
            going = {}
            for chat, token in latest.items():
                reply = replies[chat]
                reply.append(token)
                if token not in ends and len(reply) < limit and not stop(tokenizer.decode(reply)):
                    going[chat] = [token]
            latest = row.read(going)
        return replies

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        return _load(self._name, "ForCausalLM", "a chat model", self._workspace)


class _Row:
    """Many chats in one sequence, in which each sees only itself and the opening that all share.

    Unlike a padded batch, this reads the examples once and spends nothing on a finished reply.
    """

    _SHARED = -1

    def __init__(self, network: Any, opening: list[int], shunned: Mapping[int, list[int]]) -> None:
        import transformers

        # The parameter has another name in older releases of transformers.
        name = "cache" if "cache" in signature(network.forward).parameters else "past_key_values"
        self._network, self._state = network, {name: transformers.DynamicCache()}
        self._shunned = shunned
        self._owners: list[int] = []
        self._lengths: Counter[int] = Counter()
        self.read({self._SHARED: opening} if opening else {})

    def read(self, more: Mapping[int, list[int]]) -> dict[int, int]:
        """Add tokens to some chats, and give the likeliest next token of each."""
        import torch

        if not more:
            return {}
        before, places = len(self._owners), list[int]()
        for chat, tokens in more.items():
            start = self._lengths[self._SHARED] + self._lengths[chat]
            places += range(start, start + len(tokens))
            self._lengths[chat] += len(tokens)
            self._owners += [chat] * len(tokens)
        owners, order = torch.tensor(self._owners), torch.arange(len(self._owners))
        is_own = (owners == owners[before:, None]) | (owners == self._SHARED)
        is_hidden = ~is_own | (order > order[before:, None])
        mask = torch.zeros(is_hidden.shape, dtype=self._network.dtype)
        step = self._network(
            input_ids=torch.tensor([[*chain(*more.values())]]),
            attention_mask=mask.masked_fill(is_hidden, -torch.inf)[None, None],
            position_ids=torch.tensor([places]),
            logits_to_keep=torch.tensor([*accumulate(map(len, more.values()))]) - 1,
            **self._state,
        )
        for chat, odds in zip(more, step.logits[0], strict=True):
            odds[self._shunned.get(chat, [])] -= _SHUNNING
        return dict(zip(more, step.logits[0].argmax(-1).tolist(), strict=True))


class CrossEncoder:
    """Reads a question with a passage, and gives the log odds that the passage answers it."""

    def __init__(self, name: str, workspace: Workspace, *, offline: bool = False) -> None:
        self._name, self._workspace, self._offline = name, workspace, offline
        self._cache = Cache(workspace.cache, f"answers-1/{name}")

    def scores(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """`offline`, a pair that the cache lacks counts as no answer."""
        keys = [digest_of(pair, 32) for pair in pairs]
        known = self._cache.get_many(keys)
        new = {key: pair for key, pair in zip(keys, pairs, strict=True) if key not in known}
        if new and not self._offline:
            odds = (str(each).encode() for each in self._read([*new.values()]))
            self._cache.put_many(fresh := dict(zip(new, odds, strict=True)))
            known |= fresh
        return [float(known.get(key, "-inf")) for key in keys]

    def _read(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        tokenizer, network = self._loaded
        order = sorted(range(len(pairs)), key=lambda at: len("".join(pairs[at])))
        scores: dict[int, float] = {}
        for batch in (order[at : at + _ROWS] for at in range(0, len(order), _ROWS)):
            texts = [pairs[at] for at in batch]
            given = tokenizer(texts, padding=True, truncation=True, return_tensors="pt")
            logits = network(**given).logits.float()
            odds = logits[:, 0] if logits.shape[1] == 1 else logits[:, 1] - logits[:, 0]
            scores.update(zip(batch, odds.tolist(), strict=True))
        return [scores[at] for at in range(len(pairs))]

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        return _load(self._name, "ForSequenceClassification", "a cross-encoder", self._workspace)


def _listed(value: int | list[int] | None) -> list[int | None]:
    return [*value] if isinstance(value, list) else [value]


def _load(name: str, head: str, kind: str, workspace: Workspace) -> tuple[Any, Any]:
    """A model's tokenizer and network."""
    try:
        import torch
        import transformers
    except ImportError:
        raise missing_extra(EXTRA, f"The model `{name}`") from None
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    files = find_model(name, None, workspace)
    source, revision = (files.name, files.revision) if files.on_hub else (files.folder, None)
    where = {"revision": revision, "trust_remote_code": False}
    # Half precision is faster only where the processor has instructions for it.
    is_native = getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(source, **where)
        if head == "ForCausalLM" and not tokenizer.chat_template:
            raise ValueError("it has no chat template")
        network, notes = getattr(transformers, f"AutoModel{head}").from_pretrained(
            source,
            dtype=torch.bfloat16 if is_native else torch.float32,
            output_loading_info=True,
            **where,
        )
        if notes["missing_keys"]:
            raise ValueError("it lacks layers, which would be filled with random numbers")
    except (OSError, ValueError, RuntimeError, ImportError) as error:
        raise RbotError(
            f"The model `{name}` cannot be loaded: {' '.join(str(error).split())[:300]}",
            fix=f"Name {kind} that transformers can run.",
        ) from None
    return tokenizer, network.requires_grad_(False)
