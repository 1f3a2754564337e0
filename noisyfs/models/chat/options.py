"""The options that name a language model, for `audit`, `harden` and `evaluate`."""

from dataclasses import dataclass
from typing import Any

from noisyfs.core.options import Options, option


@dataclass(frozen=True)
class ChatOptions(Options):
    """A model behind OpenAI's chat protocol, and what it is told."""

    topic = "A language model"
    llm: str | None = option(
        None, "The URL of a chat API, ending in /v1. A key is read from NOISYFS_LLM_KEY."
    )
    llm_model: str | None = option(None, "The model's name at that URL.")
    tools: Any = option(None, "A JSON file with the request's `tools` list.", path="always")
    system_prompt: Any = option(None, "A text file with the system prompt.", path="always")
