"""Turns text into phonemes with the eSpeak NG library that comes with Piper."""

import threading
from functools import cache
from typing import Any

# eSpeak has one voice for the whole process. Hold this around any call into it, Piper's too.
ESPEAK_LOCK = threading.Lock()
_MARKS = str.maketrans("", "", "ˈˌːʲ ")


@cache
def _phonemiser() -> Any:
    from piper.phonemize_espeak import EspeakPhonemizer

    return EspeakPhonemizer()


def phonemes(text: str, voice: str) -> str:
    """A text in the IPA, without stress, length or spaces."""
    with ESPEAK_LOCK:
        sentences = _phonemiser().phonemize(voice, text)
    return "".join(map("".join, sentences)).translate(_MARKS)
