"""A chat model as a few-shot baseline: the support set is its examples."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.hashing import Draws, content_hash
from noisyfs.core.store import Store
from noisyfs.core.textfiles import parse_json
from noisyfs.corpus.utterance import Utterance
from noisyfs.models.answers import NOTHING, Answer, read_answer
from noisyfs.models.chat.client import ChatClient, Reply

_PROMPT_VERSION = 1  # raise it when a request changes
_MOST_SLOTS = 30  # in one answer, so that a model which repeats itself comes to an end
_INSTRUCTIONS = (
    "Label each request to a voice assistant with its intent and its slots. Answer with JSON "
    "alone, as in the earlier answers. Copy each slot's value from the request word for word, "
    "and list the slots in the order in which they were said. The intents, with their slots:"
)


class FewShotChat:
    """Asks for each query's intent and values under a JSON schema. Every reply is cached.

    Args:
        client: The model.
        system: The user's own system messages, whose text goes before our instructions.
    """

    def __init__(self, client: ChatClient, system: Sequence[Mapping[str, str]] = ()) -> None:
        self.client, self._preface = client, [message["content"] for message in system]
        self._cache = Store("paid-chat", durable=True)

    def describe(self) -> dict[str, Any]:
        """Give the settings and fingerprint that a result file records."""
        settings = self.client.settings | {"prompt": _PROMPT_VERSION}
        fingerprint = content_hash(settings, self._preface)[:16]
        return {"settings": settings, "reads_label_names": True, "fingerprint": fingerprint}

    def fit(self, support: Sequence[Utterance]) -> None:
        """Make the opening of the chat. Examples are shuffled, as the last ones sway a model."""
        self._intents = sorted({row.intent for row in support})
        slots_of = {
            intent: sorted({s.label for row in support if row.intent == intent for s in row.spans})
            for intent in self._intents
        }
        listed = [f"- {intent}: {', '.join(own) or 'no slots'}" for intent, own in slots_of.items()]
        system = "\n".join([*self._preface, _INSTRUCTIONS, *listed])
        self._messages = [{"role": "system", "content": system}]
        labels = sorted({label for own in slots_of.values() for label in own})
        rows = sorted(support, key=lambda row: (row.text, row.intent, row.tags))
        for row in Draws("examples").stream(rows):
            slots = [{"slot": slot.label, "value": text} for text, slot in row.pieces if slot]
            answer = {"intent": row.intent} | ({"slots": slots} if labels else {})
            self._messages += [
                {"role": "user", "content": row.text},
                {"role": "assistant", "content": json.dumps(answer, ensure_ascii=False)},
            ]
        schema = {"name": "answer", "strict": True, "schema": _schema(self._intents, labels)}
        self._format = {"type": "json_schema", "json_schema": schema}
        self._opening_hash = content_hash(self.client.settings, self._messages, self._format)

    def _key(self, text: str) -> str:
        return content_hash(self._opening_hash, text)

    def unasked(self, texts: Iterable[str]) -> dict[str, str]:
        """Give the distinct texts that would cost a request after this fit, by their cache keys."""
        keys = {self._key(text): text for text in texts if text.strip()}
        return {key: text for key, text in keys.items() if key not in self._cache}

    def answers(self, texts: Sequence[str]) -> list[Answer | None]:
        """Give the answer to each text; None where the reply does not follow the schema."""

        def keep(request: Mapping[str, Any], reply: Reply) -> None:
            self._cache.put(self._key(request["messages"][-1]["content"]), reply.content.encode())

        chats = (
            [*self._messages, {"role": "user", "content": t}] for t in self.unasked(texts).values()
        )
        requests = [{"messages": chat, "response_format": self._format} for chat in chats]
        self.client.replies(requests, on_reply=keep)
        replies = (self._cache.get(self._key(text)) for text in texts)
        return [NOTHING if reply is None else self._read(reply.decode()) for reply in replies]

    def _read(self, reply: str) -> Answer | None:
        # A server that ignores the schema often lets the model put its JSON in a code block.
        bare = re.sub(r"^```(?:json)?|```$", "", reply.strip())
        try:
            answer = read_answer(parse_json(bare, "the reply"))
        except NoisyfsError:
            return None
        return answer if answer.intent in self._intents else None


def _schema(intents: list[str], labels: list[str]) -> dict[str, Any]:
    fields: dict[str, Any] = {"intent": {"type": "string", "enum": intents}}
    if labels:
        slot = _object({"slot": {"type": "string", "enum": labels}, "value": {"type": "string"}})
        fields["slots"] = {"type": "array", "items": slot, "maxItems": _MOST_SLOTS}
    return _object(fields)


def _object(fields: dict[str, Any]) -> dict[str, Any]:
    """Describe an object as a strict schema must: with every field required, and no others."""
    closed = {"required": list(fields), "additionalProperties": False}
    return {"type": "object", "properties": fields, **closed}
