"""What a repair must never do, however alike two stretches of speech sound."""

from collections.abc import Iterable
from functools import lru_cache

from noisyfs.language.meaning import NEGATIONS, is_reversed, numbers_in, same_numbers
from noisyfs.language.sounds import sound_of
from noisyfs.language.tokens import CLITICS
from noisyfs.repair.lexicon import Entry, Tokens

_NUMBER_REACH = 2  # tokens on either side that may belong to a stretch's number


@lru_cache(maxsize=20_000)
def may_replace(heard: Tokens, wording: Tokens) -> bool:
    """Whether putting a wording in place of these words keeps every number, negation and code."""
    remaining = iter(heard)
    if all(token in remaining for token in wording):  # it would only drop words
        return False
    phonemes = sound_of(wording).phonemes
    # The "no" of "America no" is no negation, since "americano" still has its sound.
    lost = {
        token
        for token in heard
        if token in wording or token not in NEGATIONS or sound_of([token]).phonemes not in phonemes
    }
    codes = [set(filter(_is_code, tokens)) for tokens in (heard, wording)]
    swaps_code = codes[0] - codes[1] and codes[1] - codes[0]
    return not swaps_code and not is_reversed(set(wording), lost) and _keeps_numbers(heard, wording)


def _is_code(token: str) -> bool:
    """Whether one mark is all of a token's meaning, as in `plan b`, `c++` and `$`."""
    if token in CLITICS or any(map(str.isdigit, token)):
        return False
    return len(token) == 1 or token[-1] in "+-#"


def _keeps_numbers(heard: Tokens, wording: Tokens) -> bool:
    before, after = numbers_in(heard), numbers_in(wording)
    if before and after:
        return same_numbers(heard, wording)
    if before:  # a number may be a piece of a word, as in "four ever"
        number = [token for token in heard if numbers_in((token,))]
        return bool(number) and sound_of(number).phonemes in sound_of(wording).phonemes
    if after:  # a number must have been heard, and one that stands alone must have been heard well
        rest = [token for token in wording if not numbers_in((token,))]
        sound = sound_of(heard)
        if rest:
            return sound.distance(sound_of(wording)) < sound.distance(sound_of(rest))
        return sound.phonemes == sound_of(wording).phonemes
    return True


def cuts_number(tokens: Tokens, start: int, end: int) -> bool:
    """Whether a stretch has only part of a number, as "four ounce" in "twenty four ounce"."""
    own = numbers_in(tokens[start:end])
    wider = tokens[max(start - _NUMBER_REACH, 0) : end + _NUMBER_REACH]
    return bool(own) and not set(own) <= set(numbers_in(wider))


def replaces_known(entry: Entry, known: Iterable[Entry]) -> bool:
    """Whether an entry would take the place of another value of its slot that was heard exactly.

    A longer value may take one in: "nice coffee" can be "iced coffee", but "iced latte" cannot.
    """
    return any(
        other.sound.letters not in entry.sound.letters
        and not other.meanings.keys().isdisjoint(entry.meanings)
        for other in known
    )
