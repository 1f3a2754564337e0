"""The options that `audit` and `harden` share."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from noisyfs.core.options import LanguageOptions, Options, option
from noisyfs.models.chat.options import ChatOptions

DEFAULT_PRESETS = ("clean", "cafe", "phone")
ENDPOINT_TIMEOUT_S = 10.0


@dataclass(frozen=True)
class _TestOptions(Options):
    topic = "What to test"
    model: Any = option(
        None,
        "The NLU: a model's name or folder, MODULE:CLASS, or hassil.",
        shown="recommended; hassil for Home Assistant's sentences",
        python="The NLU: a model's name or folder, `module:Class`, `hassil`, or an object with "
        "`parse`, or with `predict` and perhaps `fit`. An object is left as it is.",
    )
    endpoint: str | None = option(
        None, "The URL of Rasa's /model/parse. A token is read from NOISYFS_ENDPOINT_TOKEN."
    )
    timeout: float | None = option(
        None, "Seconds to wait for each answer.", gt=0, le=3_600, shown="10; 120 for --llm"
    )
    concurrency: int = option(4, "Requests to the NLU at once.", ge=1, le=64)
    presets: Sequence[str] | None = option(
        None, "Acoustic conditions.", shown="clean,cafe,phone; recordings as they are"
    )
    max_utterances: int = option(1_000, "A larger corpus is sampled evenly by intent.", ge=1)
    catalogue: Any = option(None, "More known values: slot, value, synonym.", path="always")
    audio: str | Path | None = option(None, "A manifest of your recordings.", path="always")
    hypotheses: str | Path | None = option(None, "Your recogniser's output.", path="always")


@dataclass(frozen=True)
class AssistantOptions(ChatOptions, _TestOptions, LanguageOptions):
    """Which NLU is scored, on how much of a corpus, and how that is heard."""

    topic = _TestOptions.topic

    def conditions(self, preset: str = "clean") -> Sequence[str]:
        """The presets to hear under. `preset` is that of the speech options."""
        if self.presets is not None:
            return [self.presets] if isinstance(self.presets, str) else self.presets
        return [preset] if self.audio or preset != "clean" else DEFAULT_PRESETS
