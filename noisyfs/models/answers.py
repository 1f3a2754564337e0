"""What an NLU understood, read from any of the shapes in which NLUs give it."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.textfiles import mend_surrogates
from noisyfs.corpus.catalogue import entity_of
from noisyfs.corpus.utterance import ROLE_SEPARATOR


class SlotValue(NamedTuple):
    """A slot with the value that the assistant would act on."""

    slot: str
    value: str | int | float  # canonical where the NLU resolves it, else as written
    start: int | None = None  # in the text's characters, if the NLU says
    end: int | None = None
    unit: str = ""  # of a converted amount, where the NLU gives it apart
    candidates: tuple[str | int | float, ...] = ()  # what it would ask about, being unsure

    def place_in(self, text: str) -> tuple[int, int] | None:
        """Where the NLU says that it lies, or else where its words are."""
        if self.start is not None and self.end is not None:
            return (self.start, self.end) if 0 <= self.start < self.end <= len(text) else None
        match = re.search(rf"(?<!\w){re.escape(str(self.value))}(?!\w)", text, re.IGNORECASE)
        return match.span() if match and match[0] else None


@dataclass(frozen=True)
class Answer:
    """An intent with its slots: an NLU's answer, or the label that it is scored against."""

    intent: str
    values: tuple[SlotValue, ...] = ()
    confidence: float | None = field(default=None, compare=False)
    in_scope: bool = field(default=True, compare=False)

    @property
    def has_intent(self) -> bool:
        return self.intent != NOTHING.intent


NOTHING = Answer("(none)")


def read_answer(given: Any) -> Answer:
    """Read `{"intent": ..., "slots": ...}`, a row of `noisyfs.parse`, or Rasa's response.

    Raises:
        NoisyfsError: It is none of these. Nonsense must not be scored as a wrong answer.
    """
    if isinstance(given, tuple) and len(given) == 2:
        given = {"intent": given[0], "slots": given[1]}
    if not isinstance(given, Mapping) or "intent" not in given:
        raise NoisyfsError("the answer has no `intent`")
    intent, confidence = given["intent"], given.get("confidence")
    if isinstance(intent, Mapping) and "name" in intent:
        confidence = intent.get("confidence")
        # Rasa answers `faq` for an example of `faq/opening_hours`, and gives the rest apart.
        intent = intent.get("full_retrieval_intent_name") or intent["name"]
    if not isinstance(intent, str | None):
        raise NoisyfsError("the answer's `intent` has no name")
    slots = next((given[key] for key in ("slots", "entities", "values") if key in given), None)
    return Answer(
        mend_surrogates(intent or NOTHING.intent),
        read_values(slots),
        confidence if isinstance(confidence, int | float) and 0 <= confidence <= 1 else None,
        given.get("in_scope") is not False and intent != "nlu_fallback",
    )


def read_values(slots: Any) -> tuple[SlotValue, ...]:
    """Read values by slot, or a list of objects that each name a slot and a value."""
    if slots is None:
        return ()
    if isinstance(slots, Mapping):
        return tuple(_named_values(slots))
    if not isinstance(slots, list | tuple):
        raise NoisyfsError("the slots must be a list, or values by the name of their slot")
    # Each of Rasa's extractors reports what it finds, so the same words may come twice: as
    # `twenty` and as 20, or with a role and without. The last one fills Rasa's slot.
    kept: list[SlotValue] = []
    for value in map(_listed_value, slots):
        twin = next((n for n, other in enumerate(kept) if _is_repeat(value, other)), None)
        if twin is None:
            kept.append(value)
        else:
            kept[twin] = value._replace(slot=max(value.slot, kept[twin].slot, key=len))
    return tuple(kept)


def _is_repeat(first: SlotValue, second: SlotValue) -> bool:
    if first.start is None or first.end is None or second.start is None or second.end is None:
        return False
    is_same_slot = first.slot in (second.slot, entity_of(second.slot))
    is_same_slot |= second.slot == entity_of(first.slot)
    return is_same_slot and first.start < second.end and second.start < first.end


def _named_values(slots: Mapping[Any, Any]) -> Iterator[SlotValue]:
    for slot, given in slots.items():
        for value in given if isinstance(given, list | tuple) else [given]:
            if value not in (None, ""):
                yield SlotValue(mend_surrogates(str(slot)), _plain(value))


def _listed_value(item: Any) -> SlotValue:
    if isinstance(item, list | tuple) and len(item) == 2:
        item = {"slot": item[0], "value": item[1]}
    slot = (item.get("slot") or item.get("entity")) if isinstance(item, Mapping) else None
    if not isinstance(slot, str) or "value" not in item:
        raise NoisyfsError("each slot or entity needs its name and a `value`")
    if item.get("role"):
        slot += f"{ROLE_SEPARATOR}{item['role']}"
    value = item["value"] if item.get("resolved") is None else item["resolved"]
    start, end = item.get("start"), item.get("end")
    if not type(start) is type(end) is int:
        start = end = None
    details, rivals = item.get("additional_info"), item.get("candidates")  # Duckling's; ours
    unit = details.get("unit") if isinstance(details, Mapping) else None
    candidates = tuple(
        _plain(each["value"])
        for each in (rivals if isinstance(rivals, list) else ())
        if isinstance(each, Mapping) and "value" in each
    )
    return SlotValue(mend_surrogates(slot), _plain(value), start, end, str(unit or ""), candidates)


def _plain(value: Any) -> str | int | float:
    """Text or a number. Anything else, such as Duckling's intervals, is compared as its JSON."""
    if isinstance(value, str):
        return mend_surrogates(value)
    if isinstance(value, int | float) and value - value == 0:  # JSON has no NaN or infinity
        return value
    return json.dumps(value, sort_keys=True, default=str)
