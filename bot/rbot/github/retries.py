"""When a failed call to GitHub is made again, and what to say when it is not."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from github import BadAttributeException, GithubException, IncompletableObject
from requests import RequestException

from rbot_retrieval.system.errors import RbotError

T = TypeVar("T")

ATTEMPTS = 5
LONGEST_WAIT = 300.0
"""Seconds. A job should not hold a runner for the hour that an empty quota can take."""

_NOT_SERVED = (404, 405, 501)
_MISSHAPEN = (KeyError, TypeError, AttributeError, BadAttributeException, IncompletableObject)
"""What reading a reply raises if it lacks a documented field."""


class Refused(RbotError):
    """GitHub will not do it until somebody changes a permission or a setting."""


class Absent(Refused):
    """The thing or its endpoint is not there, or the token may not see it."""


class Unavailable(RbotError):
    """GitHub did not do it this time."""


class Invalid(Unavailable):
    """GitHub will not take what was sent."""


@dataclass(frozen=True, slots=True)
class Retries:
    sleep: Callable[[float], None] = time.sleep

    def call(self, purpose: str, permission: str, attempt: Callable[[], T]) -> T:
        """Run `attempt` until it works. It must be safe to repeat after it half worked."""
        failures = 0
        while True:
            try:
                return attempt()
            except _MISSHAPEN as error:
                raise Absent(
                    f"Could not {purpose}: the answer is not one of GitHub's API ({error!r}).",
                    fix="Check GITHUB_API_URL.",
                ) from error
            except (GithubException, RequestException) as error:
                wait = _wait(error, failures)
                failures += 1
                if wait is None or wait > LONGEST_WAIT or failures == ATTEMPTS:
                    raise _explained(error, purpose, permission) from error
                self.sleep(wait)


def _wait(error: Exception, failures: int) -> float | None:
    if not isinstance(error, GithubException) or error.status == 500 or error.status > 501:
        return 2.0**failures
    if not _is_throttling(error):
        return None
    headers = error.headers or {}
    if headers.get("retry-after", "").isdigit():
        return float(headers["retry-after"])
    reset = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdigit():
        return max(float(reset) - time.time(), 0) + 1
    return 60 * 2.0**failures


def _is_throttling(error: GithubException) -> bool:
    headers = error.headers or {}
    return error.status == 429 or (
        error.status == 403
        and (
            "retry-after" in headers
            or headers.get("x-ratelimit-remaining") == "0"
            or "rate limit" in _message(error).lower()
        )
    )


def _explained(error: Exception, purpose: str, permission: str) -> RbotError:
    later = "Run this job again later."
    if not isinstance(error, GithubException):
        return Unavailable(f"Could not {purpose}: GitHub did not answer.", fix=later)
    problem = f"Could not {purpose}: GitHub answered {error.status} ({_message(error)})."
    if error.status in (409, 422):
        return Invalid(problem)
    if _is_throttling(error) or error.status not in (401, 403, 410, *_NOT_SERVED):
        return Unavailable(problem, fix=later)
    if error.status == 401:
        return Unavailable(problem, fix="The token is wrong or has expired.")
    if "via a GitHub App" in _message(error):
        return Refused(problem, fix="Use `github.token` or an App's token, not a personal one.")
    kind = Absent if error.status in _NOT_SERVED else Refused
    return kind(problem, fix=f"Add `{permission}` to the job's permissions, or to the App's.")


def _message(error: GithubException) -> str:
    return str(error.data.get("message", "no reason") if isinstance(error.data, dict) else "")
