"""A language model that calls tools, as an NLU."""

import logging
import re
from collections.abc import Iterable, Sequence

from noisyfs.core.errors import NoisyfsError, listing
from noisyfs.corpus.catalogue import Catalogue
from noisyfs.corpus.corpus import NO_INTENT, Corpus
from noisyfs.corpus.tools import NESTING, argument_values, read_tools, tool_name, tools_catalogue
from noisyfs.models.answers import NOTHING, Answer, SlotValue
from noisyfs.models.chat.client import ChatClient, Reply, ToolCall, system_messages
from noisyfs.models.chat.options import ChatOptions
from noisyfs.speech.budget import Budget, Estimate

logger = logging.getLogger(__name__)

# What corpora call the requests that no tool should answer, as `_plain` writes it.
_NO_TOOL = ("none", "notool", "nocall", "nlufallback", "fallback", "outofscope", "oos")


class ToolCaller:
    """Asks a model about each text in a chat of its own, and reads its calls as the answer.

    A tool is an intent, and its arguments are slots. No call is no intent. Several calls, or
    arguments that are not a JSON object, give an intent that says so, which no label matches.

    Args:
        options: The model, its tools and its prompt.
        budget: Asks for consent to requests off loopback.
        timeout_s: How long each attempt may take.
        concurrency: Requests at once.
        corpus: Where given, tools and arguments take its spelling: `orderDrink` for `order_drink`.

    Attributes:
        name: What reports call it.
        catalogue: A slot for each argument, with the values of its enum.
    """

    def __init__(
        self,
        options: ChatOptions,
        budget: Budget,
        timeout_s: float | None = None,
        concurrency: int = 4,
        corpus: Corpus | None = None,
    ) -> None:
        if options.llm is None or options.tools is None:
            raise NoisyfsError("a language model needs both --llm URL and --tools FILE")
        self._client = ChatClient(options.llm, options.llm_model, budget, timeout_s, concurrency)
        self._tools = read_tools(options.tools)
        self._opening, self.name = system_messages(options.system_prompt), self._client.name
        rows = list(corpus or ())
        intents = {row.intent for row in rows} - {NO_INTENT}
        slots = {tag[2:] for row in rows for tag in row.tags if tag != "O"}
        self._intents = {name: _spelling(name, intents) for name in map(tool_name, self._tools)}
        without_tool = sorted(intents - set(self._intents.values()))
        self._no_call = next((i for i in without_tool if _plain(i) in _NO_TOOL), NOTHING.intent)
        self._check_intents(options, intents, [i for i in without_tool if i != self._no_call])
        listed = tools_catalogue(self._tools)
        self._slots = _slot_spellings(listed.slots, slots)
        self.catalogue = Catalogue()
        for argument, slot in self._slots.items():
            self.catalogue.describe(slot, listed.is_closed(argument))
            for value, wordings in listed.values(argument).items():
                self.catalogue.add(slot, value, wordings)

    def _check_intents(self, options: ChatOptions, intents: set[str], missing: list[str]) -> None:
        if missing and intents.isdisjoint(self._intents.values()):
            raise NoisyfsError(
                f"{options.tools}: no tool is named after an intent of the corpus. The tools are "
                f"{listing(self._intents)}, and the intents are {listing(missing)}."
            )
        if missing:
            logger.warning(f"{options.tools} has no tool for {listing(missing)}, so those fail.")

    def estimate(self, texts: int) -> Estimate:
        """What to approve ahead of a job that asks about at most so many texts."""
        return self._client.estimate(texts)

    def answers(self, texts: Sequence[str]) -> list[Answer]:
        """Ask about each text, a few at a time. The first request that fails stops the rest."""
        chats = ([*self._opening, {"role": "user", "content": text}] for text in texts)
        replies = self._client.replies([{"messages": each, "tools": self._tools} for each in chats])
        return list(map(self._answer, replies))

    def _answer(self, reply: Reply) -> Answer:
        values = (pair for call in reply.calls for pair in argument_values(call.arguments))
        return Answer(
            " + ".join(map(self._intent, reply.calls)) or self._no_call,
            tuple(SlotValue(self._slots.get(name, name), value) for name, value in values),
        )

    def _intent(self, call: ToolCall) -> str:
        if call.name not in self._intents:
            return f"{call.name} (no such tool)"
        return self._intents[call.name] + " (malformed arguments)" * (call.arguments is None)


def _plain(name: str) -> str:
    """A name without its case and separators, since a tool's may hold no `/`, `.` or space."""
    return re.sub(r"[\W_]", "", name.casefold())


def _spelling(name: str, names: Iterable[str]) -> str:
    alike = [other for other in names if _plain(other) == _plain(name)]
    return alike[0] if len(alike) == 1 else name


def _slot_spellings(arguments: Sequence[str], slots: set[str]) -> dict[str, str]:
    """The corpus's slot for each argument. `items.size` may also be its `size`."""

    def slot_for(argument: str) -> str:
        names = (_spelling(name, slots) for name in (argument, argument.rpartition(NESTING)[2]))
        return next((name for name in names if name in slots), argument)

    return {argument: slot_for(argument) for argument in arguments}
