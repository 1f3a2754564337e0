"""What is to be recognised, and the keys that its audio and its hypothesis are cached under."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from noisyfs.core.hashing import content_hash, file_hash
from noisyfs.speech.audio import SAMPLE_RATE, read_audio
from noisyfs.speech.interfaces import Recogniser


@dataclass(frozen=True)
class Recording:
    """An audio file that is known to be readable."""

    path: Path
    sha256: str
    seconds: float

    @classmethod
    def open(cls, path: Path) -> "Recording":
        """Decode the file now, so that a broken one is found before any slow work."""
        seconds = len(read_audio(path)) / SAMPLE_RATE
        return cls(path, file_hash(path), seconds)


@dataclass(frozen=True)
class ClipRequest:
    """A clip to be recognised: one text, by one voice, under drawn acoustics."""

    text: str  # empty for a recording that has no transcript
    script: str  # the text as the synthesiser gets it, with the user's pronunciations
    voice: str
    acoustics: dict[str, Any]
    recording: Recording | None
    source_key: str  # names the audio before it is degraded
    key: str  # names the hypothesis

    @property
    def clip_key(self) -> str:
        """Names the degraded audio, whatever recognises it."""
        return content_hash(self.source_key, self.acoustics)

    @property
    def label(self) -> str:
        """Names the clip in a message."""
        return str(self.recording.path) if self.recording else repr(self.text)

    @property
    def rate(self) -> float:
        """The speaking rate."""
        return self.acoustics.get("rate", 1.0)


def hypothesis_key(source_key: str, acoustics: dict[str, Any], recogniser: Recogniser) -> str:
    """The cache's key for what a recogniser hears in this audio, under these acoustics."""
    return content_hash(source_key, acoustics, (type(recogniser).__name__, recogniser.settings))
