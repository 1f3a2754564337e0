"""Reads logs of chats with tool calls: a tool is an intent, and its arguments are slots."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, groupby, takewhile
from typing import Any, NamedTuple

from noisyfs.core.errors import NoisyfsError, located
from noisyfs.core.hashing import content_hash
from noisyfs.core.records import Records
from noisyfs.core.textfiles import mend_surrogates, parse_json, quoted
from noisyfs.corpus.catalogue import Value, loose_name
from noisyfs.corpus.corpus import (
    NO_INTENT,
    PROVISIONAL,
    ReadOptions,
    Rows,
    SetAside,
    Skipped,
)
from noisyfs.corpus.formats.placing import place_values
from noisyfs.corpus.tools import Tool, argument_values, tools_catalogue
from noisyfs.corpus.utterance import MAX_CHARACTERS, Piece, Utterance
from noisyfs.language import Language, language_named
from noisyfs.language.detection import other_language

_MESSAGES = ("messages", "items", "input")  # chat completions, LiveKit, the Responses API
_USERS = ("user", "human")
_OTHER_ROLES = ("assistant", "ai", "model", "system", "developer", "tool", "function", "")
_MOST_OTHER_WORDS = 2  # beside its values, in a reply that means nothing without the question
_NEVER_SAID = Skipped("arguments that no request says in words, such as ids and converted dates")


class _Turn(NamedTuple):
    """A user's message, and the first tool calls that answered it."""

    where: str
    text: str
    calls: list[tuple[str, Any]]  # each tool's name and its arguments, as logged
    is_reply: bool  # to a question of the assistant's


def is_chat(record: Any) -> bool:
    """Whether a JSON value is a chat, a logged request, or one message."""
    return isinstance(record, Mapping) and (_is_message(record) or bool(_messages(record)))


def _is_message(record: Mapping[str, Any]) -> bool:
    is_item = record.get("type") in ("function_call", "function_call_output")
    return is_item or ("role" in record and bool(record.keys() & {"content", "tool_calls"}))


def _request(record: Mapping[str, Any]) -> Mapping[str, Any]:
    inner = (record.get(name) for name in ("request", "body"))
    return next((each for each in inner if isinstance(each, Mapping)), record)


