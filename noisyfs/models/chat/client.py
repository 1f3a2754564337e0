"""Asks a language model, and reads its reply: some text, and any calls of tools."""

import json
import logging
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from noisyfs.core.errors import NoisyfsError, located
from noisyfs.core.http.client import RefusedError
from noisyfs.core.http.openai import openai_client, unpriced_requests
from noisyfs.core.textfiles import mend_surrogates, parse_json, read_text
from noisyfs.speech.budget import Budget, Estimate

logger = logging.getLogger(__name__)

KEY_VARIABLE = "NOISYFS_LLM_KEY"
USUAL_TIMEOUT_S = 120


class ToolCall(NamedTuple):
    name: str
    arguments: dict[str, Any] | None  # None where the model wrote something else than an object


class Reply(NamedTuple):
    content: str
    calls: tuple[ToolCall, ...]


class ChatClient:
    """A model behind `/chat/completions`. Off loopback, nothing is sent without consent.

    Args:
        url: The service's address, which usually ends in `/v1`.
        model: Its name for the model.
        budget: Asks for that consent.
        timeout_s: How long each attempt may take.
        concurrency: Requests at once.
    """

    def __init__(
        self,
        url: str,
        model: str | None,
        budget: Budget,
        timeout_s: float | None = None,
        concurrency: int = 4,
    ) -> None:
        advice = {408: "See --timeout and --concurrency.", 429: "Lower --concurrency."}
        if not model:
            advice |= dict.fromkeys((400, 422), "Name its model with --llm-model.")
        timeout_s = timeout_s or USUAL_TIMEOUT_S
        route = "chat/completions"
        self._client = openai_client(url, route, "--llm", KEY_VARIABLE, timeout_s, advice)
        self._budget, self._concurrency = budget, concurrency
        self._model = {"model": model} if model else {}
        self._sampling = {"temperature": 0}

    @property
    def settings(self) -> dict[str, Any]:
        """Which model this is, with no credentials."""
        return {"address": self._client.address.name, **self._model}

    @property
    def name(self) -> str:
        return " at ".join([*self._model.values(), self._client.address.origin])

    def estimate(self, requests: int) -> Estimate:
        """What to approve ahead of a job, so that its user is asked once for all of it."""
        return Estimate(unpriced=unpriced_requests(self._client, requests))

    def replies(
        self,
        requests: Sequence[Mapping[str, Any]],
        on_reply: Callable[[Mapping[str, Any], Reply], None] | None = None,
    ) -> list[Reply]:
        """Send each request: its `messages`, and any other fields, such as `tools`.

        `on_reply` is given each request with its reply as that arrives, from any thread.

        Raises:
            NoisyfsError: Consent was not given, or a request failed, which stops the rest.
        """
        self._budget.approve(estimate := self.estimate(len(requests)))
        self._budget.spend(0, estimate.unpriced)

        def ask(request: Mapping[str, Any]) -> Reply:
            reply = self._reply(request)
            if on_reply:
                on_reply(request, reply)
            return reply

        return self._client.map(ask, requests, self._concurrency, "Asking the model")

    def _reply(self, request: Mapping[str, Any]) -> Reply:
        text, sampling = request["messages"][-1]["content"], self._sampling
        with located(f"{self.name} failed on {text!r}"):
            try:
                return self._client.post_json({**self._model, **sampling, **request}, _read_reply)
            except RefusedError as error:
                if not (sampling and "temperature" in str(error)):
                    raise
            # OpenAI's reasoning models take only their own temperature.
            reply = self._client.post_json({**self._model, **request}, _read_reply)
            if self._sampling:
                self._sampling = {}
                logger.warning(f"{self.name} refuses a temperature of 0, so its answers may vary.")
            return reply


def system_messages(path: str | Path | None) -> list[dict[str, str]]:
    """The messages that open a chat, from the file of `--system-prompt`."""
    if path is None:
        return []
    if not Path(path).is_file():
        raise NoisyfsError(f"{path}: no such file. --system-prompt names a text file.")
    if not (prompt := read_text(Path(path)).strip()):
        raise NoisyfsError(f"{path}: the system prompt is empty")
    return [{"role": "system", "content": prompt}]


def _read_reply(answer: Any) -> Reply:
    """What the model wrote is its answer, however bad. What is no chat reply is an error."""
    match answer:
        case {"choices": [{"finish_reason": "error"}, *_]}:
            raise NoisyfsError("the model failed while it answered")
        case {"choices": [{"message": dict(message)}, *_]} if message:
            content, calls = message.get("content"), message.get("tool_calls") or []
            if isinstance(calls, list):
                text = mend_surrogates(content) if isinstance(content, str) else ""
                return Reply(text, tuple(map(_read_call, calls)))
    raise NoisyfsError("the answer is not a chat completion")


def _read_call(call: Any) -> ToolCall:
    match call:
        case {"function": {"name": str(name), **others}}:
            arguments = others.get("arguments") or {}  # some servers send "" for none
        case _:
            raise NoisyfsError("a tool call in the answer has no function's name")
    try:  # some servers send the object itself
        written = arguments if isinstance(arguments, str) else json.dumps(arguments)
        arguments = parse_json(written, name)
    except NoisyfsError:
        arguments = None
    return ToolCall(mend_surrogates(name), arguments if isinstance(arguments, dict) else None)
