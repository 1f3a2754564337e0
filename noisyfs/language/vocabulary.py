"""How common a word is, and which words a recogniser might write for it."""

import json
import math
import re
from collections import defaultdict
from typing import TYPE_CHECKING

from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import extract

from noisyfs.core.groups import grouped
from noisyfs.core.store import Store
from noisyfs.language.tokens import is_unspaced

if TYPE_CHECKING:
    from noisyfs.language.base import Language

_LEXICON_WORDS = 30_000
_WORDS_PER_SKELETON = 60
_CHOICES = 3
_ZIPF_WITH_NO_LIST = 4.0  # every word then counts as ordinary, which is the cautious guess
_FARTHEST = 0.45  # edits per phoneme
_VOWELS = re.compile("[iæoh]")  # the classes that a recogniser gains and loses most easily
# Spellings of one sound, for names that are heard well and written another way.
_SPELLINGS = """
    ph:f f:ph ck:k c:k k:c ie:y y:ie y:i i:y ee:ea ea:ee ey:y z:s s:z ou:o ai:ay ei:ie au:o w:v j:y
    er:ar an:en en:in on:an el:le a:e e:a o:a i:e u:o h: ll:l l:ll nn:n n:nn tt:t t:tt ss:s rr:r
"""
_SWAPS = [pair.split(":") for pair in _SPELLINGS.split()]


def frequencies(language: "Language") -> dict[str, float]:
    """Each token's share of everyday text; none if wordfreq lacks the language."""
    from wordfreq import available_languages, get_frequency_dict

    if (code := language.word_list or language.iso) not in available_languages():
        return {}
    if language.has_spaces:
        return get_frequency_dict(code)
    shares: dict[str, float] = defaultdict(float)
    for word, share in get_frequency_dict(code, "small").items():
        for token in word if is_unspaced(word) else [word]:
            shares[token] += share
    return dict(shares)


def zipf_frequency(language: "Language", word: str) -> float:
    """How common a word is: 3 is once in a million words, 6 once in a thousand, 0 unknown."""
    if not (known := language.frequencies()):
        return _ZIPF_WITH_NO_LIST
    return math.log10(known.get(language.comparable(word), 1e-9)) + 9


def _skeleton(language: "Language", phonemes: str) -> str:
    return _VOWELS.sub("", language.sound_classes(phonemes))


def common_words(language: "Language", count: int) -> list[tuple[str, str]]:
    """The commonest words, each with its phonemes."""
    plain = filter(language.is_plain_word, language.frequencies())
    words = sorted(plain, key=language.zipf_frequency, reverse=True)[:count]
    return list(zip(words, (s.phonemes for s in language.sounds_in_bulk(words)), strict=True))


def lexicon(language: "Language") -> dict[str, dict[str, str]]:
    """Common words with their phonemes, by their consonants, the commonest first."""
    from importlib.metadata import version

    store, key = Store("lexicon"), f"{version('wordfreq')} {version('piper-tts')} {_LEXICON_WORDS}"
    if (content := store.get(key := f"{key} {language.code}")) is None:
        pairs = language.common_words(_LEXICON_WORDS)
        groups = grouped(pairs, lambda pair: _skeleton(language, pair[1]))
        index = {skeleton: dict(group[:_WORDS_PER_SKELETON]) for skeleton, group in groups.items()}
        store.put(key, content := json.dumps(index).encode())
    return json.loads(content)


def _nearest(
    language: "Language", phonemes: str, skeleton: str, count: int
) -> list[tuple[float, str]]:
    words = language.lexicon().get(skeleton, {})
    found = extract(phonemes, words, scorer=Levenshtein.distance, limit=count)
    # A recogniser prefers a common word to a slightly closer rare one.
    return [(edits - language.zipf_frequency(word) / 3, word) for _, edits, word in found]


def sound_alikes(language: "Language", said: tuple[str, ...], words: int) -> list[tuple[str, ...]]:
    """The few best ways to write these tokens as one common word, or as two."""
    phonemes = language.sound_of(said).phonemes
    scored: list[tuple[float, tuple[str, ...]]] = []
    if words == 1:
        whole = _skeleton(language, phonemes)
        for skeleton in {whole, whole + "s", *(whole[:n] + whole[n + 1 :] for n in range(12))}:
            scored += [
                (cost, (word,)) for cost, word in _nearest(language, phonemes, skeleton, _CHOICES)
            ]
    else:
        for cut in range(1, min(len(phonemes) - 1, 12)):
            halves = (
                _nearest(language, half, _skeleton(language, half), 1)
                for half in (phonemes[:cut], phonemes[cut:])
            )
            if len(pair := [found for half in halves for found in half]) == 2:
                scored.append((pair[0][0] + pair[1][0], (pair[0][1], pair[1][1])))
    limit = _FARTHEST * len(phonemes) - words
    close = (heard for cost, heard in sorted(scored) if cost <= limit and heard != said)
    return list(dict.fromkeys(close))[:_CHOICES]


def respellings(language: "Language", word: str) -> list[str]:
    """Other spellings of a word that sound the same."""
    found = (new.join(word.rsplit(old, 1)) for old, new in _SWAPS if old in word[1:])
    return list(dict.fromkeys(found))
