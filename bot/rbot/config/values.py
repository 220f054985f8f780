"""Kinds of value that several tables of the config have."""

from __future__ import annotations

from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from rbot_analyzers.scoring.metrics import parse_metric
from rbot_retrieval.system.settings import parsed_by

MetricName = Annotated[str, parsed_by(parse_metric)]
Path = Annotated[str, Field(min_length=1, pattern="^[^\0]*$")]
Paths = Annotated[
    tuple[Path, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
]
"""One path, or a list of them."""


def _known_encoding(name: str) -> str:
    try:
        " ".encode(name)
    except (LookupError, ValueError):
        raise ValueError(
            f"{name!r} is no encoding. Name one such as `cp1252` or `shift_jis`"
        ) from None
    return name


Encoding = Annotated[str, AfterValidator(_known_encoding)]
