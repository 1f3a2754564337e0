"""The options of `audit` and `harden`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from noisyfs.core.options import Options, option


@dataclass(frozen=True)
class AssistantOptions(Options):
    """How much of a corpus is spoken, under which conditions, and which model is scored."""

    topic = "What to test"
    model: Any = option("recommended", "The model to score: a name, a folder or MODULE:CLASS.")
    presets: Sequence[str] = option(("clean", "cafe", "phone"), "Acoustic conditions.")
    max_utterances: int = option(1_000, "A larger corpus is sampled evenly by intent.", ge=1)
