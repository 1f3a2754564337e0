"""Judges an NLU's answer against its label: each value, and the command as a whole.

A command is *accepted* if its intent is right and its values are exactly the labelled ones.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Literal, NamedTuple

from typing_extensions import TypedDict

from noisyfs.corpus.catalogue import Catalogue, Value, entity_of
from noisyfs.corpus.corpus import NO_INTENT
from noisyfs.corpus.utterance import Utterance
from noisyfs.language import Language
from noisyfs.language.spelling import is_code, spelling_of
from noisyfs.models.answers import Answer, SlotValue

if TYPE_CHECKING:
    from noisyfs.repair.rewriting import Found

Outcome = Literal["right", "missing", "asked", "wrong", "invented"]
OUTCOMES: tuple[Outcome, ...] = ("right", "missing", "asked", "wrong", "invented")


class Judged(NamedTuple):
    """What became of a labelled value, or a value that no label calls for."""

    slot: str
    outcome: Outcome
    expected: Value | None  # None for an invented one
    got: Value | None

    @property
    def is_harmful(self) -> bool:
        """Whether the assistant would act on something that was not said."""
        return self.outcome in ("wrong", "invented")


class WrongShares(TypedDict):
    """The share of requests that get a wrong or invented value, in percent."""

    overall: float | None
    by_slot: dict[str, float]  # among the requests that hold the slot, or were given it


def label_of(row: Utterance, catalogue: Catalogue) -> Answer:
    """The right answer to an utterance, with each slot's canonical value."""
    marked = [(piece.slot.label, piece) for piece in row.pieces if piece.slot]
    return Answer(row.intent, tuple(SlotValue(s, catalogue.value_of(p)) for s, p in marked))


def is_intent_right(label: Answer, answer: Answer) -> bool:
    """Whether the intent matches. A corpus that labels only slots takes any intent."""
    return label.intent in (answer.intent, NO_INTENT)


def recalled(label: Answer, answer: Answer, language: Language) -> list[bool]:
    """For each labelled value, whether the answer has it, under the right intent."""
    is_right = is_intent_right(label, answer)
    return [is_right and place is not None for place in matches(label, answer, language)]


def is_accepted(label: Answer, answer: Answer, language: Language) -> bool:
    """Whether the assistant would do just what was asked. An extra slot is an error."""
    return (
        is_intent_right(label, answer)
        and len(label.values) == len(answer.values)
        and None not in matches(label, answer, language)
    )


def judge(
    label: Answer,
    answer: Answer,
    language: Language,
    catalogue: Catalogue,
    suggested: Iterable["Found"] = (),
) -> list[Judged]:
    """Judge each labelled value, in order, and then each value that the answer adds.

    Another value in a slot is *wrong*, unless the slot is closed and does not list it: then the
    assistant has nothing to act on, and the value is *missing*. It is *asked* if the right value
    was only suggested, and no listed one stands in its place. The intent plays no part.
    """
    places = matches(label, answer, language)
    spare = [value for place, value in enumerate(answer.values) if place not in places]
    offered = [(entity_of(each.slot), each.value) for each in suggested]
    judged = []
    for wanted, place in zip(label.values, places, strict=True):
        slot, expected = wanted[:2]
        if place is not None:
            judged.append(Judged(slot, "right", expected, answer.values[place].value))
            continue
        given = next((value for value in spare if value.slot == slot), None)
        if given:
            spare.remove(given)
        is_listed = given is not None and catalogue.resolve(slot, str(given.value)) is not None
        is_offered = (entity_of(slot), expected) in offered or (
            given is not None and expected in given.candidates
        )
        outcome: Outcome = "wrong"
        if is_offered and not is_listed:
            outcome = "asked"
        elif given is None or (catalogue.is_closed(slot) and not is_listed):
            outcome = "missing"
        judged.append(Judged(slot, outcome, expected, given.value if given else None))
    return judged + [Judged(each.slot, "invented", None, each.value) for each in spare]


def has_wrong_value(judged: Iterable[Judged]) -> bool:
    """Whether a request got a wrong or an invented value."""
    return any(each.is_harmful for each in judged)


def wrong_value_shares(requests: Sequence[Sequence[Judged]]) -> WrongShares:
    """Sum up the judged values of some requests."""
    held = Counter(slot for own in requests for slot in {each.slot for each in own})
    wrong = Counter(slot for own in requests for slot in {e.slot for e in own if e.is_harmful})
    count = sum(map(has_wrong_value, requests))
    return WrongShares(
        overall=round(100 * count / len(requests), 2) if requests else None,
        by_slot={slot: round(100 * wrong[slot] / held[slot], 2) for slot in sorted(held)},
    )


def matches(label: Answer, answer: Answer, language: Language) -> list[int | None]:
    """For each labelled value, the place of the same value in the answer, if it has it."""
    places: list[int | None] = []
    for wanted in label.values:
        same = (
            place
            for place, given in enumerate(answer.values)
            if given.slot == wanted.slot and place not in places
            if not (wanted.unit and given.unit) or wanted.unit == given.unit
            if is_same_value(str(wanted.value), str(given.value), language, wanted.slot)
        )
        places.append(next(same, None))
    return places


@lru_cache(50_000)
def is_same_value(expected: str, got: str, language: Language, slot: str = "") -> bool:
    """Whether two values are said alike and mean the same. A code may be grouped in any way."""
    if expected == got or (is_code(expected) and spelling_of(expected) == spelling_of(got)):
        return True
    first, second = (language.tokenise(each) or [each] for each in (expected, got))
    return language.same_value(first, second, slot)