def _messages(record: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """A chat's messages, and after them any response that was logged beside its request."""
    lists = (_request(record).get(name) for name in _MESSAGES)
    found = list(next((each for each in lists if isinstance(each, list)), ()))
    match record.get("response", record):
        case {"choices": [{"message": message}, *_]}:
            found.append(message)
        case {"output": list(items)}:
            found += items
        case {"role": "assistant"} as message:
            found.append(message)
    return [each for each in found if isinstance(each, Mapping) and _is_message(each)]


def chat_rows(records: Records, options: ReadOptions) -> Rows:
    """Yield a row for each request that was answered by one call, with its values marked."""
    tools: dict[str, Tool] = {}
    entries = list(_distinct_turns(records, tools))
    turns = [turn for _, turn in entries if isinstance(turn, _Turn)]
    if not options.needs_labels and not any(turn.calls for turn in turns):
        yield from ((turn.where, _unlabelled(turn)) for turn in turns)
        return
    language = _language([turn.text for turn in turns], options.language)
    marked = [
        (where, _marked(turn, language) if isinstance(turn, _Turn) else turn)
        for where, turn in entries
    ]
    rows = [row for _, row in marked if not isinstance(row, SetAside)]
    said = {label for row, _ in rows for label, _ in row.values}
    for where, found in marked:
        if isinstance(found, SetAside):
            yield where, found
        elif lost := sorted(said.intersection(found[1])):
            yield where, SetAside(f"its text does not say the value of `{lost[0]}`")
        else:
            yield where, found[0]
    never_said = Counter(slot for _, missing in rows for slot in missing if slot not in said)
    yield from ((f"`{slot}` in {count:,}", _NEVER_SAID) for slot, count in never_said.items())
    if tools:
        yield "the tools", tools_catalogue(list(tools.values()))


def _language(texts: Sequence[str], given: str | None) -> Language:
    """The log's language, which is needed early: values are found by how they are said."""
    if given or not texts:
        return language_named(given) if given else PROVISIONAL
    return other_language(texts, PROVISIONAL) or PROVISIONAL


def _distinct_turns(
    records: Records, tools: dict[str, Tool]
) -> Iterator[tuple[str, _Turn | SetAside]]:
    """Each turn once, though a log of requests repeats a chat's history in every one."""
    seen: set[str] = set()
    for where, messages in _chats(records, tools):
        if not (turns := list(_turns(messages))):
            yield where, SetAside("no message from the user")
        for place, message in messages:
            if _role(message) not in (*_USERS, *_OTHER_ROLES):
                yield place, SetAside(f"the unknown role {quoted(message['role'])}")
        history = ""
        for turn, is_past in turns:
            history = content_hash(history, turn.text, [name for name, _ in turn.calls])
            if not (is_past and history in seen):
                yield turn.where, turn
            seen.add(history)


def _chats(records: Records, tools: dict[str, Tool]) -> Iterator[tuple[str, list[tuple[str, Any]]]]:
    """Each chat's place and placed messages. Its tools are added to `tools`."""
    for are_messages, group in groupby(records, lambda pair: _is_message(pair[1])):
        if are_messages:
            messages = list(group)
            yield messages[0][0], messages
            continue
        for where, record in group:
            listed = _request(record).get("tools")
            for tool in listed if isinstance(listed, list) else ():
                match tool:
                    case {"function": {"name": str(name), "parameters": dict()}}:
                        tools[name] = tool
            numbered = enumerate(_messages(record), 1)
            yield where, [(f"{where}, message {number}", each) for number, each in numbered]


def _turns(messages: Iterable[tuple[str, Any]]) -> Iterator[tuple[_Turn, bool]]:
    """Each turn, and whether the chat went on after its calls."""
    turn, answers, was_asked = None, list[Any](), False
    for where, message in chain(messages, [("", None)]):
        text = _text(message) if message and _role(message) in _USERS else ""
        if message is not None and not text:
            answers.append(message)
            continue
        if turn:
            rest = answers[next((n for n, a in enumerate(answers) if _calls(a)), len(answers)) :]
            batch = list(takewhile(_calls, rest))
            calls = [call for answer in batch for call in _calls(answer)]
            yield turn._replace(calls=calls), message is not None or len(rest) > len(batch)
            was_asked = not calls and any(_text(a).endswith(("?", "\uff1f")) for a in answers)
        turn, answers = _Turn(where, text, [], was_asked), []


def _role(message: Mapping[str, Any]) -> str:
    return loose_name(str(message.get("role") or "").strip())


def _text(message: Mapping[str, Any]) -> str:
    content = message.get("content")
    parts = content if isinstance(content, list) else [content]
    texts = (p.get("text") or p.get("transcript") if isinstance(p, Mapping) else p for p in parts)
    return mend_surrogates(" ".join(text for text in texts if isinstance(text, str)).strip())


def _calls(message: Mapping[str, Any]) -> list[tuple[str, Any]]:
    """The calls in a message, as OpenAI's two protocols and Anthropic's write them."""
    lists = (message.get(name) for name in ("tool_calls", "content"))
    parts = [part for found in lists if isinstance(found, list) for part in found]
    calls = []
    for part in (message, *parts):
        match part:
            case {"function": dict(call)} | {"function_call": dict(call)}:
                calls.append((call.get("name"), call.get("arguments")))
            case {"type": "function_call" | "tool_use" | "tool_call"}:
                written = (part[key] for key in ("arguments", "input", "args") if key in part)
                calls.append((part.get("name"), next(written, None)))
    return [(name if isinstance(name, str) else "", arguments) for name, arguments in calls]


def _unlabelled(turn: _Turn) -> Utterance:
    with located(turn.where):
        return Utterance.from_pieces([Piece(turn.text)], NO_INTENT, language=PROVISIONAL)


def _marked(turn: _Turn, language: Language) -> tuple[Utterance, list[str]] | SetAside:
    """A turn's row, and the arguments whose values are not in its text."""
    if len(turn.calls) != 1:
        return SetAside("several tool calls" if turn.calls else "no tool call")
    if len(turn.text) > MAX_CHARACTERS:
        return SetAside(f"over {MAX_CHARACTERS:,} characters")
    ((tool, arguments),) = turn.calls
    if not tool.strip() or (values := _values(arguments)) is None:
        return SetAside("a malformed tool call")
    pieces, missing = place_values(turn.text, values, language)
    with located(turn.where):
        row = Utterance.from_pieces(pieces, mend_surrogates(tool.strip()), language=language)
    if turn.is_reply and row.tags.count("O") <= _MOST_OTHER_WORDS:
        return SetAside("a short reply to the assistant's question")
    return row, missing


def _values(arguments: Any) -> list[tuple[str, Value]] | None:
    """The slots that a call fills; None unless its arguments are an object, or one in JSON."""
    with suppress(NoisyfsError):
        given = parse_json(arguments, "") if isinstance(arguments, str) and arguments else arguments
        if isinstance(given := given or {}, dict):
            return [(slot, value) for slot, value in argument_values(given) if slot.strip()]
    return None
