"""Reads and writes slots marked in the text: Rasa's `[value](slot)`, SLURP's `[slot : value]`."""

import json
import re
from collections.abc import Sequence
from typing import Any

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.textfiles import quoted
from noisyfs.corpus.catalogue import Value
from noisyfs.corpus.utterance import MAX_CHARACTERS, ROLE_SEPARATOR, Piece, Slot

_VALUE = r"\[(?P<text>(?:\\[\[\]\\]|[^\[\]])++)\]"
_BRACES = r'\{(?:"(?:\\.|[^"\\])*+"|[^{}"]%s)*+\}'
_OBJECT = _BRACES % f"|{_BRACES % ('|' + _BRACES % '')}"  # JSON, up to three levels deep
_RASA = re.compile(
    rf"\\[\[\]\\]|{_VALUE}(?:\((?P<entity>[^:()]+)(?::(?P<value>[^)]+))?\)"
    rf"|(?P<json>{_OBJECT}|\[\s*{_OBJECT}(?:\s*,\s*{_OBJECT})*\s*\]))"
)
_UNFINISHED = re.compile(r"(?<!\\)\][({]")
# What real Rasa takes for a slot. It has no escapes, and ends an object at the first brace.
_AS_RASA_READS = re.compile(r"\[([^\]]++)\](?:\([^:)]++(?::[^)]++)?\)|\{[^}]++\}|\[.*?\])")
_LINK = re.compile(
    r"[a-z][\w+.\-]*://|mailto:|www\.|[./#]|[\w.\-]+\.[a-z]{2,}/"
    r"|[\w./\-]+\.(?:com|org|net|io|gov|edu|html?|md|pdf|png|jpe?g|gif)(?:[)?#]|$)",
    re.IGNORECASE,
)
_QUOTES = "\"'“”‘’"
_NAME = r"[^\W\d][\w.@\-]*"
_WORDS = r"(?<![\\\w\]])\[[^\[\]\\]++\]"
_NEARLY_A_SLOT = re.compile(
    rf'{_WORDS}(?:\s+\({_NAME}(?::[^)]+)?\)|\s+\{{\s*"[^}}]*\}}|\[{_NAME}\]|\uff08{_NAME}\uff09)'
    rf"|(?<!\w)\([^()]++\)\[{_NAME}\]"
)
_SPACED_SLURP = re.compile(r"(?<!\\)\[\w+ : [^\[\]]++\](?![({])")
_SLURP = re.compile(r"\[\s*([^\[\]:\s]+)\s*:\s*([^\[\]]*+)\]")


class OverlappingSlotsError(NoisyfsError):
    """One stretch of text has several labels, which BIO tags cannot hold."""


class StructuredValue(str):
    """A value that is a JSON object or list, held as its JSON text so that it can be a key."""


def slot_from_entity(entity: Any) -> Slot:
    """Read `{"entity": ..., "role": ..., "value": ..., "group": ...}`."""
    name = isinstance(entity, dict) and (entity.get("entity") or entity.get("label"))
    if not name or isinstance(name, (dict, list)):
        raise NoisyfsError(f"a slot needs an entity name: {quoted(entity)}")
    label = ROLE_SEPARATOR.join(str(part).strip() for part in (name, entity.get("role")) if part)
    value, group = entity.get("value"), entity.get("group")
    if not isinstance(value, Value | None):
        value = StructuredValue(json.dumps(value, ensure_ascii=False, default=str))
    return Slot(label, value, None if group is None else str(group))


def entity_from_slot(slot: Slot) -> dict[str, Any]:
    """A slot as Rasa's entity object, with its role split from its label."""
    entity, _, role = slot.label.partition(ROLE_SEPARATOR)
    if not entity or not role:
        entity, role = slot.label, ""
    value = json.loads(slot.value) if isinstance(slot.value, StructuredValue) else slot.value
    fields = {"entity": entity, "role": role or None, "group": slot.group, "value": value}
    return {name: value for name, value in fields.items() if value is not None}


def _unescape(text: str) -> str:
    return re.sub(r"\\([\[\]\\])", r"\1", text) if "\\" in text else text


def _rasa_slot(match: re.Match[str]) -> Slot:
    if match["entity"]:
        label, value = match["entity"].strip(), match["value"]
        if label[:1] in _QUOTES:
            label, value = label.strip(_QUOTES), value and value.strip().strip(_QUOTES)
        return Slot(label, value)
    try:
        entities = json.loads(match["json"])
    except (ValueError, RecursionError):
        raise NoisyfsError(f"the slot {match[0]:.80} is not valid JSON") from None
    if isinstance(entities, list) and len(entities) > 1:
        raise OverlappingSlotsError("several slots on the same words")
    return slot_from_entity(entities[0] if isinstance(entities, list) else entities)


