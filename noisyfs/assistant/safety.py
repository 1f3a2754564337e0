"""Decides what is safe to learn from a mishearing: a garbled request, but not a different one."""

from collections.abc import Sequence

from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import extractOne

from noisyfs.core.groups import grouped
from noisyfs.corpus.utterance import Utterance
from noisyfs.hypotheses.hypothesis import HeardValue
from noisyfs.language.meaning import POLAR_WORDS, has_quantity, is_reversed, number_words
from noisyfs.language.sounds import join, sound_of, sounds_of
from noisyfs.language.tokens import text_key
from noisyfs.language.vocabulary import zipf_frequency
from noisyfs.projection.differences import line_up

_MAX_DISTANCE, _MAX_GARBLED_DISTANCE = 0.34, 0.5  # edits per sound
_UNHEARD_OF = 2.0  # on the Zipf scale
_NEARLY_THE_SAME = 0.25  # edits per sound


def changes_meaning(said: Utterance, heard: Utterance) -> bool:
    """Whether a negation, an opposite or a number came or went, or half the words are others."""
    misheard = [part for part in line_up(said.tokens, heard.tokens) if part.kind == "misheard"]
    # Slot values have a check of their own.
    lost = sum(said.tags[part.start : part.end].count("O") for part in misheard)
    if lost and 2 * lost >= len(said.tokens):
        sound = sound_of(said.tokens)
        if sound.distance(sound_of(heard.tokens)) > _NEARLY_THE_SAME * sound.size:
            return True
    for _, start, end, first, last in misheard:
        before, after = said.tokens[start:end], heard.tokens[first:last]
        is_homophone = sound_of(before).phonemes == sound_of(after).phonemes  # "two" and "to"
        if is_reversed(set(before), set(after)):
            return True
        if number_words(before) != number_words(after) and not is_homophone:
            return True
    return False


class OtherIntents:
    """Finds a variant that lies as close to another intent's example as to its own source."""

    def __init__(self, corpus: Sequence[Utterance]) -> None:
        self._corpus = corpus
        self._others: dict[str, list[tuple[str, ...]]] = {}

    def is_near_other_intent(self, said: Utterance, heard: Utterance) -> bool:
        if said.intent not in self._others:
            rows = {row.tokens for row in self._corpus if row.intent != said.intent}
            self._others[said.intent] = list(rows)
        edits = Levenshtein.distance(said.tokens, heard.tokens)
        # With half of its words changed, a short text is that close to nearly anything.
        reach = min(edits, (len(heard.tokens) - 1) // 2)
        rivals = self._others[said.intent]
        return bool(
            extractOne(heard.tokens, rivals, scorer=Levenshtein.distance, score_cutoff=reach)
        )


def _is_safe(value: HeardValue, is_repeated_slip: bool, plain_words: set[str]) -> bool:
    """A synonym must never turn one meaning into another: "fifty" for "fifteen", James for Jane."""
    if value.kind == "spelling":
        return True
    if (
        value.is_doubtful
        or not value.heard
        or has_quantity(value.said)
        or has_quantity(value.heard)
    ):
        return False
    if plain_words.issuperset(value.heard) or POLAR_WORDS & (set(value.said) ^ set(value.heard)):
        return False
    said, heard = map(join, sounds_of(value.said, value.heard))
    distance = said.distance(heard) / max(said.size, 1)
    # Nobody would ask for "wreck a vic" or "mammothonton" and mean it.
    is_recut = len(value.heard) > len(value.said) and not set(value.said) <= set(value.heard)
    is_no_word = any(
        zipf_frequency(word) < _UNHEARD_OF for word in set(value.heard) - set(value.said)
    )
    if is_no_word:
        return distance <= _MAX_GARBLED_DISTANCE
    is_trusted = is_repeated_slip or is_recut
    return said.phonemes == heard.phonemes or (is_trusted and distance <= _MAX_DISTANCE)


def safe_synonyms(
    values: Sequence[HeardValue], corpus: Sequence[Utterance]
) -> dict[tuple[str, ...], HeardValue]:
    """The mishearings that can stand for their values, by the words heard.

    It leaves out a value's own wording, and what was heard for two values.
    """
    tagged = (pair for row in corpus for pair in zip(row.tokens, row.tags, strict=True))
    plain_words = {token for token, tag in tagged if tag == "O"}
    known = [value for row in corpus for value in row.values]
    taken = {tokens for _, tokens in known}
    # Where values seldom repeat, as with names, a near miss may well be somebody else.
    by_slot = grouped(known, lambda value: value[0])
    is_open = {slot: 2 * len(set(group)) > len(group) for slot, group in by_slot.items()}
    return {
        heard: min(group, key=lambda value: value.canonical)
        for heard, group in sorted(grouped(values, lambda value: value.heard).items())
        if heard not in taken and len({text_key(value.canonical) for value in group}) == 1
        if any(_is_safe(v, len(group) > 1 and not is_open[v.slot], plain_words) for v in group)
    }
