import numpy as np
import pytest
from piper import PiperVoice, SynthesisConfig
from scipy.signal import stft
from scipy.spatial.distance import cdist

from noisyfs.language import ENGLISH
from noisyfs.speech import audio
from noisyfs.speech.piper.engine import Piper
from noisyfs.speech.piper.voices import default_voices, voice_files
from noisyfs.speech.whisper.graphs import FFT_SIZE, mel_filters
from tests.support.speech import SENTENCE, spoken


def decibels(samples):
    power = mel_filters(80).T @ np.abs(stft(samples, nperseg=FFT_SIZE)[2]) ** 2
    return 10 * np.log10(np.maximum(power, 1e-8 * power.max()))


@pytest.mark.parametrize("voice", [*default_voices(ENGLISH), "en_GB-cori-high"])
def test_the_exact_voice_gives_pipers_own_audio(voice):
    original = PiperVoice.load(*voice_files(voice))
    for text in (SENTENCE, "Oh"):
        (chunk,) = original.synthesize(text, SynthesisConfig(noise_scale=0, noise_w_scale=0))
        stock = audio.resample(chunk.audio_float_array, chunk.sample_rate)
        exact = Piper([voice], exact=True, language=ENGLISH).speak(text, voice, 1)
        np.testing.assert_allclose(exact, stock, atol=1e-3)


@pytest.mark.parametrize("voice", default_voices(ENGLISH))
def test_eight_bits_keep_the_spectrum_and_nearly_the_length(voice):
    exact, fast = (
        decibels(Piper(exact=e, language=ENGLISH).speak(SENTENCE, voice, 1)) for e in (True, False)
    )
    assert fast.shape[1] == pytest.approx(exact.shape[1], rel=0.03)
    assert 0 < np.abs(fast.mean(axis=1) - exact.mean(axis=1)).mean() < 1
    # A sound may have moved by a few frames, so each frame is compared with the nearest around it.
    gaps = cdist(fast.T, exact.T, "cityblock") / len(fast)
    is_near = np.abs(np.subtract(*np.indices(gaps.shape))) <= 6
    assert np.where(is_near, gaps, np.inf).min(axis=1).mean() < 3


def test_a_higher_rate_is_faster():
    assert len(spoken(SENTENCE, 1.4)) < 0.9 * len(spoken(SENTENCE))
