"""A loaded Piper voice, made safe to use beside the rest of noisyfs. Importing it loads Piper."""

import logging
from typing import Any

from piper import PhonemeType, PiperConfig, PiperVoice

from noisyfs.core.errors import NoisyfsError, first_line, listing
from noisyfs.language.espeak import ESPEAK_LOCK

logger = logging.getLogger(__name__)

_EXTRAS = {PhonemeType.PINYIN: "zh", PhonemeType.JAPANESE: "ja", PhonemeType.THAI: "th"}


class LoadedVoice(PiperVoice):
    """Piper's voice, with its problems given in one line. With no session it only phonemises."""

    def __init__(self, name: str, config: dict[str, Any], session: Any = None) -> None:
        try:
            super().__init__(session, PiperConfig.from_dict(config))
        except (KeyError, ValueError) as error:
            raise NoisyfsError(
                f"this release of piper-tts cannot run the voice {name} ({first_line(error)})"
            ) from None
        self._name = name
        self._missing: set[str] = set()

    def phonemize(self, text: str) -> list[list[str]]:
        try:
            with ESPEAK_LOCK:  # eSpeak has one current language for the whole process
                return super().phonemize(text)
        except ImportError:
            if not (extra := _EXTRAS.get(self.config.phoneme_type)):
                raise
            raise NoisyfsError(
                f'the voice {self._name} needs an extra of Piper: pip install "piper-tts[{extra}]"'
            ) from None

    def phonemes_to_ids(self, phonemes: list[str]) -> list[int]:
        """As Piper's, which skips a phoneme that the voice lacks, but with one warning for each."""
        if self.config.phoneme_type != PhonemeType.PINYIN:  # those are syllables, split later
            missing = set(phonemes) - self.config.phoneme_id_map.keys()
            if new := missing - self._missing:
                self._missing |= new
                names = listing(map(repr, sorted(new)))
                logger.warning(f"The voice {self._name} has no sound for {names}, and skips it.")
            phonemes = [phoneme for phoneme in phonemes if phoneme not in missing]
        return super().phonemes_to_ids(phonemes)
