"""Checkpoints as people save them, and the front end that feeds them."""

import json

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save_file

import noisyfs
from noisyfs import Clip
from noisyfs.language import ENGLISH
from noisyfs.speech.whisper.engine import Whisper, whisper_weights
from noisyfs.speech.whisper.graphs import mel_filters
from tests.support.builders import write


@pytest.mark.parametrize("bands", [80, 128])
def test_the_mel_filters_are_those_of_transformers(bands):
    theirs = pytest.importorskip("transformers").WhisperFeatureExtractor(bands).mel_filters
    assert np.array_equal(mel_filters(bands).astype("f"), theirs.astype("f"))


def saved_whisper(dtype, generation):
    """A one-layer Whisper that says the same word until it is stopped."""
    random, size, real = np.random.RandomState(0), 64, whisper_weights("base.en", ENGLISH)
    shapes = {"encoder.conv1": (size, 80, 3), "encoder.conv2": (size, size, 3)}
    for side, attentions in {"encoder": ["self"], "decoder": ["self", "encoder"]}.items():
        layer = f"{side}.layers.0"
        shapes |= {f"{layer}.{a}_attn.{p}_proj": (size, size) for a in attentions for p in "qkv"}
        shapes |= {f"{layer}.{a}_attn.out_proj": (size, size) for a in attentions}
        shapes |= {f"{layer}.{a}_attn_layer_norm": (size,) for a in attentions}
        shapes |= {f"{layer}.fc1": (size, size), f"{layer}.fc2": (size, size)}
        shapes |= {f"{layer}.final_layer_norm": (size,), f"{side}.layer_norm": (size,)}
        shapes[f"{side}.embed_positions"] = (1500, size)
    shapes["decoder.embed_tokens"] = (51_864, size)
    tensors = {f"model.{n}.weight": random.normal(0, 0.01, shape) for n, shape in shapes.items()}
    tensors |= {f"model.{name}.bias": np.ones(size) for name in shapes}
    tensors["model.decoder.embed_tokens.weight"][23748] = 1  # " hello"
    sizes = {"d_model": size, "encoder_layers": 1, "decoder_layers": 1, "num_mel_bins": 80}
    write("own/config.json", json.dumps({"model_type": "whisper", "vocab_size": 51_864} | sizes))
    write("own/generation_config.json", json.dumps(generation))
    write("own/tokenizer.json", real.file("tokenizer.json").read_bytes())
    save_file({name: t.astype(dtype) for name, t in tensors.items()}, "own/model.safetensors")
    return "own"


@pytest.mark.parametrize(
    ("dtype", "generation"),
    [
        (ml_dtypes.bfloat16, {}),
        (np.float16, {"suppress_tokens": None, "begin_suppress_tokens": None}),
    ],
)
def test_a_folder_in_half_precision_with_no_suppressed_tokens(dtype, generation):
    whisper = Whisper(saved_whisper(dtype, generation), language=ENGLISH)
    assert set(noisyfs.tokenise(whisper.recognise(Clip(np.zeros(1600, "f"))))) == {"hello"}
    assert (
        Whisper(saved_whisper(dtype, {"suppress_tokens": [1]}), language=ENGLISH).settings
        != whisper.settings
    )
