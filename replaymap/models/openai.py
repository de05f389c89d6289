"""A chat model behind any OpenAI-compatible endpoint."""

import logging
import os
import re
from collections.abc import Sequence
from typing import Any, Final

import httpx
import msgspec
from msgspec.structs import replace

from replaymap.backends.http_client import (
    BadExchangeError,
    HttpClient,
    TransientError,
    retry_after_s,
    retrying,
)
from replaymap.core.messages import Reply, Request
from replaymap.errors import InputError, ProviderError
from replaymap.models.chat import Completion, Prompt, room_to_reason
from replaymap.models.openai_wire import (
    REASONING_FIELDS,
    FailedCallError,
    read_completion,
    write_conversation,
)
from replaymap.providers.secrets import redact

log = logging.getLogger(__name__)

OPENAI_URL: Final = "https://api.openai.com/v1"

_LONGEST_WAIT_S: Final = 60.0
# Unless a request sets these, vLLM and SGLang take them from the model's generation_config.json.
_NEUTRAL: Final = {"top_k": -1, "min_p": 0.0, "repetition_penalty": 1.0}
# OpenAI's reasoning models reject the first three, and none of its models has a top_k.
_OPTIONAL: Final = ("temperature", "top_p", "max_tokens", "seed", "top_k", "stream_options")
_STREAMING: Final = {"stream": True, "stream_options": {"include_usage": True}}

# No status or code is standard for any of these, so they are known by each service's wording.
_CONTEXT_IS_FULL: Final = re.compile(
    r"context.(length|window|size)|max(imum)?.(model|prompt).len|range of input length"
    r"|input token count|prompt is too long",
    re.I,
)
_FILTERED: Final = re.compile(
    r"data.?inspection.?failed|content.?(filter|policy)|content exists risk|(was|as) flagged", re.I
)
_UNSUPPORTED: Final = re.compile("unsupported|unrecognized|unknown|not (support|permitted)", re.I)
_MUST_STREAM: Final = re.compile("non-stream|only supports? stream", re.I)


