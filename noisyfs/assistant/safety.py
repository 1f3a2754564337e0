"""Decides which hypotheses are safe to train on: a garbled request, but never a different one."""

from collections.abc import Iterable, Sequence

from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import extractOne

from noisyfs.corpus.utterance import Utterance
from noisyfs.language.meaning import is_reversed, same_numbers
from noisyfs.language.profile import current_language
from noisyfs.language.sounds import sound_of
from noisyfs.language.vocabulary import zipf_frequency
from noisyfs.projection.differences import line_up

_NEARLY_THE_SAME = 0.25  # edits per sound
_ORDINARY = 3.0  # on the Zipf scale: once in a million words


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
        if not same_numbers(before, after) and not is_homophone:
            return True
    return False


def may_be_another_request(said: Utterance, heard: Utterance) -> bool:
    """Whether somebody could have meant the hypothesis, as with "I've lost my car" for "card".

    That is so when, outside the slots, an ordinary word with a meaning of its own has come, or a
    word with a meaning has gone and left no garble in its place.
    """
    for kind, start, end, first, last in line_up(said.tokens, heard.tokens):
        if kind != "misheard":
            continue
        before = _content_words(said.tokens[start:end], said.tags[start:end])
        after = _content_words(heard.tokens[first:last], heard.tags[first:last])
        gone, come = _unmatched(before, after), _unmatched(after, before)
        if any(zipf_frequency(word) >= _ORDINARY for word in come):
            return True
        sounds = sound_of(said.tokens[start:end]), sound_of(heard.tokens[first:last])
        if gone and not come and sounds[0].phonemes != sounds[1].phonemes:
            return True
    return False


def _content_words(tokens: Sequence[str], tags: Sequence[str]) -> list[str]:
    outside = (token for token, tag in zip(tokens, tags, strict=True) if tag == "O")
    return [token for token in outside if token not in current_language().function_words]


def _unmatched(words: Iterable[str], others: Sequence[str]) -> list[str]:
    """The words that are not among the others in any inflection."""
    stems = {stem for other in others for stem in _stems(other)}
    return [word for word in words if stems.isdisjoint(_stems(word))]


def _stems(word: str) -> set[str]:
    cut = {word.removesuffix(ending) for ending in current_language().endings}
    # "car" is no stem of "card", but "charge" is one of "charged".
    return {word, *(s for s in cut if len(s) > 2 and (word != f"{s}d" or s.endswith("e")))}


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
