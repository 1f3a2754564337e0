"""Recognisers that run in Transformers: any CTC model, and Whisper on a GPU."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from noisyfs.core.weights import Weights
from noisyfs.language.aloud import in_own_script
from noisyfs.language.profile import ENGLISH, current_language, in_own_language
from noisyfs.speech.audio import SAMPLE_RATE, resample, split_at_pauses
from noisyfs.speech.interfaces import Clip, Recogniser, loaded_once
from noisyfs.speech.whisper.decoding import MAX_TOKENS
from noisyfs.speech.whisper.engine import WINDOW_SECONDS, whisper_weights

DEFAULT_CTC_MODEL = "facebook/wav2vec2-base-960h"


@loaded_once
def _load(weights: Weights, network_class: str, device: str) -> tuple[Any, Any]:
    import transformers

    network = weights.load_network(getattr(transformers, network_class), device)
    return weights.load(transformers.AutoProcessor), network


class _TorchRecogniser(Recogniser):
    """One clip at a time: in a batch, padding would let clips change each other's text."""

    def __init__(self, engine: str, weights: Weights, network_class: str, device: str) -> None:
        self._engine, self._weights = engine, weights
        self._network_class, self._device = network_class, device

    @property
    def settings(self) -> dict[str, Any]:
        return {
            "engine": self._engine,
            "model": self._weights.name,
            "revision": self._weights.revision,
            "runtime": f"torch-{self._device.partition(':')[0]}",
        }

    @contextmanager
    def running(self) -> Iterator[None]:
        _load(self._weights, self._network_class, self._device)
        yield

    def recognise(self, clip: Clip) -> str:
        processor, network = _load(self._weights, self._network_class, self._device)
        rate, texts = processor.feature_extractor.sampling_rate, []
        for part in split_at_pauses(clip.samples, WINDOW_SECONDS):
            # A convolutional front end needs more samples than its first kernel is wide.
            samples = np.pad(part, (0, max(0, SAMPLE_RATE // 10 - len(part))))
            inputs = processor.feature_extractor(
                resample(samples, SAMPLE_RATE, rate), sampling_rate=rate, return_tensors="pt"
            )
            texts.append(self._decode(processor, network, inputs.to(network.device)).strip())
        return " ".join(texts)

    @abstractmethod
    def _decode(self, processor: Any, network: Any, inputs: Any) -> str: ...


class CTC(_TorchRecogniser):
    def __init__(self, model: str = DEFAULT_CTC_MODEL, device: str = "cpu") -> None:
        super().__init__("ctc", Weights.find(model), "AutoModelForCTC", device)

    def _decode(self, processor: Any, network: Any, inputs: Any) -> str:
        return processor.tokenizer.decode(network(**inputs).logits[0].argmax(-1).tolist())


class TorchWhisper(_TorchRecogniser):
    def __init__(self, model: str | None = None, device: str = "cuda") -> None:
        super().__init__("whisper", whisper_weights(model), "AutoModelForSpeechSeq2Seq", device)
        self.language = current_language().code

    @property
    def settings(self) -> dict[str, Any]:
        return super().settings | ({"language": self.language} if self.language != ENGLISH else {})

    @in_own_language
    def _decode(self, processor: Any, network: Any, inputs: Any) -> str:
        is_multilingual = getattr(network.generation_config, "is_multilingual", False)
        task = {"language": current_language().iso, "task": "transcribe"} if is_multilingual else {}
        tokens = network.generate(
            **inputs, **task, do_sample=False, num_beams=1, max_new_tokens=MAX_TOKENS
        )
        return in_own_script(processor.tokenizer.decode(tokens[0], skip_special_tokens=True))
