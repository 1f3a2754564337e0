"""The Amazon Polly synthesiser."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from xml.sax.saxutils import escape

import numpy as np

from noisyfs.core.errors import NoisyfsError, listing
from noisyfs.language import Language, find_language
from noisyfs.speech.audio import SAMPLE_RATE
from noisyfs.speech.aws.client import Account, aws_errors
from noisyfs.speech.interfaces import ClipError, Synthesiser, check_voice

USD_PER_MILLION_CHARACTERS = {"standard": 4, "neural": 16, "generative": 30, "long-form": 100}
_MAX_CHARACTERS = 3_000


class Polly(Synthesiser):
    """Speech from Amazon Polly, which is paid for by the character."""

    thread_safe = True
    requests_in_flight = 8

    def __init__(
        self,
        voices: Sequence[str] = (),
        engine: str = "standard",
        account: Account | None = None,
        usd_per_million_characters: float | None = None,
        *,
        language: Language,
    ) -> None:
        if engine not in USD_PER_MILLION_CHARACTERS:
            raise NoisyfsError(f"Polly's engines are {listing(USD_PER_MILLION_CHARACTERS)}")
        self._language = language
        self.voices = tuple(voices or language.polly)
        if not self.voices:
            raise NoisyfsError(f"name Polly's voices for {language.name} with --voices")
        self._engine = engine
        self._account = account or Account()
        self._price = usd_per_million_characters or USD_PER_MILLION_CHARACTERS[engine]

    @property
    def settings(self) -> dict[str, Any]:
        return {"engine": "polly", "model": f"polly-{self._engine}"}

    def cost_usd(self, text: str) -> float:
        return len(text) * self._price / 1e6

    @contextmanager
    def running(self) -> Iterator[None]:
        rates = {"SynthesizeSpeech": 80.0 if self._engine == "standard" else 8.0}
        self._client = self._account.client("polly", self.requests_in_flight, rates)
        self._slots = threading.Semaphore(self.requests_in_flight)
        with aws_errors():
            pages = self._client.get_paginator("describe_voices").paginate(Engine=self._engine)
            offered = {voice["Id"]: voice for page in pages for voice in page["Voices"]}
        if unknown := [voice for voice in self.voices if voice not in offered]:
            raise NoisyfsError(
                f"Polly's {self._engine} engine has no voice {listing(unknown)} in this region. "
                f"It has {listing(sorted(offered), 200)}."
            )
        self._locales = {voice: self._choose_locale(offered[voice]) for voice in self.voices}
        yield

    def _choose_locale(self, voice: dict[str, Any]) -> dict[str, str]:
        """What a request must add to make a bilingual voice speak its second language."""
        locales = [voice.get("LanguageCode", ""), *voice.get("AdditionalLanguageCodes", ())]
        check_voice(voice["Id"], locales, self._language)
        ours = [
            c for c in locales if (found := find_language(c)) and found.iso == self._language.iso
        ]
        return {"LanguageCode": ours[0]} if ours and ours[0] != locales[0] else {}

    def speak(self, text: str, voice: str, rate: float) -> np.ndarray:
        if len(text) > _MAX_CHARACTERS:
            raise ClipError(f"Polly takes at most {_MAX_CHARACTERS:,} characters")
        content = {"Text": text, "TextType": "text"}
        if rate != 1:
            escaped = escape(text, {'"': "&quot;", "'": "&apos;"})
            ssml = f'<speak><prosody rate="{rate:.0%}">{escaped}</prosody></speak>'
            content = {"Text": ssml, "TextType": "ssml"}
        with self._slots, aws_errors():
            response = self._client.synthesize_speech(
                **content,
                **self._locales[voice],
                VoiceId=voice,
                Engine=self._engine,
                OutputFormat="pcm",
                SampleRate=str(SAMPLE_RATE),
            )
            return np.frombuffer(response["AudioStream"].read(), "<i2").astype(np.float32) / 32768
