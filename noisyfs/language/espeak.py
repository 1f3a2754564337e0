"""Turns text into phonemes with the eSpeak NG library that comes with Piper."""

import threading
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

# eSpeak has one voice for the whole process. Hold this around any call into it, Piper's too.
ESPEAK_LOCK = threading.Lock()
_BATCH = 1_000  # words; other threads get the lock between batches
_MARKS = str.maketrans("", "", "ˈˌːʲ ")


@cache
def _phonemiser() -> Any:
    from piper import espeakbridge
    from piper.phonemize_espeak import EspeakPhonemizer

    # Piper sets the voice for every text, which leaks 1.3 kB and takes three times as long as a
    # word. Skip it while the voice stays the same, in the bridge, where every caller passes.
    set_voice, initialize = lru_cache(maxsize=1)(espeakbridge.set_voice), espeakbridge.initialize

    def start_again(data_folder: str) -> None:
        set_voice.cache_clear()
        initialize(data_folder)

    vars(espeakbridge).update(set_voice=set_voice, initialize=start_again)
    return EspeakPhonemizer()


def phonemes(text: str, voice: str) -> str:
    """A text in the IPA, without stress, length or spaces."""
    with ESPEAK_LOCK:
        sentences = _phonemiser().phonemize(voice, text)
    return "".join(map("".join, sentences)).translate(_MARKS)


def phonemes_of_each(words: Sequence[str], voice: str) -> list[str]:
    """The phonemes of many words, a batch at a time, since a call costs more than a word."""
    found = []
    for start in range(0, len(words), _BATCH):
        batch = words[start : start + _BATCH]
        clauses = phonemes("; ".join(batch), voice).split(";")
        # A word that eSpeak cannot read may swallow the mark after it.
        found += clauses if len(clauses) == len(batch) else [phonemes(w, voice) for w in batch]
    return found
