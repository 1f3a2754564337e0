import numpy as np
import pytest
from piper import PiperVoice, SynthesisConfig
from scipy.signal import stft

from noisyfs.language import ENGLISH
from noisyfs.speech import audio
from noisyfs.speech.piper.engine import Piper
from noisyfs.speech.piper.voices import default_voices, voice_files
from noisyfs.speech.whisper.graphs import FFT_SIZE, mel_filters
from tests.support.speech import SENTENCE, spoken


def decibels(samples):
    power = mel_filters(80).T @ np.abs(stft(samples, nperseg=FFT_SIZE)[2]) ** 2
    return 10 * np.log10(np.maximum(power, 1e-8 * power.max()))


@pytest.mark.parametrize("voice", default_voices(ENGLISH))
def test_the_rewritten_voice_gives_pipers_own_audio(voice):
    original = PiperVoice.load(*voice_files(voice))
    for text in (SENTENCE, "Oh"):
        (chunk,) = original.synthesize(text, SynthesisConfig(noise_scale=0, noise_w_scale=0))
        stock = audio.resample(chunk.audio_float_array, chunk.sample_rate)
        exact, fast = (
            Piper(exact=e, language=ENGLISH).speak(text, voice, 1) for e in (True, False)
        )
        np.testing.assert_allclose(exact, stock, atol=1e-3)
        assert len(fast) == len(stock)
        assert 0 < np.abs(decibels(fast) - decibels(stock)).mean() < 2


def test_a_higher_rate_is_faster():
    assert len(spoken(SENTENCE, 1.4)) < 0.9 * len(spoken(SENTENCE))
