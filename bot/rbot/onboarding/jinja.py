"""The templates of the files that `rbot init` writes."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence

import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined

_YAML_WORDS = {"true", "false", "yes", "no", "on", "off", "null", "y", "n"}


def render(name: str, **values: object) -> str:
    # Jinja's own braces would clash with those of Actions.
    templates = Environment(
        loader=PackageLoader("rbot.onboarding"),
        block_start_string="<%",
        block_end_string="%>",
        variable_start_string="<<",
        variable_end_string=">>",
        comment_start_string="<#",
        comment_end_string="#>",
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=StrictUndefined,
    )
    templates.filters["mapping"] = lambda table: yaml_block(dict(table))
    templates.filters.update(
        scalar=yaml_scalar, toml=_toml, one_line=lambda text: " ".join(text.split())
    )
    return templates.get_template(f"{name}.j2").render(values)


def yaml_scalar(text: str) -> str:
    is_plain = re.fullmatch(r"[A-Za-z][\w ./-]*(?<! )", text) and text.lower() not in _YAML_WORDS
    return text if is_plain else json.dumps(text, ensure_ascii=False)


def yaml_block(value: object) -> str:
    return yaml.safe_dump(value, sort_keys=False, allow_unicode=True, width=10_000).rstrip()


def _toml(value: str | Sequence[str]) -> str:
    """A string, or a list of them, which the config takes as a string if it has only one."""
    return json.dumps(value[0] if len(value) == 1 else value, ensure_ascii=False)
