"""The gates' verdicts, and the acceptances that lifted some."""

from __future__ import annotations

from collections.abc import Iterable

from rbot_analyzers.report.base import Location, Model, QueryText, Verdict


class Gate(Model):
    rule: str
    """A rule as the config spells it, or the name of a gate that is always on."""
    verdict: Verdict
    reason: str
    """One sentence, in which backticks mark code. It holds no query or passage text."""
    title: str | None = None
    """A few words that head the review when this gate decides it."""
    fix: str | None = None
    """What to do about it."""
    detail: QueryText = None
    """Foreign text that explains it, such as a retriever's error."""
    size: float | None = None
    """How bad it is. An acceptance covers it up to the size that it had then."""
    ids: tuple[str, ...] = ()
    """What it concerns. An acceptance covers only the ids that it lists."""
    locations: tuple[Location, ...] = ()
    """The lines to blame."""
    acceptable: bool = True
    """Whether `rbot accept` can lift it."""
    accepted_by: str | None = None
    """The acceptance file that turned it into a pass."""


def worst_first(gates: Iterable[Gate]) -> tuple[Gate, ...]:
    return tuple(
        sorted(gates, key=lambda gate: ("fail", "inconclusive", "pass").index(gate.verdict))
    )


class AcceptedFailure(Model):
    rule: str
    size: float | None = None
    ids: tuple[str, ...] = ()


class Acceptance(Model):
    """A person's word that the named failures of one change are intended."""

    file: str
    reason: str
    author: str | None = None
    """The GitHub login of whoever gave `/rbot accept`."""
    failures: tuple[AcceptedFailure, ...]
