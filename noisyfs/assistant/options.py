"""The options that `audit` and `harden` share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from noisyfs.core.options import LanguageOptions, option


@dataclass(frozen=True)
class AssistantOptions(LanguageOptions):
    """How much of a corpus is spoken, under which conditions, and which NLU is scored."""

    topic = "What to test"
    model: Any = option("recommended", "The model to score: a name, a folder or MODULE:CLASS.")
    presets: Sequence[str] = option(("clean", "cafe", "phone"), "Acoustic conditions.")
    max_utterances: int = option(1_000, "A larger corpus is sampled evenly by intent.", ge=1)
    catalogue: Any = option(None, "More known values: slot, value, synonym.", path="always")
    endpoint: str | None = option(
        None, "The URL of Rasa's /model/parse. A token is read from NOISYFS_ENDPOINT_TOKEN."
    )
    timeout: float = option(10.0, "Seconds to wait for each answer.", gt=0, le=3_600)
    concurrency: int = option(4, "Requests to the endpoint at once.", ge=1, le=64)
