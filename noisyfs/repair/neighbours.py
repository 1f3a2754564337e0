"""Finds the values that sound most like a listed one: others on the list, and some on no list.

These are the inputs on which a repair is likeliest to replace what was really said.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from heapq import nlargest
from itertools import islice

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist, cpdist, extract

from noisyfs.core.groups import in_turn
from noisyfs.corpus.catalogue import Value
from noisyfs.language import Language
from noisyfs.language.sounds import Sound, join
from noisyfs.language.tokens import is_unspaced
from noisyfs.repair.file import Repair

# The next three bound the time; the others were chosen by reading what comes out.
_MOST_PRONOUNCED = 3_000  # values of one slot; a longer list is compared by its letters
_SORTED_REACH = 3  # in such a list, how many places apart two compared values may be sorted
_MOST_RECOMBINED = 300  # values of a slot that lend their words to others
_REAL_WORDS = 100_000  # the commonest of a language; among the rest, typing errors abound
_SHORTLIST, _SHORTEST_WORD = 25, 3
_FARTHEST = 0.5  # edits per sound
# The character that each is most often taken for when it is said aloud.
_SOUNDS_LIKE = dict(
    zip("abcdefgijkmnpqstuvxz0123456789", "kpzbpsjygansbufdqbsc4936197265", strict=True)
)
_TEEN_OR_TEN = re.compile(r"(?<![\d.,])(?:1([3-9])|([3-9])0)(?![\d.,])")
_WORD = re.compile(r"[^\W\d_]+")
# The word lists come from the web, and neighbours are shown in reports.
_OFFENSIVE = re.compile("shit|fuck|cunt|nigg|fagg|^(?:fag|slut|whore|twat|bitch|kike|chink)s?$")


def nearest_listed(repair: Repair, slot: str) -> dict[Value, tuple[Value, float]]:
    """Pair each of a slot's values with the other one that sounds most like it.

    Returns:
        For each value, the other and their distance in edits per sound, from 0 to 1. Empty if the
        slot has one value.
    """
    listed = repair.catalogue.values(slot)
    values, wordings = list(listed), [own[0] for own in listed.values()]
    if len(values) < 2:
        return {}
    if len(values) > _MOST_PRONOUNCED:
        others, distances = _nearest_by_letters([wording.lower() for wording in wordings])
    else:
        others, distances = _nearest_by_sound(_sounds(wordings, repair.language))
    pairs = zip(values, others.tolist(), distances.round(3).tolist(), strict=True)
    return {value: (values[other], distance) for value, other, distance in pairs}


def _sounds(wordings: Sequence[str], language: Language) -> list[Sound]:
    tokenised = [language.tokenise(wording) for wording in wordings]
    words = list({token for tokens in tokenised for token in tokens})
    sounds = dict(zip(words, language.sounds_in_bulk(words), strict=True))
    return [join([sounds[token] for token in tokens]) for tokens in tokenised]


def _nearest_by_sound(sounds: Sequence[Sound]) -> tuple[np.ndarray, np.ndarray]:
    distances = np.zeros((len(sounds), len(sounds)), np.float32)
    for spellings in zip(*sounds, strict=True):
        distances += cdist(spellings, spellings, scorer=Levenshtein.normalized_distance)
    np.fill_diagonal(distances, np.inf)
    return distances.argmin(axis=1), distances.min(axis=1).astype(float) / len(Sound._fields)


def _nearest_by_letters(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Compare only texts that start or end alike: the sorted neighbourhood method."""
    others, distances = np.zeros(len(texts), int), np.full(len(texts), np.inf)
    for keys in (texts, [text[::-1] for text in texts]):
        order = np.array(sorted(range(len(keys)), key=keys.__getitem__))
        ordered = [keys[number] for number in order.tolist()]
        for gap in range(1, _SORTED_REACH + 1):
            found = cpdist(ordered[:-gap], ordered[gap:], scorer=Levenshtein.normalized_distance)
            for own, other in ((order[:-gap], order[gap:]), (order[gap:], order[:-gap])):
                is_nearer = found < distances[own]
                others[own[is_nearer]] = other[is_nearer]
                distances[own[is_nearer]] = found[is_nearer]
    return others, distances


