"""A recogniser behind OpenAI's transcription protocol: yours, or a provider's."""

from typing import Any

import numpy as np
from urllib3 import encode_multipart_formdata

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.http.client import RefusedError, ServiceError
from noisyfs.core.http.openai import openai_client, unpriced_requests
from noisyfs.core.textfiles import mend_surrogates
from noisyfs.language import Language
from noisyfs.speech import audio
from noisyfs.speech.interfaces import Clip, ClipError, Recogniser

KEY_VARIABLE = "NOISYFS_ASR_KEY"
_TIMEOUT_S = 120  # a server may load its model for the first request
_USUAL_CONCURRENCY = 4
_FEWEST_SAMPLES = audio.SAMPLE_RATE // 5  # OpenAI refuses a clip of under 0.1 s
_TOO_LARGE = 413


class HostedRecogniser(Recogniser):
    """Sends each clip as a WAV file. Off loopback it is taken to be a paid service.

    Args:
        url: The service's address, which usually ends in `/v1`.
        model: Its name for the model.
        language: What is spoken.
        concurrency: Requests at once.
    """

    thread_safe = True

    def __init__(
        self, url: str, model: str | None, language: Language, concurrency: int | None = None
    ) -> None:
        advice = dict.fromkeys((408, 429), "Lower --workers.")
        if not model:
            advice |= dict.fromkeys((400, 422), "Name its model with --asr-model.")
        route = "audio/transcriptions"
        self._client = openai_client(url, route, "--asr", KEY_VARIABLE, _TIMEOUT_S, advice)
        self._fields = {"language": language.iso} | ({"model": model} if model else {})
        self.language, self.requests_in_flight = language, concurrency or _USUAL_CONCURRENCY

    @property
    def settings(self) -> dict[str, Any]:
        return {"engine": "hosted", "address": self._client.address.name, **self._fields}

    @property
    def is_paid(self) -> bool:
        return bool(self.unpriced(1))

    def unpriced(self, clips: int) -> dict[str, int]:
        return unpriced_requests(self._client, clips)

    def recognise(self, clip: Clip) -> str:
        samples = np.pad(clip.samples, (0, max(_FEWEST_SAMPLES - len(clip.samples), 0)))
        file = "clip.wav", audio.encode(samples, "WAV"), "audio/wav"
        form = encode_multipart_formdata({**self._fields, "response_format": "json", "file": file})
        try:
            return self._client.post(*form, _transcript)
        except NoisyfsError as error:
            if isinstance(error, RefusedError) and error.status == _TOO_LARGE:
                raise ClipError(str(error)) from None
            raise ServiceError(f"{self._client.address.name} failed: {error}") from None


def _transcript(answer: Any) -> str:
    """whisper.cpp sends its errors with status 200, and they must not be taken for silence."""
    if not isinstance(answer, dict) or not isinstance(answer.get("text"), str):
        raise NoisyfsError("the answer has no `text`")
    return mend_surrogates(answer["text"]).strip()
