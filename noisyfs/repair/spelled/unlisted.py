"""The value that a spelled stretch gives when it is on no list."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import dropwhile, takewhile

from noisyfs.language.spelling import alphabet_of, is_code, shape_of, spelling_of
from noisyfs.language.spelling_steps import Word
from noisyfs.repair.spelled.stretch import SpelledOption, SpelledStretch, is_clean

_SHORTEST = 3  # characters
_NEAR = 0.4  # of a listed value's characters, the most that differ if it is to lend its slot


def unlisted_option(
    stretch: SpelledStretch, listed: Sequence[SpelledOption]
) -> SpelledOption | None:
    """Offer what was spelled as a new value of the slot asked for, or of a listed one's near it."""
    address = stretch.run.address
    near = [o for o in listed if o.features["share edited"] <= _NEAR or o.features["was said"]]
    near = near or [option for option in listed if address and "@" in option.wording]
    if not (slot := stretch.slot or (near[0].slot if near else "")):
        return None
    words = list(dropwhile(lambda word: word.is_silent, stretch.core))
    shapes, written = stretch.shapes(slot), stretch.written(words or stretch.core)
    reading = next((each for each in stretch.readings if shape_of(each) in shapes), stretch.reading)
    models = [option.wording for option in listed if option.slot == slot and not stretch.said]
    value = address or _written_out(reading, written, models)
    is_word = value.isalpha()
    is_whole = address or is_code(value) or (is_word and is_clean(stretch.core))
    is_spelled = len(reading) >= _SHORTEST and len(words) > 1 and value != written
    if not (is_whole and is_spelled) or (stretch.lexicon.spelt(reading) and not address):
        return None
    lengths = (is_word and stretch.lexicon.lengths.get(slot)) or Counter([1])
    if stretch.said:
        if stretch.said_spelling == reading:  # it has the capitals that the spelling lacks
            value = stretch.written(stretch.said)
        before = _rest_of_name(stretch, lengths.most_common(1)[0][0] - len(value.split()))
        value = " ".join([*(stretch.written([word]) for word in before), value])
        words = [*before, *words]
    features = stretch.features | {
        "new": 1,
        "new code": not (is_word or address),
        "new address": bool(address),
        "letters beside new": stretch.letters_beside(stretch.run.core.start, stretch.run.core.stop),
        "known shape": shape_of(reading) in shapes,
        "real word": is_word and stretch.commonness,
        "usual length": is_word and lengths[len(value.split())] / lengths.total(),
        "hypotheses agree": stretch.agreement,
        "its word agrees": stretch.said_spelling == reading,
    }
    is_allowed = _may_be_acted_on(stretch, value) and not stretch.lexicon.catalogue.is_closed(slot)
    start, end, wording = stretch.placed(words, value)
    return SpelledOption(start, end, slot, value, wording, features, is_allowed)


def _may_be_acted_on(stretch: SpelledStretch, value: str) -> bool:
    """Nothing could check a new code, or a new address, in which names are often misheard."""
    is_cut_short = stretch.reading in stretch.said_spelling != stretch.reading
    return not (is_cut_short or stretch.run.address or any(map(str.isdigit, value)))


def _rest_of_name(stretch: SpelledStretch, count: int) -> list[Word]:
    """Give up to so many words from before the one that was spelled."""
    everyday = stretch.language.function_words | alphabet_of(stretch.language).before_spelling
    before = stretch.run.words[: stretch.run.core.start][::-1][: max(count, 0)]
    names = takewhile(
        lambda word: word.spelling.isalpha() and word.spelling not in everyday, before
    )
    return list(names)[::-1]


def _written_out(reading: str, written: str, models: Sequence[str]) -> str:
    """Write a new value as the listed ones are: a code with their spaces, a name in their case."""
    if reading.isalpha():
        letters = re.findall(r"[^\W\d_]", written)  # these keep their accents
        name = "".join(letters) if spelling_of(written) == reading else reading
        return name.upper() if models and all(map(str.isupper, models)) else name.capitalize()
    characters = iter(reading.upper())
    model = next((m for m in models if shape_of(spelling_of(m)) == shape_of(reading)), reading)
    return re.sub("[A-Za-z0-9]", lambda _: next(characters), model) if model.isascii() else reading