def _check_length(marked: str) -> None:
    if len(marked) > 4 * MAX_CHARACTERS:
        raise NoisyfsError(f"the utterance is over the limit of {MAX_CHARACTERS:,} characters")


def parse_rasa(marked: str) -> list[Piece]:
    """Cut text in Rasa's markup into plain pieces and slots. A Markdown link is plain text."""
    _check_length(marked)
    if "[" not in marked and "]" not in marked and "\\" not in marked:
        return [Piece(marked)] if marked else []
    if _SPACED_SLURP.search(marked) and not _UNFINISHED.search(marked):
        return [piece for piece in parse_slurp(marked) if piece.text]
    pieces, plain, position = [], "", 0
    for match in _RASA.finditer(marked):
        if not match["text"]:
            continue
        plain += _plain(marked, position, match.start())
        if match["entity"] and _LINK.match(marked, match.start("entity")):
            plain += match[0]
        else:
            pieces += [Piece(plain), Piece(_unescape(match["text"]), _rasa_slot(match))]
            plain = ""
        position = match.end()
    pieces.append(Piece(plain + _plain(marked, position, len(marked))))
    return [piece for piece in pieces if piece.text]


def _plain(marked: str, start: int, end: int) -> str:
    """Unescape a stretch outside all slots, and refuse it if it holds a mistyped slot."""
    if _UNFINISHED.search(marked, start, end):
        raise NoisyfsError(f"a slot is not closed, or lies inside another: {marked!r:.120}")
    if slip := _NEARLY_A_SLOT.search(marked, start, end):
        raise NoisyfsError(
            f"{slip[0]:.80} is nearly a slot. Write [words](slot), with no space between; "
            "or, for plain text, put a backslash before each square bracket."
        )
    return _unescape(marked[start:end])


def parse_slurp(marked: str) -> list[Piece]:
    """Cut text in SLURP's markup into plain pieces and slots."""
    _check_length(marked)
    parts = _SLURP.split(marked)
    if any("[" in outside for outside in parts[::3]):
        raise NoisyfsError(f"expected slots like [time : five am] in {marked!r:.120}")
    pieces = [Piece(parts[0])]
    for label, value, after in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        pieces += [Piece(value, Slot(label)), Piece(after)]
    return pieces


def to_rasa(pieces: Sequence[Piece]) -> str:
    """Write pieces in Rasa's markup. Brackets are escaped only where they would read as markup.

    Rasa itself has no escapes, so ask `rasa_problem` before writing a file for it.
    """
    marked = "".join(map(_marked, pieces))
    if _reads_back(marked, pieces):
        return marked
    escaped = (Piece(re.sub(r"[\[\]\\]", r"\\\g<0>", text), slot) for text, slot in pieces)
    return "".join(map(_marked, escaped))


def rasa_problem(pieces: Sequence[Piece]) -> str | None:
    """Why Rasa would reject or misread these pieces as an example; None if it reads them well."""
    for value in (slot.value for _, slot in pieces if slot):
        if isinstance(value, (bool, StructuredValue)):
            return "Rasa takes only text and numbers as values"
    parts = list(map(_marked, pieces))
    marked = "".join(parts)
    meant = [(part, text) for part, (text, slot) in zip(parts, pieces, strict=True) if slot]
    found = [(match[0], match[1]) for match in _AS_RASA_READS.finditer(marked)]
    if found != meant or not _reads_back(marked, pieces):
        return "Rasa's markup cannot hold its brackets"
    return None


def _reads_back(marked: str, pieces: Sequence[Piece]) -> bool:
    try:
        return parse_rasa(marked) == list(pieces)
    except NoisyfsError:
        return False


def _marked(piece: Piece) -> str:
    text, slot = piece
    if slot is None:
        return text
    if (
        slot == Slot(slot.label)
        and re.fullmatch(r"[\w.\-]+", slot.label)
        and not _LINK.match(slot.label)
    ):
        return f"[{text}]({slot.label})"
    written = json.dumps(entity_from_slot(slot), ensure_ascii=False)
    if not isinstance(slot.value, StructuredValue):
        written = written[:-1].replace("}", r"\u007d") + "}"
    return f"[{text}]{written}"
