"""What a repair must never do, however alike two stretches of speech sound."""

from collections.abc import Iterable

from noisyfs.language.meaning import has_quantity, is_reversed, numbers_in, same_numbers
from noisyfs.language.profile import cached_by_language, current_language, is_english
from noisyfs.language.sounds import join
from noisyfs.language.tokens import is_unspaced
from noisyfs.repair.lexicon import Entry, Lexicon, Tokens

_NUMBER_REACH = 2  # tokens on either side that may belong to a stretch's number
_NUMBER_PARTS = frozenset({"minus", "negative", "point"})


def may_replace(heard: Tokens, entry: Entry, lexicon: Lexicon) -> bool:
    """Whether putting an entry in place of these words keeps every number, negation and code."""
    wording, remaining = entry.tokens, iter(heard)
    if all(token in remaining for token in wording):  # it would only drop words
        return False
    codes = [set(filter(_is_code, tokens)) for tokens in (heard, wording)]
    if codes[0] - codes[1] and codes[1] - codes[0]:
        return False
    # The "no" of "America no" is no negation, since "americano" still has its sound.
    absorbed = {
        token
        for token in current_language().negations.intersection(heard).difference(wording)
        if lexicon.sounds([token])[0].phonemes in entry.sound.phonemes
    }
    is_turned = is_reversed(set(wording), set(heard) - absorbed)
    return not is_turned and _keeps_numbers(heard, entry, lexicon)


def _is_code(token: str) -> bool:
    """Whether one mark is all of a token's meaning, as in `plan b`, `c++` and `$`."""
    is_letter = len(token) == 1 and not is_unspaced(token)
    is_word = not is_english() and token in current_language().function_words
    return not (is_word or token[-1].isdigit()) and (is_letter or token[-1] in "+-#")


@cached_by_language(100_000)
def _is_in_number(token: str) -> bool:
    signs = current_language().said_as.get("-", ())[:1]
    return token in _NUMBER_PARTS or token in signs or has_quantity([token])


_same_numbers = cached_by_language(20_000)(same_numbers)


def _keeps_numbers(heard: Tokens, entry: Entry, lexicon: Lexicon) -> bool:
    before, after = (tuple(filter(_is_in_number, tokens)) for tokens in (heard, entry.tokens))
    if before == after:
        return True
    if before and after:
        return _same_numbers(before, after)
    if before:  # a number may be a piece of a word, as in "four ever"
        return join(lexicon.sounds(before)).phonemes in entry.sound.phonemes
    # A number must have been heard, and one that stands alone must have been heard well.
    sound = join(lexicon.sounds(heard))
    if rest := [token for token in entry.tokens if token not in after]:
        return sound.distance(entry.sound) < sound.distance(join(lexicon.sounds(rest)))
    return sound.phonemes == entry.sound.phonemes


def cuts_number(tokens: Tokens, start: int, end: int) -> bool:
    """Whether a stretch has only part of a number, as "four ounce" in "twenty four ounce"."""
    before, after = tokens[max(start - _NUMBER_REACH, 0) : start], tokens[end : end + _NUMBER_REACH]
    sides = (tokens[start], before), (tokens[end - 1], after)
    if not any(_is_in_number(edge) and any(map(_is_in_number, side)) for edge, side in sides):
        return False
    own = tokens[start:end]
    return not set(numbers_in(own)) <= set(numbers_in(before + own + after))


def replaces_known(entry: Entry, known: Iterable[Entry]) -> bool:
    """Whether an entry would take the place of another value of its slot that was heard exactly.

    A longer value may take one in: "nice coffee" can be "iced coffee", but "iced latte" cannot.
    """
    return any(
        other.sound.letters not in entry.sound.letters
        and not other.meanings.keys().isdisjoint(entry.meanings)
        for other in known
    )
