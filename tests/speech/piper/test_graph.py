import numpy as np
import pytest
from piper import PiperVoice, SynthesisConfig

from noisyfs.language import ENGLISH
from noisyfs.speech import audio
from noisyfs.speech.piper.engine import Piper
from noisyfs.speech.piper.voices import default_voices, voice_files
from tests.support.speech import SENTENCE, spoken


@pytest.mark.parametrize("voice", default_voices(ENGLISH))
@pytest.mark.parametrize("text", [SENTENCE, "Oh"])
def test_the_rewritten_voice_gives_pipers_own_audio(voice, text):
    options = SynthesisConfig(noise_scale=0, noise_w_scale=0)
    (chunk,) = PiperVoice.load(*voice_files(voice)).synthesize(text, options)
    stock = audio.resample(chunk.audio_float_array, chunk.sample_rate)
    np.testing.assert_allclose(Piper(language=ENGLISH).speak(text, voice, 1.0), stock, atol=1e-3)


def test_a_higher_rate_is_faster():
    assert len(spoken(SENTENCE, 1.4)) < 0.9 * len(spoken(SENTENCE))
