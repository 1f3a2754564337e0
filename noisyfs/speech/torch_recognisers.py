"""Recognisers that run in Transformers: any CTC model, and Whisper on a GPU."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

import numpy as np

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.extras import require_extra
from noisyfs.core.weights import Weights
from noisyfs.language import ENGLISH, Language
from noisyfs.speech.audio import SAMPLE_RATE, resample, split_at_pauses
from noisyfs.speech.interfaces import Clip, Recogniser, loaded_once
from noisyfs.speech.whisper.decoding import MAX_TOKENS
from noisyfs.speech.whisper.engine import WINDOW_SECONDS, whisper_weights

DEFAULT_CTC_MODEL = "facebook/wav2vec2-base-960h"
_FEWEST_SAMPLES = SAMPLE_RATE // 10  # a convolutional front end needs more than its kernel's width


@loaded_once
def _load(weights: Weights, network_class: str, device: str) -> tuple[Any, Any]:
    import transformers

    network = weights.load_network(getattr(transformers, network_class), device)
    return weights.load(transformers.AutoProcessor), network


class _TorchRecogniser(Recogniser):
    """Cuts clips into windows, and runs `batch_size` of those through a network at a time."""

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
        return self.recognise_batch([clip])[0]

    def recognise_batch(self, clips: Sequence[Clip]) -> list[str]:
        windows = [split_at_pauses(clip.samples, WINDOW_SECONDS) for clip in clips]
        texts = self._transcribe([window for parts in windows for window in parts])
        return [" ".join(islice(texts, len(parts))) for parts in windows]

    def _transcribe(self, windows: list[np.ndarray]) -> Iterator[str]:
        """Each window's text. Whenever the device runs out of memory, batches are halved."""
        import torch

        processor, network = _load(self._weights, self._network_class, self._device)
        rate = processor.feature_extractor.sampling_rate
        while batch := windows[: self.batch_size]:
            padded = (np.pad(each, (0, max(0, _FEWEST_SAMPLES - len(each)))) for each in batch)
            inputs = processor.feature_extractor(
                [resample(each, SAMPLE_RATE, rate) for each in padded],
                sampling_rate=rate,
                return_tensors="pt",
            )
            try:
                texts = self._decode(processor, network, inputs.to(network.device))
            except torch.OutOfMemoryError:
                if len(batch) == 1:
                    raise NoisyfsError(
                        f"{self._weights.name} does not fit in the memory of {self._device}. "
                        "Name a smaller --asr-model, or use --device cpu."
                    ) from None
                self.batch_size = len(batch) // 2
                continue
            yield from (text.strip() for text in texts)
            windows = windows[len(batch) :]

    @abstractmethod
    def _decode(self, processor: Any, network: Any, inputs: Any) -> list[str]: ...


class CTC(_TorchRecogniser):
    """A CTC model, one clip at a time: in a batch, the padding would change a clip's text."""

    def __init__(self, model: str = DEFAULT_CTC_MODEL, device: str = "cpu") -> None:
        require_extra("torch", "--asr ctc")
        super().__init__("ctc", Weights.find(model), "AutoModelForCTC", device)

    def _decode(self, processor: Any, network: Any, inputs: Any) -> list[str]:
        return [processor.tokenizer.decode(network(**inputs).logits[0].argmax(-1).tolist())]


class TorchWhisper(_TorchRecogniser):
    """Whisper in batches. Every window is padded to 30 s, so no clip changes another's text."""

    batch_size = 16

    def __init__(
        self, model: str | None = None, device: str = "cuda", *, language: Language
    ) -> None:
        require_extra("torch", f"--device {device}")
        weights, self.language = whisper_weights(model, language), language
        super().__init__("whisper", weights, "AutoModelForSpeechSeq2Seq", device)

    @property
    def settings(self) -> dict[str, Any]:
        named = {"language": self.language.code} if self.language != ENGLISH else {}
        return super().settings | named

    def _decode(self, processor: Any, network: Any, inputs: Any) -> list[str]:
        is_multilingual = getattr(network.generation_config, "is_multilingual", False)
        task = {"language": self.language.iso, "task": "transcribe"} if is_multilingual else {}
        tokens = network.generate(
            **inputs, **task, do_sample=False, num_beams=1, max_new_tokens=MAX_TOKENS
        )
        texts = processor.tokenizer.batch_decode(tokens, skip_special_tokens=True)
        return [self.language.in_own_script(text) for text in texts]
