"""Drives the real Coqui library with a tiny, untrained VITS model.

Coqui needs matching builds of torch, torchaudio and torchcodec, so run this in a venv of its own:

    pip install torch==2.9.1 "torchaudio==2.9.*" "torchcodec==0.9.*" -e ".[coqui]" pytest hypothesis
"""

from pathlib import Path

import numpy as np
import pytest

import noisyfs
from noisyfs.speech.coqui import Coqui
from tests.support.builders import DEMO_TEST_ROWS

pytest.importorskip("TTS", reason="needs the coqui extra, in a venv of its own")


@pytest.fixture
def tiny_model():
    import torch
    from TTS.tts.configs.vits_config import VitsArgs, VitsConfig
    from TTS.tts.models.vits import Vits

    sizes = VitsArgs(
        hidden_channels=16,
        hidden_channels_ffn_text_encoder=16,
        num_layers_text_encoder=1,
        num_layers_posterior_encoder=1,
        num_layers_flow=1,
        upsample_initial_channel_decoder=16,
        init_discriminator=False,
    )
    config = VitsConfig(model_args=sizes, text_cleaner="english_cleaners")
    Path("tiny").mkdir()
    torch.manual_seed(0)
    torch.save({"model": Vits(config).state_dict()}, "tiny/model.pth")
    config.save_json("tiny/config.json")
    return str(Path("tiny").resolve())


def test_coqui_repeats_itself_and_follows_the_rate(tiny_model):
    coqui, text = Coqui(tiny_model), "Set an alarm for seven."
    first, slow, again = (coqui.speak(text, "default", rate) for rate in (1.0, 0.5, 1.0))
    assert np.array_equal(first, again)
    assert len(slow) > len(first)
    assert 0 < np.abs(first).max() < 1.2


def test_coqui_goes_through_the_pipeline(tiny_model, cli):
    speech = noisyfs.Speech(tts="coqui", tts_model=tiny_model, asr_model="tiny.en")
    (row,) = noisyfs.transcribe(DEMO_TEST_ROWS[:1], speech)
    assert (row["voice"], row["reference"]) == ("default", DEMO_TEST_ROWS[0].text)
    assert row["normalised_errors"] > 0  # an untrained model says no words
    stderr = cli("transcribe demo --tts coqui --voices p225 --tts-model", tiny_model, code=1).stderr
    assert "has no voice p225" in stderr


def test_the_default_model_is_permissively_licensed():
    from TTS.utils.manage import ModelManager

    from noisyfs.speech.coqui import DEFAULT_MODEL

    kind, language, corpus, name = DEFAULT_MODEL.split("/")
    listed = ModelManager().models_dict[kind][language][corpus][name]
    assert listed["license"].lower() == "apache 2.0"
