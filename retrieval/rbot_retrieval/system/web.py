"""The one HTTP client: JSON in and out, bounded in time and size, with no secret in its errors."""

from __future__ import annotations

import json
import os
import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote, urlsplit

from rbot_retrieval.system.limits import MAX_REPLY_BYTES

if TYPE_CHECKING:
    import requests

MAX_WAIT = 120.0
"""The longest `Retry-After`, in seconds, that is waited for."""
_QUOTA_PERIOD = 60.0
"""Seconds. Services count requests and tokens by the minute."""
VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
_WRITTEN_SECRET = re.compile(
    r"(?i)://[^/@\s]*:[^/@\s\0]+@|(?:^|[?&\s])(?:password|api[-_]?key|(?:access_)?token)=[^\0&\s]"
)
_RETRIED = frozenset({408, 425, 429, 500, 502, 503, 504, 529})


class ServiceError(Exception):
    """A service gave no usable answer. The message is safe to publish."""

    def __init__(
        self,
        message: str,
        *,
        status: int | None = None,
        transient: bool = False,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.transient = transient
        """Whether asking again may help."""
        self.retry_after = retry_after


class Secrets:
    """Reads environment variables, and remembers their values so as to take them out of text."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}

    def read(self, name: str) -> str:
        """The variable's value. Actions sets a secret that it withholds to the empty string."""
        value = os.environ.get(name, "").strip()
        if not value:
            raise ServiceError(
                f"the environment variable {name} is not set, or is empty. In GitHub Actions, "
                "pass it under `env:`. A pull request from a fork gets no secrets, and one from "
                "Dependabot gets only Dependabot's own."
            )
        self.hide(value, name)
        with suppress(ValueError):
            self.hide(unquote(urlsplit(value).password or ""), name)
        return value

    def hide(self, value: str, name: str) -> None:
        """Have `scrub` replace this value, also where it is escaped as in a URL or in JSON."""
        if value:
            escaped = json.dumps(value)[1:-1]
            forms = (value, quote(value), quote(value, safe=""), escaped, repr(value)[1:-1])
            added = dict.fromkeys((*forms, escaped.replace("/", "\\/")), name)
            self._names = {**self._names, **added}

    def expand(self, template: str) -> str:
        """The template with each `${NAME}` filled in from the environment."""
        return VARIABLE.sub(lambda match: self.read(match[1]), template)

    def scrub(self, text: str) -> str:
        """The text with each value that was read replaced by `${NAME}`."""
        names = self._names
        if not names:
            return text
        pattern = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
        return re.sub(pattern, lambda match: f"${{{names[match[0]]}}}", text)

    def brief(self, text: str, length: int = 300) -> str:
        """Someone else's message as one short line. Cutting first would let half a secret out."""
        line = " ".join(self.scrub(text).split())
        line = "".join(character for character in line if character.isprintable())
        return line if len(line) <= length else f"{line[:length]}…"


def holds_secret(address: str) -> bool:
    """Whether a URL or a connection string has a password or a key written out."""
    return _WRITTEN_SECRET.search(VARIABLE.sub("\0", address)) is not None


def without_secret(address: str | None) -> str | None:
    """A config's address as it is. Raises `ValueError` if a secret is written in it."""
    if address and holds_secret(address):
        raise ValueError("holds a secret. Put it in the environment, and write `${NAME}` here")
    return address


def retrying(
    attempt: Callable[[], Any], retries: int, sleep: Callable[[float], None] = time.sleep
) -> Any:
    """The result of `attempt`, which is tried again after each transient `ServiceError`.

    Throttling is waited out for a minute, even if that takes more attempts than `retries`.
    """
    made, waited = 0, 0.0
    while True:
        made += 1
        try:
            return attempt()
        except ServiceError as error:
            wait, backoff = error.retry_after, min(0.5 * 2 ** (made - 1), 30)
            # A service that asks for no pause at all is not waiting for a minute to end.
            may_lift = error.status == 429 and wait != 0 and waited < _QUOTA_PERIOD
            if not error.transient or retries == 0:
                raise
            if wait is not None and wait > MAX_WAIT:
                note = f"it asks to wait {wait:.0f} s, and rbot waits at most {MAX_WAIT:.0f} s"
            elif made > retries and not may_lift:
                note = f"tried {made} times"
            else:
                pause = max(wait or 0, backoff) if wait is None or made > retries else wait
                sleep(pause)
                waited += pause
                continue
            raise ServiceError(f"{error} ({note})", status=error.status, transient=True) from None


class Breaker:
    """Stops asking a service that is down: every query's retries would take hours in all."""

    _FAILURES_IN_A_ROW = 5

    def __init__(self) -> None:
        self._failures: list[ServiceError] = []

    @contextmanager
    def guard(self) -> Iterator[None]:
        """Surrounds one query's requests, or raises `ServiceError` in their place."""
        if len(failures := self._failures) >= self._FAILURES_IN_A_ROW:
            raise ServiceError(f"not sent after {self._FAILURES_IN_A_ROW} failures: {failures[-1]}")
        try:
            yield
        except ServiceError as error:
            self._failures = [*self._failures, error] if error.transient else []
            raise
        self._failures = []


def retry_after(header: str | None) -> float | None:
    """The seconds that a `Retry-After` header asks for, written as a number or as a date."""
    from email.utils import parsedate_to_datetime

    if header is None:
        return None
    if re.fullmatch(r"\d+(\.\d+)?", header.strip()):
        return float(header)
    try:
        moment = parsedate_to_datetime(header)
    except ValueError:
        return None
    moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return max(0.0, (moment - datetime.now(UTC)).total_seconds())


def status_error(
    service: str, status: int, detail: str, headers: Mapping[str, str] | None = None
) -> ServiceError:
    """The error for an HTTP status that is no success."""
    return ServiceError(
        f"{service} answered {status}{': ' if detail else ''}{detail}",
        status=status,
        transient=status in _RETRIED,
        retry_after=retry_after(headers.get("Retry-After")) if headers else None,
    )


class Client:
    """Sends JSON requests from any number of threads. Every failure is a `ServiceError`.

    Take keys from `client.secrets`, so that no error repeats them. Redirects are not followed,
    because the key would go with them.
    """

    def __init__(
        self,
        *,
        timeout: float = 30,
        retries: int = 3,
        max_bytes: int = MAX_REPLY_BYTES,
        secrets: Secrets | None = None,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self.secrets = secrets or Secrets()
        self._timeout = timeout
        self._retries = retries
        self._max_bytes = max_bytes
        self._sleep = sleep
        self._sessions: dict[int, requests.Session] = {}

    def post(self, url: str, body: object, headers: Mapping[str, str] | None = None) -> Any:
        return self.request("POST", url, body=body, headers=headers)

    def request(
        self,
        method: str,
        url: str,
        *,
        body: object = None,
        params: Mapping[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Any:
        """The reply's parsed JSON. `timeout` holds for each attempt."""
        return retrying(
            lambda: self._attempt(method, url, body, params, headers), self._retries, self._sleep
        )

    def close(self) -> None:
        while self._sessions:
            self._sessions.popitem()[1].close()

    def _attempt(
        self,
        method: str,
        url: str,
        body: object,
        params: Mapping[str, str] | None,
        headers: Mapping[str, str] | None,
    ) -> Any:
        import requests
        import urllib3

        service = self._name_of(url)
        deadline = time.monotonic() + self._timeout
        login = requests.utils.get_auth_from_url(url)
        session = self._sessions.get(threading.get_ident())
        if session is None:
            session = self._sessions[threading.get_ident()] = requests.Session()
        try:
            with session.request(
                method,
                url,
                json=body,
                params=params,
                headers={"Accept": "application/json", "User-Agent": "rbot", **(headers or {})},
                # Without any `auth`, requests would send what ~/.netrc holds.
                auth=login if any(login) else lambda prepared: prepared,
                timeout=self._timeout,
                allow_redirects=False,
                stream=True,
            ) as response:
                content = self._read(response, deadline, service)
        except (requests.Timeout, urllib3.exceptions.TimeoutError, TimeoutError):
            message = f"{service} did not answer within {self._timeout:g} s"
            raise ServiceError(message, transient=True) from None
        except (requests.ConnectionError, urllib3.exceptions.HTTPError) as error:
            message = f"the connection to {service} failed: {self._cause(error)}"
            lasting = isinstance(error, requests.exceptions.SSLError)
            raise ServiceError(message, transient=not lasting) from None
        except (OSError, ValueError) as error:
            message = f"the request to {service} is not valid: {self._cause(error)}"
            raise ServiceError(message) from None
        return self._parse(response, content, service)

    def _read(self, response: requests.Response, deadline: float, service: str) -> bytes:
        # read1 returns what has arrived, so a reply that trickles cannot outlast the deadline.
        read = getattr(response.raw, "read1", response.raw.read)
        content = bytearray()
        while piece := read(2**16, decode_content=True):
            content += piece
            if len(content) > self._max_bytes:
                raise ServiceError(f"{service} sent a reply of over {self._max_bytes:,} bytes")
            if time.monotonic() > deadline:
                raise TimeoutError
        return bytes(content)

    def _parse(self, response: requests.Response, content: bytes, service: str) -> Any:
        def excerpt() -> str:
            return self.secrets.brief(content[: 2**16].decode("utf-8", "replace"))

        if response.is_redirect:
            target = self.secrets.brief(response.headers["Location"].partition("?")[0])
            detail = f"it redirects to {target}. Give that address in the config"
            raise status_error(service, response.status_code, detail)
        if response.status_code >= 300:
            raise status_error(service, response.status_code, excerpt(), response.headers)
        try:
            return json.loads(content)
        except (ValueError, RecursionError):
            raise ServiceError(f"{service} did not answer with JSON: {excerpt()!r}") from None

    def _name_of(self, url: str) -> str:
        """The address without its login and query, or the variable that it came from."""
        shown = self.secrets.scrub(url)
        try:
            parts = urlsplit(url)
            valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
        except ValueError:
            valid = False
        shown = re.sub(r"(?<=//)[^/]*@", "", shown).partition("?")[0]
        if not valid:
            raise ServiceError(f"{shown!r} is not an http:// or https:// address")
        return shown

    def _cause(self, error: BaseException) -> str:
        """The innermost error, which says what happened without repeating the address."""
        while (inner := error.__cause__ or error.__context__) is not None:
            error = inner
        return self.secrets.brief(getattr(error, "strerror", None) or str(error))
