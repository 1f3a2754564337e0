"""Reads and writes slots marked in the text: Rasa's `[value](slot)`, SLURP's `[slot : value]`."""

import json
import re
from collections.abc import Sequence
from typing import Any

from noisyfs.core.errors import NoisyfsError
from noisyfs.corpus.utterance import MAX_CHARACTERS, ROLE_SEPARATOR, Piece, Slot

_VALUE = r"\[(?P<text>(?:\\[\[\]\\]|[^\[\]])++)\]"
_OBJECT = r'\{(?:"(?:\\.|[^"\\])*+"|[^{}"])*+\}'
_RASA = re.compile(
    rf"\\[\[\]\\]|{_VALUE}(?:\((?P<entity>[^:()]+)(?::(?P<value>[^)]+))?\)"
    rf"|(?P<json>{_OBJECT}|\[\s*{_OBJECT}(?:\s*,\s*{_OBJECT})*\s*\]))"
)
_UNFINISHED = re.compile(r"(?<!\\)\][({]")
_SLURP = re.compile(r"\[\s*([^\[\]:\s]+)\s*:\s*([^\[\]]*+)\]")


class OverlappingSlotsError(NoisyfsError):
    """One stretch of text has several labels, which BIO tags cannot hold."""


def slot_from_entity(entity: Any) -> Slot:
    """Read `{"entity": ..., "role": ..., "value": ..., "group": ...}`."""
    name = isinstance(entity, dict) and (entity.get("entity") or entity.get("label"))
    if not name:
        raise NoisyfsError(f"a slot needs an entity name: {entity!r:.80}")
    label = f"{name}{ROLE_SEPARATOR}{entity['role']}" if entity.get("role") else str(name)
    value, group = (None if entity.get(k) is None else str(entity[k]) for k in ("value", "group"))
    return Slot(label, value, group)


def entity_from_slot(slot: Slot) -> dict[str, str]:
    """A slot as Rasa's entity object, with its role split from its label."""
    entity, _, role = slot.label.partition(ROLE_SEPARATOR)
    if not entity or not role:
        entity, role = slot.label, ""
    fields = {"entity": entity, "role": role or None, "group": slot.group, "value": slot.value}
    return {name: value for name, value in fields.items() if value is not None}


def _unescape(text: str) -> str:
    return re.sub(r"\\([\[\]\\])", r"\1", text) if "\\" in text else text


def _rasa_slot(match: re.Match[str]) -> Slot:
    if match["entity"]:
        return Slot(match["entity"].strip(), match["value"])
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
    """Cut text in Rasa's markup into plain pieces and slots."""
    _check_length(marked)
    pieces, position = [], 0

    def add_plain(end: int) -> None:
        if _UNFINISHED.search(marked, position, end):
            raise NoisyfsError(f"a slot is not closed, or lies inside another: {marked!r:.120}")
        pieces.append(Piece(_unescape(marked[position:end])))

    for match in _RASA.finditer(marked):
        if match["text"]:
            add_plain(match.start())
            pieces.append(Piece(_unescape(match["text"]), _rasa_slot(match)))
            position = match.end()
    add_plain(len(marked))
    return [piece for piece in pieces if piece.text]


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
    """Write pieces in Rasa's markup. Brackets are escaped only where they would read as markup."""

    def render(escape: bool) -> str:
        marked = ""
        for text, slot in pieces:
            text = re.sub(r"[\[\]\\]", r"\\\g<0>", text) if escape else text
            if slot is None:
                marked += text
            elif slot == Slot(slot.label) and re.fullmatch(r"[\w.\-]+", slot.label):
                marked += f"[{text}]({slot.label})"
            else:
                marked += f"[{text}]{json.dumps(entity_from_slot(slot), ensure_ascii=False)}"
        return marked

    try:
        return render(escape=parse_rasa(render(escape=False)) != list(pieces))
    except NoisyfsError:
        return render(escape=True)
