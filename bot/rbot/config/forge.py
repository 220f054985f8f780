"""The `[forge]` and `[model]` tables."""

from __future__ import annotations

from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from rbot.config.values import MetricName
from rbot_retrieval.system.settings import Settings
from rbot_retrieval.system.web import without_secret

LOCAL_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"
_FOR_AN_API = ("endpoint", "endpoint_key_env", "temperature", "input_price", "output_price")

ShapeName = Literal[
    "typos",
    "keywords",
    "abbreviations",
    "spellings",
    "case",
    "chatty",
    "alias",
    "temporal",
    "exact",
    "table",
    "aggregation",
    "comparison",
    "conceptual",
    "paraphrase",
    "adversarial",
]


class ForgeSettings(Settings):
    """How stress sets are built. No check reads it."""

    seed: int = Field(default=0, strict=True)
    """Another seed gives another sample."""
    size: int = Field(default=100, ge=1, le=100_000, strict=True)
    """The most queries in one shape."""
    shapes: tuple[ShapeName, ...] | None = Field(default=None, min_length=1)
    """The shapes to build. By default all."""
    metric: MetricName | None = None
    """What is reported. By default the first of `metrics`."""
    max_giveaway: float = Field(default=0.6, gt=0, le=1)
    """A query from the corpus is dropped if it holds more than this share of its answer's words."""
    questions: int = Field(default=0, ge=0, le=100_000, strict=True)
    """How many questions `[model]` is asked to write, for each of its shapes."""


class ModelSettings(Settings):
    """A language model that may be sent queries and passages. Without it, none is ever asked."""

    name: str = Field(min_length=1, max_length=200)
    """The model's name at its API. For `local`, a chat model on Hugging Face or a `./folder`: by
    default `HuggingFaceTB/SmolLM2-360M-Instruct`."""
    backend: Literal["openai", "anthropic", "local"] = "openai"
    """The API that it speaks, where `openai` is any compatible one. `local` runs it on this
    machine's processor, and needs the extra `local-model`."""
    cross_encoder: str | None = Field(default=None, min_length=1)
    """The model, run on this machine, that checks which passages answer a written question. By
    default `cross-encoder/ms-marco-MiniLM-L6-v2` for `local`, and else none."""
    endpoint: str | None = None
    """The API's base URL, with its `/v1`. By default the backend's own. `${NAME}` is read from the
    environment."""
    endpoint_key_env: str | None = Field(default=None, pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")
    """The environment variable that holds the key. By default `OPENAI_API_KEY` or
    `ANTHROPIC_API_KEY`; with an `endpoint`, no key is sent unless it is named here."""
    max_tokens: int = Field(default=200_000, ge=0, strict=True)
    """The most tokens, in and out, that one command may spend. For `local`, only if it is set."""
    max_cost: float | None = Field(default=None, ge=0)
    """The most that one command may cost. It needs both prices."""
    input_price: float | None = Field(default=None, ge=0)
    """The price of a million input tokens."""
    output_price: float | None = Field(default=None, ge=0)
    """The price of a million output tokens."""
    reply_tokens: int = Field(default=1_000, ge=16, strict=True)
    """The longest reply. A model that reasons first needs more."""
    temperature: float | None = Field(default=None, ge=0, le=2)
    """By default the API's own, as some allow no other."""
    timeout: float = Field(default=60, gt=0, le=3_600)
    """How many seconds one request may take."""
    retries: int = Field(default=3, ge=0, le=10)
    """How often a request is repeated after a timeout, a server's error or throttling."""

    _holds_no_secret = field_validator("endpoint")(without_secret)

    @model_validator(mode="before")
    @classmethod
    def _local_defaults(cls, values: Any) -> Any:
        if not isinstance(values, dict) or values.get("backend") != "local":
            return values
        for key in filter(values.get, _FOR_AN_API):
            raise ValueError(f"`{key}` does not go with the backend `local`")
        return {"name": LOCAL_MODEL, "cross_encoder": CROSS_ENCODER, **values}

    @model_validator(mode="after")
    def _has_both_prices(self) -> Self:
        prices = self.input_price, self.output_price
        if None in prices and (self.max_cost is not None or prices != (None, None)):
            raise ValueError("needs both `input_price` and `output_price` to work out a cost")
        return self
