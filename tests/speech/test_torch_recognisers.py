"""The GPU's code, run on the CPU."""

import numpy as np
import pytest

import noisyfs
from noisyfs import Clip
from noisyfs.language import ENGLISH
from noisyfs.speech.audio import SAMPLE_RATE
from noisyfs.speech.torch_recognisers import CTC, TorchWhisper
from tests.support.speech import SENTENCE, spoken

torch = pytest.importorskip("torch", reason="needs the torch extra")


def test_ctc_hears_a_clear_sentence():
    assert ENGLISH.normalised_wer([SENTENCE], [CTC().recognise(Clip(spoken(SENTENCE)))]) < 30


def test_a_batch_gives_each_clip_the_text_that_it_gets_alone():
    whisper = TorchWhisper("tiny", "cpu", language=ENGLISH)
    clips = [Clip(spoken(text)) for text in ("Yes.", SENTENCE)]
    texts = whisper.recognise_batch(clips)
    assert texts == [whisper.recognise(clip) for clip in clips]
    assert noisyfs.tokenise(texts[1]) == noisyfs.tokenise(SENTENCE)


def test_batches_shrink_to_fit_and_a_long_clip_is_joined_again(monkeypatch):
    sizes = []

    def decode(self, processor, network, inputs):
        sizes.append(size := len(inputs.input_features))
        if size > 2:
            raise torch.OutOfMemoryError
        return [f"{len(sizes)}.{n}" for n in range(size)]

    monkeypatch.setattr(TorchWhisper, "_decode", decode)
    clips = [Clip(np.zeros(seconds * SAMPLE_RATE, "f")) for seconds in (1, 40, 1)]
    texts = TorchWhisper("tiny", "cpu", language=ENGLISH).recognise_batch(clips)
    assert (sizes, texts) == ([4, 2, 2], ["2.0", "2.1 3.0", "3.1"])
