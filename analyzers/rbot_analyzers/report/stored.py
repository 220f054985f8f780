"""Stored documents read back, without trusting them."""

from __future__ import annotations

import json
from typing import TypeVar

from pydantic import ValidationError

from rbot_analyzers.report import SCHEMA, Report
from rbot_analyzers.report.base import Model, worst
from rbot_retrieval.system.errors import RbotError

MAX_REPORT_BYTES = 128 * 1024 * 1024
M = TypeVar("M", bound=Model)


def parse_stored(
    model: type[M], content: bytes | str, name: str, *, what: str, newest: int, fix: str
) -> M:
    """Validate a JSON document whose `schema` key gives its format version."""
    if len(content) > MAX_REPORT_BYTES:
        limit = MAX_REPORT_BYTES // 2**20
        raise RbotError(f"is larger than {limit} MiB, the limit for {what}.", path=name, fix=fix)
    try:
        values = json.loads(content)
    except (ValueError, RecursionError) as error:
        line = getattr(error, "lineno", None)
        raise RbotError(f"is not {what}: it is not JSON.", path=name, line=line, fix=fix) from None
    version = values.get("schema") if isinstance(values, dict) else None
    if not isinstance(version, int):
        raise RbotError(f"is not {what}: it has no `schema` number.", path=name, fix=fix)
    if version > newest:
        raise RbotError(
            f"has format version {version}, and this rbot reads up to {newest}.",
            path=name,
            fix="Upgrade rbot.",
        )
    try:
        return model.model_validate(values)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        key = ".".join(str(part) for part in first["loc"])[:200]
        raise RbotError(f"is not {what}: {key!r}: {first['msg']}.", path=name, fix=fix) from None


def parse_report(content: bytes | str, name: str) -> Report:
    fix = "Write it again with `rbot check --format json --output FILE`."
    report = parse_stored(Report, content, name, what="a report", newest=SCHEMA, fix=fix)
    if worst([report.verdict, *(gate.verdict for gate in report.gates)]) != report.verdict:
        raise RbotError("has a verdict that is better than its gates'.", path=name, fix=fix)
    return report
