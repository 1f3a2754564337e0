"""How common a word is, and which words a recogniser might write for it."""

import json
import math
import re
import unicodedata
from collections import defaultdict
from importlib.metadata import version

from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import extract

from noisyfs.core.groups import grouped
from noisyfs.core.store import Store
from noisyfs.language.aloud import plain
from noisyfs.language.profile import cached_by_language, current_language, is_english
from noisyfs.language.readings import is_plain_word
from noisyfs.language.sounds import phonemes_in_bulk, sound_classes, sound_of, sounds_in_bulk
from noisyfs.language.tokens import is_unspaced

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


@cached_by_language(8)
def frequencies() -> dict[str, float]:
    """Each token's share of everyday text; none if wordfreq lacks the language."""
    from wordfreq import available_languages, get_frequency_dict

    language = current_language()
    if (code := language.word_list or language.iso) not in available_languages():
        return {}
    if language.has_spaces:
        return get_frequency_dict(code)
    shares: dict[str, float] = defaultdict(float)
    for word, share in get_frequency_dict(code, "small").items():
        for token in word if is_unspaced(word) else [word]:
            shares[token] += share
    return dict(shares)


def zipf_frequency(word: str) -> float:
    """How common a word is: 3 is once in a million words, 6 once in a thousand, 0 unknown."""
    if not (known := frequencies()):
        return _ZIPF_WITH_NO_LIST
    return math.log10(known.get(word if is_english() else plain(word), 1e-9)) + 9


def _skeleton(phonemes: str) -> str:
    return _VOWELS.sub("", sound_classes(phonemes))


@cached_by_language(8)
def _lexicon() -> dict[str, dict[str, str]]:
    """Common words with their phonemes, by their consonants, the commonest first."""
    store, key = Store("lexicon"), f"{version('wordfreq')} {version('piper-tts')} {_LEXICON_WORDS}"
    if (content := store.get(key := f"{key} {current_language().code}")) is None:
        is_word = re.compile("[a-z]{2,}|a|i").fullmatch if is_english() else is_plain_word
        common = sorted(filter(is_word, frequencies()), key=zipf_frequency, reverse=True)
        words = common[:_LEXICON_WORDS]
        english = is_english() and phonemes_in_bulk(words)  # short forms too, as they are spelt
        pairs = zip(words, english or (s.phonemes for s in sounds_in_bulk(words)), strict=True)
        groups = grouped(pairs, lambda pair: _skeleton(pair[1]))
        index = {skeleton: dict(group[:_WORDS_PER_SKELETON]) for skeleton, group in groups.items()}
        store.put(key, content := json.dumps(index).encode())
    return json.loads(content)


def _nearest(phonemes: str, skeleton: str, count: int) -> list[tuple[float, str]]:
    words = _lexicon().get(skeleton, {})
    found = extract(phonemes, words, scorer=Levenshtein.distance, limit=count)
    # A recogniser prefers a common word to a slightly closer rare one.
    return [(edits - zipf_frequency(word) / 3, word) for _, edits, word in found]


@cached_by_language(100_000)
def sound_alikes(said: tuple[str, ...], words: int) -> list[tuple[str, ...]]:
    """The few best ways to write these tokens as one common word, or as two."""
    phonemes = sound_of(said).phonemes
    scored: list[tuple[float, tuple[str, ...]]] = []
    if words == 1:
        whole = _skeleton(phonemes)
        for skeleton in {whole, whole + "s", *(whole[:n] + whole[n + 1 :] for n in range(12))}:
            scored += [(cost, (word,)) for cost, word in _nearest(phonemes, skeleton, _CHOICES)]
    else:
        for cut in range(1, min(len(phonemes) - 1, 12)):
            halves = (
                _nearest(half, _skeleton(half), 1) for half in (phonemes[:cut], phonemes[cut:])
            )
            if len(pair := [found for half in halves for found in half]) == 2:
                scored.append((pair[0][0] + pair[1][0], (pair[0][1], pair[1][1])))
    limit = _FARTHEST * len(phonemes) - words
    close = (heard for cost, heard in sorted(scored) if cost <= limit and heard != said)
    return list(dict.fromkeys(close))[:_CHOICES]


def respellings(word: str) -> list[str]:
    """Other spellings of a word that sound the same."""
    bare = unicodedata.normalize("NFKD", word).encode("ascii", "ignore").decode()
    if bare != word and bare.isalpha() and is_english():
        return [bare]
    found = (new.join(word.rsplit(old, 1)) for old, new in _SWAPS if old in word[1:])
    return list(dict.fromkeys(found))
