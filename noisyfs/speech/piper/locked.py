"""Piper's voice, made safe to use beside the rest of noisyfs. Importing it loads Piper."""

from piper import PiperVoice

from noisyfs.language.espeak import ESPEAK_LOCK


class LockedVoice(PiperVoice):
    """A voice that takes turns at eSpeak, which has one current language for the whole process."""

    def phonemize(self, text: str) -> list[list[str]]:
        with ESPEAK_LOCK:
            return super().phonemize(text)
