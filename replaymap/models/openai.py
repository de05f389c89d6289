"""A chat model behind any OpenAI-compatible endpoint."""

import base64
import json
import logging
import os
import re
import time
import zlib
from collections.abc import Sequence
from typing import Any, Final

import httpx
import msgspec
import tenacity

from replaymap.backends.live import TooLargeError, read_body
from replaymap.errors import InputError, ProviderError
from replaymap.models.chat import Completion, Message, Prompt
from replaymap.providers.secrets import redact

log = logging.getLogger(__name__)

OPENAI_URL: Final = "https://api.openai.com/v1"

_LONGEST_WAIT_S: Final = 60.0
_CONTEXT_IS_FULL: Final = re.compile(r"context.(length|window|size)|max(imum)?.model.len", re.I)
# Reasoning models refuse these, and OpenAI has no top_k.
_OPTIONAL: Final = ("temperature", "top_p", "top_k", "seed", "max_tokens")


class _Function(msgspec.Struct):
    name: str
    arguments: Any = "{}"


class _Call(msgspec.Struct):
    function: _Function


class _Said(msgspec.Struct):
    content: str | None = None
    refusal: str | None = None
    tool_calls: list[_Call] | None = None


class _Choice(msgspec.Struct):
    message: _Said
    finish_reason: str | None = None


class _Completed(msgspec.Struct):
    choices: list[_Choice]


class _TransientError(Exception):
    def __init__(self, cause: str, wait_s: float = 0.0) -> None:
        super().__init__(cause)
        self.wait_s = wait_s


class OpenAIChat:
    """`url` ends in `/v1`, and defaults to $OPENAI_BASE_URL.

    $OPENAI_API_KEY goes only to that URL or to OpenAI. Any other gets $MODEL_API_KEY.
    """

    batch_size = 1

    def __init__(
        self,
        model: str,
        url: str = "",
        *,
        workers: int = 16,
        attempts: int = 7,
        first_wait_s: float = 0.5,
        timeout_s: float = 600.0,
    ) -> None:
        usual = os.environ.get("OPENAI_BASE_URL", "").rstrip("/")
        url = url.rstrip("/").removesuffix("/chat/completions") or usual
        self.name, self.workers, self._model = f"openai:{model}", workers, model
        self._url = _checked(url)
        self._key_name = "OPENAI_API_KEY" if url == (usual or OPENAI_URL) else "MODEL_API_KEY"
        self._key = os.environ.get(self._key_name, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"{self._key_name} holds characters that no key has")
        self._refused: set[str] = set()
        self._timeout_s = timeout_s
        key = {"authorization": f"Bearer {self._key}"} if self._key else {}
        self._client = httpx.Client(
            headers={"accept-encoding": "gzip"} | key,
            timeout=httpx.Timeout(timeout_s, connect=10),
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=None),
        )
        backoff = tenacity.wait_exponential(first_wait_s) + tenacity.wait_random(0, first_wait_s)
        self._retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_TransientError),
            wait=lambda state: max(backoff(state), _asked_wait_s(state)),
            stop=tenacity.stop_after_attempt(attempts),
            reraise=True,
        )

    def complete(self, prompts: Sequence[Prompt]) -> list[Completion]:
        try:
            return [self._retrying.copy()(self._ask, prompt) for prompt in prompts]
        except _TransientError as error:
            raise self._failure(str(error)) from None

    def _ask(self, prompt: Prompt) -> Completion:
        fields, deadline = self._fields(prompt), time.monotonic() + self._timeout_s
        try:
            with self._client.stream(
                "POST", f"{self._url}/chat/completions", json=fields
            ) as response:
                body = read_body(response, deadline)
        except TooLargeError as error:
            raise self._failure(str(error)) from None
        except (httpx.RequestError, zlib.error) as error:
            raise _TransientError(f"{type(error).__name__} {error}") from None
        if response.is_success:
            return _completion(body)
        status, text = response.status_code, body.decode(errors="replace")
        if status in (408, 409, 429) or status >= 500:
            wait = response.headers.get("retry-after", "")
            raise _TransientError(f"HTTP {status} {text}", float(wait) if wait.isdecimal() else 0)
        if status in (401, 403):
            raise self._failure(f"HTTP {status}; check the key in {self._key_name}")
        if _CONTEXT_IS_FULL.search(text):
            if "max_tokens" in fields or "max_completion_tokens" in fields:
                # Servers count the room that is asked for, and the reply may need far less.
                roomy = msgspec.structs.replace(prompt.sampling, max_tokens=0)
                return self._ask(msgspec.structs.replace(prompt, sampling=roomy))
            return Completion("", truncated=True)
        if re.search("unsupported|unrecognized|unknown|not supported", text, re.I):
            for name in _OPTIONAL:
                if name in fields and re.search(rf"\b{name}\b", text):
                    if name not in self._refused and name != "max_tokens":
                        log.warning("%s takes no %s, so it is left out", self.name, name)
                    self._refused.add(name)
                    return self._ask(prompt)
        raise self._failure(f"HTTP {status} {text}")

    def _fields(self, prompt: Prompt) -> dict[str, Any]:
        fields = msgspec.structs.asdict(prompt.sampling) | {"seed": prompt.seed}
        limit = fields.pop("max_tokens") or None
        fields["max_completion_tokens" if "max_tokens" in self._refused else "max_tokens"] = limit
        kept = {k: v for k, v in fields.items() if v is not None and k not in self._refused}
        return {"model": self._model, "messages": list(map(_message, prompt.messages)), **kept}

    def _failure(self, cause: str) -> ProviderError:
        cause = redact(cause.encode(errors="replace"), [self._key]).decode()
        return ProviderError(f"{self.name} at {self._url} could not be asked: {cause[:300]}")


def _checked(url: str) -> str:
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL:
        parsed = httpx.URL()
    if parsed.scheme not in ("http", "https") or not parsed.host:
        raise InputError("name the endpoint, as in openai:MODEL@http://127.0.0.1:8000/v1")
    if parsed.userinfo or parsed.query:
        raise InputError("the endpoint's URL must have no password or query: set MODEL_API_KEY")
    return url


def _asked_wait_s(state: tenacity.RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    return min(error.wait_s, _LONGEST_WAIT_S) if isinstance(error, _TransientError) else 0.0


def _message(message: Message) -> dict[str, Any]:
    if not message.images:
        return {"role": message.role, "content": message.text}
    content: list[dict[str, Any]] = []
    for part in message.parts:
        if isinstance(part, str):
            content.append({"type": "text", "text": part})
        else:
            url = f"data:{part.media_type};base64,{base64.b64encode(part.content).decode()}"
            content.append({"type": "image_url", "image_url": {"url": url}})
    return {"role": message.role, "content": content}


def _completion(body: bytes) -> Completion:
    try:
        choice = msgspec.json.decode(body, type=_Completed).choices[0]
    except (ValueError, IndexError, RecursionError) as error:
        raise _TransientError(f"the reply is no chat completion ({error})") from None
    text = choice.message.content or choice.message.refusal or ""
    # A server with a tool parser takes calls out of the text, where the episode looks for them.
    for call in choice.message.tool_calls or ():
        name, arguments = json.dumps(call.function.name), call.function.arguments
        arguments = arguments if isinstance(arguments, str) else json.dumps(arguments)
        text += f'<tool_call>\n{{"name": {name}, "arguments": {arguments}}}\n</tool_call>'
    return Completion(text, truncated=choice.finish_reason == "length")