def unlisted_neighbours(repair: Repair, slot: str, wording: str, count: int) -> list[str]:
    """Give up to `count` things that a person could say which sound like a wording, and are not it.

    Each differs in one word, letter or digit. None is in the catalogue, and none is a homophone,
    which no listener could tell from the wording. A language with no word list gets fewer.
    """
    language, catalogue = repair.language, repair.catalogue
    tokens = language.tokenise(wording)
    phonemes = language.sound_of(tokens).phonemes
    wordings = (own[0] for own in islice(catalogue.values(slot).values(), _MOST_RECOMBINED))
    kinds = (
        _with_another_character(wording),
        _with_another_word(wording, language),
        _recombined(wording, list(wordings), language),
    )

    def is_another(text: str) -> bool:
        other = language.tokenise(text)
        return not (
            catalogue.meanings(text)
            or language.same_value(tokens, other)
            or language.sound_of(other).phonemes == phonemes
        )

    return list(islice(filter(is_another, dict.fromkeys(in_turn(kinds))), count))


def _with_another_character(wording: str) -> Iterator[str]:
    """For a code or a number: 15 and 50, or one digit or capital letter taken for another."""
    for found in _TEEN_OR_TEN.finditer(wording):
        other = f"{found[1]}0" if found[1] else f"1{found[2]}"
        yield wording[: found.start()] + other + wording[found.end() :]
    for word in re.finditer(r"\w+", wording):
        if (word[0].isupper() and len(word[0]) <= 4) or any(map(str.isdigit, word[0])):
            for at in range(*word.span()):
                old = wording[at]
                if (old.isdigit() or old.isupper()) and (new := _SOUNDS_LIKE.get(old.lower())):
                    yield wording[:at] + new.upper() + wording[at + 1 :]


def _with_another_word(wording: str, language: Language) -> Iterator[str]:
    """The wording with one word changed for a real one, the least change first."""
    changes = []
    for start, end in _word_ranges(wording):
        old = wording[start:end]
        for distance, word in _real_words_like(old.lower(), language):
            new = word.upper() if old.isupper() else word.capitalize() if old.istitle() else word
            changes.append((distance, wording[:start] + new + wording[end:]))
    return (text for _, text in sorted(changes))


def _word_ranges(wording: str) -> Iterator[tuple[int, int]]:
    for word in _WORD.finditer(wording):
        if is_unspaced(word[0]):
            yield from ((at, at + 1) for at in range(*word.span()))
        elif len(word[0]) >= _SHORTEST_WORD and not (word[0].isupper() and len(word[0]) <= 4):
            yield word.span()


@lru_cache(maxsize=4)
def _real_words(language: Language) -> list[str]:
    known = language.frequencies()
    commonest = nlargest(_REAL_WORDS, known, key=known.__getitem__)
    return [word for word in commonest if word.isalpha() and len(word) >= _SHORTEST_WORD]


def _real_words_like(word: str, language: Language) -> Iterator[tuple[float, str]]:
    """Yield words of the language that sound near this one, each with its distance."""
    if is_unspaced(word):
        near = [other for (other,) in language.sound_alikes((word,), 1)]
    else:
        spelt = extract(word, _real_words(language), scorer=Levenshtein.distance, limit=_SHORTLIST)
        near = [other for other, _, _ in spelt]
    rivals = [group.split("|") for group in sorted(language.opposites)]
    near += [other for group in rivals if word in group for other in group]
    near += [
        w for p in sorted(language.reversing_prefixes) if (w := p + word) in language.frequencies()
    ]
    forms = {word + end for end in language.endings} | {
        word.removesuffix(end) for end in language.endings
    }
    near = [other for other in dict.fromkeys(near) if other != word and other not in forms]
    near = [other for other in near if not _OFFENSIVE.search(other)]
    own, *sounds = language.sounds_in_bulk([word, *near])
    for other, sound in zip(near, sounds, strict=True):
        distance = own.unlikeness(sound)
        if sound.classes != own.classes and distance <= _FARTHEST:
            # Of two that are as near, people say the commoner.
            yield distance - language.zipf_frequency(other) / 20, other


def _recombined(wording: str, others: Sequence[str], language: Language) -> Iterator[str]:
    """The wording with the first or last word of another: `front light`, from `front lock`."""
    words, parts = wording.split(), [other.split() for other in others]
    if len(words) < 2:
        return iter(())
    made = {" ".join([other[0], *words[1:]]) for other in parts if len(other) > 1}
    made |= {" ".join([*words[:-1], other[-1]]) for other in parts if len(other) > 1}
    texts = sorted(text for text in made if len(set(text.split())) == len(words))
    own, *sounds = _sounds([wording, *texts], language)
    ranked = sorted(zip(map(own.distance, sounds), texts, strict=True))
    return (text for edits, text in ranked[:_SHORTLIST] if edits <= _FARTHEST * own.size)
