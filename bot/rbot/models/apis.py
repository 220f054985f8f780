"""The two chat APIs: how each is asked, and where its reply holds the text."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from rbot.config.forge import ModelSettings
from rbot_retrieval.system.web import Client, ServiceError


class Completion(NamedTuple):
    text: str | None
    """None if the reply is not in the API's form."""
    input_tokens: int | None
    output_tokens: int | None


class Api(ABC):
    """What the two have in common. The environment is first read when a request is made."""

    ENDPOINT: str
    KEY: str
    PATH: str

    def __init__(self, settings: ModelSettings, client: Client) -> None:
        self._settings, self._client = settings, client

    @abstractmethod
    def complete(self, system: str, prompt: str) -> Completion:
        """One reply. A request that fails raises `ServiceError`."""

    def address(self) -> str:
        written = self._client.secrets.expand(self._settings.endpoint or self.ENDPOINT)
        base, mark, query = written.partition("?")
        return f"{base.rstrip('/').removesuffix(self.PATH)}{self.PATH}{mark}{query}"

    def key(self) -> str | None:
        # A provider's key is never sent to another endpoint unless the config names it.
        variable = self._settings.endpoint_key_env or (not self._settings.endpoint and self.KEY)
        return self._client.secrets.read(variable) if variable else None

    def _post(self, body: dict[str, Any], headers: dict[str, str]) -> Any:
        if self._settings.temperature is not None:
            body = {**body, "temperature": self._settings.temperature}
        return self._client.post(self.address(), {"model": self._settings.name, **body}, headers)


class OpenAi(Api):
    ENDPOINT, KEY, PATH = "https://api.openai.com/v1", "OPENAI_API_KEY", "/chat/completions"
    _limit = "max_tokens"

    def complete(self, system: str, prompt: str) -> Completion:
        messages = [{"role": "system", "content": system}, {"role": "user", "content": prompt}]
        headers = {"Authorization": f"Bearer {key}"} if (key := self.key()) else {}
        try:
            body = {"messages": messages, self._limit: self._settings.reply_tokens}
            reply = self._post(body, headers)
        except ServiceError as error:
            # OpenAI's newer models refuse the old name, and many other servers know no other.
            newer = "max_completion_tokens"
            if error.status != 400 or newer not in str(error) or self._limit == newer:
                raise
            self._limit = newer
            return self.complete(system, prompt)
        return Completion(
            _text(_at(reply, "choices", 0, "message", "content")),
            _tokens(reply, "prompt_tokens"),
            _tokens(reply, "completion_tokens"),
        )


class Anthropic(Api):
    ENDPOINT, KEY, PATH = "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY", "/messages"

    def complete(self, system: str, prompt: str) -> Completion:
        headers = {"anthropic-version": "2023-06-01"}
        if key := self.key():
            headers["x-api-key"] = key
        body = {
            "system": system,
            "messages": [{"role": "user", "content": prompt}],
            "max_tokens": self._settings.reply_tokens,
        }
        reply = self._post(body, headers)
        return Completion(
            _text(_at(reply, "content")),
            _tokens(reply, "input_tokens"),
            _tokens(reply, "output_tokens"),
        )


APIS: dict[str, type[Api]] = {"openai": OpenAi, "anthropic": Anthropic}


def _at(value: Any, *path: str | int) -> Any:
    try:
        for step in path:
            value = value[step]
    except (LookupError, TypeError):
        return None
    return value


def _text(content: object) -> str | None:
    """A string, or the text among a list of blocks, which may also hold reasoning."""
    if isinstance(content, list):
        return "".join(text for block in content if isinstance(text := _at(block, "text"), str))
    return content if isinstance(content, str) else None


def _tokens(reply: object, name: str) -> int | None:
    count = _at(reply, "usage", name)
    return count if type(count) is int and 0 < count < 2**31 else None