class OpenAIChat:
    """`url` ends in `/v1`, and defaults to $OPENAI_BASE_URL.

    $OPENAI_API_KEY goes only to that URL or to OpenAI. Any other gets $MODEL_API_KEY.
    `timeout_s` is the deadline of one attempt, and no retry starts after twice that time.
    """

    batch_size, workers = 1, 16

    def __init__(
        self,
        model: str,
        url: str = "",
        *,
        attempts: int = 7,
        first_wait_s: float = 0.5,
        timeout_s: float = 600.0,
    ) -> None:
        usual = os.environ.get("OPENAI_BASE_URL", "").rstrip("/")
        url = url.rstrip("/").removesuffix("/chat/completions") or usual
        self.name, self._model = f"openai:{model}", model
        self._url = _checked(url)
        self._key_name = "OPENAI_API_KEY" if url == (usual or OPENAI_URL) else "MODEL_API_KEY"
        self._key = os.environ.get(self._key_name, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"{self._key_name} holds characters that no key has")
        # What the endpoint's replies have shown about it.
        self._rejected: set[str] = set()
        self._must_stream = self._separates_reasoning = False
        self._timeout_s = timeout_s
        key = {"authorization": f"Bearer {self._key}"} if self._key else {}
        self._client = HttpClient({"content-type": "application/json"} | key)
        self._retrying = retrying(
            attempts, first_wait_s, _LONGEST_WAIT_S, jitter_s=first_wait_s, within_s=2 * timeout_s
        )

    def complete(self, prompts: Sequence[Prompt]) -> list[Completion]:
        """Raises ProviderError if a call fails, so that no failure is taken for an answer."""
        try:
            return [self._complete(prompt) for prompt in prompts]
        except (TransientError, BadExchangeError) as error:
            raise self._failure(str(error)) from None

    def _complete(self, prompt: Prompt) -> Completion:
        completion = self._retrying(self._ask)(prompt, {*self._rejected})
        if sampling := room_to_reason(prompt.sampling, completion):
            return self._complete(replace(prompt, sampling=sampling))
        return completion

    def _ask(self, prompt: Prompt, omitted: set[str]) -> Completion:
        """One attempt. Fields that the endpoint rejects are added to `omitted`, and left out."""
        fields = self._fields(prompt, omitted)
        request = Request(f"{self._url}/chat/completions", "POST", {}, msgspec.json.encode(fields))
        reply = self._client.fetch(request, self._timeout_s)
        if reply.status < 300:
            self._remember(omitted, prompt)
            return self._read(reply, streamed="stream" in fields)
        status, text = reply.status, reply.body.decode(errors="replace")
        if status in (400, 403, 422, 451) and _FILTERED.search(text):
            return Completion("", refused=True)
        if status in (408, 409, 429) or status >= 500:
            raise TransientError(f"HTTP {status} {text}", retry_after_s(reply))
        if status in (401, 403):
            raise self._failure(f"HTTP {status}; check the key in {self._key_name}")

        if _CONTEXT_IS_FULL.search(text):
            if not prompt.sampling.max_tokens:
                return Completion("", truncated=True)
            # Servers count the room that is asked for, and the reply may need far less.
            prompt = replace(prompt, sampling=replace(prompt.sampling, max_tokens=0))
        elif _MUST_STREAM.search(text) and "stream" not in fields:
            self._must_stream = True
        elif status in (400, 422) and (rejected := _rejected_fields(text, fields)):
            omitted |= rejected
        else:
            raise self._failure(f"HTTP {status} {text}")
        return self._ask(prompt, omitted)

    def _fields(self, prompt: Prompt, omitted: set[str]) -> dict[str, Any]:
        sampling = msgspec.structs.asdict(prompt.sampling)
        limit = sampling.pop("max_tokens") or None
        sampling["max_completion_tokens" if "max_tokens" in omitted else "max_tokens"] = limit
        sampling["top_k"] = sampling["top_k"] or None
        fields = _NEUTRAL | {name: value for name, value in sampling.items() if value is not None}
        apart = [name for name in REASONING_FIELDS if name not in omitted]
        fields |= {
            "model": self._model,
            **write_conversation(prompt.messages, apart if self._separates_reasoning else None),
            "seed": prompt.seed,
            **(_STREAMING if self._must_stream else {}),
        }
        return {name: value for name, value in fields.items() if name not in omitted}

    def _read(self, reply: Reply, *, streamed: bool) -> Completion:
        try:
            completion, separate = read_completion(reply.body, streamed=streamed)
        except FailedCallError as error:
            if _FILTERED.search(str(error)):
                return Completion("", refused=True)
            raise TransientError(str(error)) from None
        self._separates_reasoning = separate or self._separates_reasoning
        return completion

    def _remember(self, omitted: set[str], prompt: Prompt) -> None:
        """Leaves out of later requests the fields without which this one succeeded."""
        new = omitted - self._rejected
        self._rejected |= new
        harmless = {"max_tokens"} if prompt.sampling.top_k else {"max_tokens", "top_k"}
        for name in sorted(new.intersection(_OPTIONAL) - harmless):
            log.warning("%s takes no %s, so it is left out", self.name, name)

    def _failure(self, cause: str) -> ProviderError:
        cause = redact(cause.encode(errors="replace"), [self._key]).decode()
        return ProviderError(f"{self.name} at {self._url} could not be asked: {cause[:300]}")


def _rejected_fields(error: str, fields: dict[str, Any]) -> set[str]:
    """The fields that an error names. If it names none, our extensions are the likely cause."""
    extensions = {name for name, value in _NEUTRAL.items() if fields.get(name) == value}
    extensions |= {name for name in REASONING_FIELDS for m in fields["messages"] if name in m}
    optional = fields.keys() & _OPTIONAL if _UNSUPPORTED.search(error) else set()
    return {
        name for name in extensions | optional if re.search(rf"\b{name}\b", error)
    } or extensions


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
