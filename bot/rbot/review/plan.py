"""Which baseline to trust: a pure function from what is known so far to the next step."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from rbot_analyzers.report.base import Verdict

Step = Literal["run head", "run base", "skip", "use lock", "use rerun", "give up"]


@dataclass(frozen=True, slots=True)
class BaselineFacts:
    lock: Literal["valid", "outdated", "unusable"]
    """The base's lock: outdated if it fits the config, but a file that the code read changed."""
    covers_head: bool = False
    """Whether the lock records all that the head reads, and none of that differs."""
    store: bool = False
    """Whether results can move while no file does."""
    earlier_terms: bool = False
    """Whether the lock is from a release whose built-in BM25 cut text into other terms."""
    can_rerun: bool = True
    touched: bool = False
    """Whether the change touches anything that the pipeline may read."""
    head: Literal["same", "differs", "fails"] | None = None
    """The head's results against the lock. None until the head has run."""
    rerun: Literal["same", "differs", "broken"] | None = None
    """The base's results, run now, against the lock. None until that was tried."""
    unseen: bool = False
    """Whether the code reads files that the lock cannot list, so that it may be stale unnoticed."""


class Plan(NamedTuple):
    step: Step
    reason: str = ""
    """Why the results come from there, where that is not the usual place."""
    verdict: Verdict = "pass"
    """What the choice itself contributes to the check."""


_NOT_RUN = "Nothing that the pipeline reads changed, so it was not run."
_DISAGREES = "The base no longer gives what its lock says"

# The first row that holds decides.
_TABLE: tuple[tuple[Callable[[BaselineFacts], bool], Plan], ...] = (
    (lambda f: f.lock == "valid" and f.covers_head, Plan("skip", _NOT_RUN)),
    (lambda f: f.head is None, Plan("run head")),
    (lambda f: f.unseen and f.touched and f.can_rerun and f.rerun is None, Plan("run base")),
    (
        lambda f: f.lock == "valid" and f.head == "same" and not f.store and f.rerun is None,
        Plan("use lock"),
    ),
    (lambda f: f.can_rerun and f.rerun is None, Plan("run base")),
    (lambda f: f.rerun in (None, "broken") and f.lock == "unusable", Plan("give up")),
    (lambda f: f.rerun in (None, "broken"), Plan("use lock")),
    (lambda f: f.lock != "valid", Plan("use rerun", "The base {problem}, so its tree was run.")),
    (
        lambda f: f.rerun == "differs" and f.earlier_terms and not f.store,
        Plan("use rerun", "The base's lock has an earlier BM25's results, so its tree was run."),
    ),
    # From here on a valid lock and a rerun both speak for the base. The rerun may have been
    # handed a part of the change, such as a variable or a shared index, so it excuses nothing.
    (
        lambda f: f.rerun == "differs" and f.head == "fails" and not f.touched,
        Plan("use rerun", f"{_DISAGREES}, so its tree was run.", "inconclusive"),
    ),
    (
        lambda f: f.rerun == "differs" and f.head == "fails" and f.store,
        Plan("use rerun", f"{_DISAGREES}, so its tree was run.", "fail"),
    ),
    (
        lambda f: f.rerun == "differs" and f.head == "fails",
        Plan(
            "use lock",
            f"{_DISAGREES}. The lock stands, since this change touches what the pipeline reads.",
            "inconclusive",
        ),
    ),
    (lambda f: f.store, Plan("use rerun", "A store can move on its own, so both sides were run.")),
    (lambda f: f.rerun == "differs", Plan("use rerun", f"{_DISAGREES}, so its tree was run.")),
    (lambda f: True, Plan("use lock")),
)


def plan(facts: BaselineFacts) -> Plan:
    """A step that runs something adds a fact, and is followed by another plan."""
    return next(chosen for holds, chosen in _TABLE if holds(facts))
