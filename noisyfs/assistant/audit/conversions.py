"""Takes the NLU's own answer to the written text as the right one, where no label can be.

That is so for the values that it converts, such as a date for "tomorrow", and for requests that
have no labels.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

from noisyfs.assistant.acceptance import is_same_value, matches
from noisyfs.assistant.audit.commands import Command
from noisyfs.corpus.utterance import Slot, Utterance, cut_at
from noisyfs.language import Language
from noisyfs.language.spelling import is_code
from noisyfs.models.answers import Answer, SlotValue

_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d{4}-W\d\d|^\d{4}-\d\d$")
_NUMBER = r"[-+]?\d+(?:\.\d+)?"
_OTHER_FORMS = re.compile(
    rf"{_NUMBER}(?: ?[A-Z]{{3}})?|[A-Z]{{3}} ?{_NUMBER}"  # a number, or a sum with its currency
    r"|T?\d\d?:\d\d(?::\d\d)?|PT?(?:[\d.]+[YMWDHS]T?)+|\{.*\}"  # a time, a duration, an object
)
_LONGEST_DRIFT = timedelta(hours=1)  # between the answers to the written and the heard text


def is_date(value: object) -> bool:
    """Whether a value holds an ISO date, which may depend on the day of the audit."""
    return bool(_DATE.search(str(value)))


def is_converted(value: object) -> bool:
    """Whether a value is in a form for machines: a number, date, time, duration or object."""
    return is_date(value) or bool(_OTHER_FORMS.fullmatch(str(value)))


def expected_answer(command: Command, written: Answer) -> Answer:
    """A command's label, with each value that the NLU converts in writing as it converts it."""
    label, language = command.label, command.language
    places = matches(label, written, language)
    spare = [value for place, value in enumerate(written.values) if place not in places]
    values = []
    for wanted, place in zip(label.values, places, strict=True):
        if place is not None:
            values.append(wanted._replace(unit=wanted.unit or written.values[place].unit))
            continue
        if given := next((each for each in spare if each.slot == wanted.slot), None):
            spare.remove(given)
        if given and _stands_for(given.value, str(wanted.value), command):
            wanted = SlotValue(wanted.slot, given.value, unit=given.unit)
        values.append(wanted)
    return Answer(label.intent, tuple(values))


def _stands_for(given: object, labelled: str, command: Command) -> bool:
    """Whether the NLU has converted a labelled value, as against taking it for another."""
    if is_date(given):
        return command.is_unlabelled or not is_date(labelled)
    if not is_converted(given) or is_code(labelled):
        return False
    if not re.fullmatch(_NUMBER, str(given)):
        return not is_converted(labelled) or not _has_same_shape(str(given), labelled)
    tokens = command.language.tokenise(labelled)
    return command.language.has_quantity(tokens) and not _is_bare_number(labelled, command.language)


def _has_same_shape(first: str, second: str) -> bool:
    return re.sub(r"\d", "0", first) == re.sub(r"\d", "0", second)


def _is_bare_number(text: str, language: Language) -> bool:
    numbers = language.numbers_in(language.tokenise(text))
    return len(numbers) == 1 and is_same_value(text, numbers[0], language)


def without_drift(answer: Answer, expected: Answer, survived: Sequence[bool]) -> Answer:
    """Undo the clock's advance: "in two hours" is a later moment each time that it is asked."""
    values = list(answer.values)
    for wanted, has_survived in zip(expected.values, survived, strict=False):
        if has_survived and is_date(wanted.value):
            values = [
                each._replace(value=wanted.value) if _has_drifted(wanted, each) else each
                for each in values
            ]
    return replace(answer, values=tuple(values))


def _has_drifted(wanted: SlotValue, given: SlotValue) -> bool:
    with suppress(ValueError, TypeError):
        first, second = (datetime.fromisoformat(str(each.value)) for each in (wanted, given))
        return wanted.slot == given.slot and abs(second - first) < _LONGEST_DRIFT
    return False


def labelled_by(command: Command, written: Answer) -> Command:
    """A command that has no labels, with the NLU's answer to its text as its label."""
    text, marked, others = command.text, list[tuple[int, int, Slot]](), list[SlotValue]()
    for value in written.values:
        start, end = value.place_in(text) or (0, 0)
        is_free = all(end <= left or right <= start for left, right, _ in marked)
        if is_free and command.language.tokenise(text[start:end]):
            # A converted value is left as its words, to be converted afresh in each audit.
            stated = text[start:end] if is_converted(value.value) else value.value
            marked.append((start, end, Slot(value.slot, stated)))
        else:
            others.append(SlotValue(value.slot, value.value))
    said, language = command.said, command.language
    pieces = cut_at(text, marked)
    row = Utterance.from_pieces(pieces, written.intent, said.id, said.source, language=language)
    values = [SlotValue(slot.label, slot.value or words) for words, slot in pieces if slot]
    return replace(command, label=Answer(written.intent, (*values, *others)), row=row)
