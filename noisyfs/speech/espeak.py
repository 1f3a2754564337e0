"""The eSpeak NG synthesiser: robotic, but it speaks every language and downloads nothing."""

import shutil
import subprocess
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from noisyfs.core.errors import NoisyfsError, first_line
from noisyfs.language import Language
from noisyfs.speech.audio import decode
from noisyfs.speech.interfaces import Synthesiser

_PROGRAM = "espeak-ng"
_VARIANTS = ("m3", "f3")  # a man's voice and a woman's
_WORDS_A_MINUTE = 150  # its own 175 is recognised worse


def _run(*options: str, text: str = "") -> bytes:
    """Run eSpeak. The text goes through standard input, so it cannot be mistaken for an option."""
    if not (program := shutil.which(_PROGRAM)):
        raise NoisyfsError(
            f"--tts espeak needs the program {_PROGRAM}. Install it with "
            f"`apt install {_PROGRAM}` or `brew install {_PROGRAM}`."
        )
    done = subprocess.run([program, *options], input=text.encode(), capture_output=True)
    if done.returncode:
        raise NoisyfsError(f"{_PROGRAM} failed: {first_line(done.stderr.decode(errors='replace'))}")
    return done.stdout


class ESpeak(Synthesiser):
    """A voice is one of eSpeak's languages with a variant, such as `de+f3`."""

    thread_safe = True

    def __init__(self, voices: Sequence[str] = (), *, language: Language) -> None:
        self.voices = tuple(voices or (f"{language.espeak}+{v}" for v in _VARIANTS))

    @cached_property
    def settings(self) -> dict[str, Any]:
        version = _run("--version").decode().partition("Data at")[0].split()[-1]
        return {"engine": "espeak", "revision": version, "words_a_minute": _WORDS_A_MINUTE}

    def _say(self, text: str, voice: str, *options: str) -> bytes:
        return _run("--stdin", "-b", "1", "-v", voice, *options, text=text)

    def phonemes(self, text: str) -> str:
        return " ".join(self._say(text, self.voices[0], "-q", "--ipa").decode().split())

    def speak(self, text: str, voice: str, rate: float) -> np.ndarray:
        content = self._say(text, voice, "--stdout", "-s", str(round(_WORDS_A_MINUTE * rate)))
        return decode(content) if content else np.zeros(1, np.float32)
