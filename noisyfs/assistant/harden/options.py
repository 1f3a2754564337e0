"""The options of `harden`."""

from dataclasses import dataclass
from pathlib import Path

from noisyfs.assistant.options import AssistantOptions
from noisyfs.core.options import option


@dataclass(frozen=True)
class HardenOptions(AssistantOptions):
    """What is spoken and scored, and where the results go."""

    topic = "Options"
    # A repair knows the whole corpus whatever is spoken.
    max_utterances: int = option(
        200, "A larger corpus is sampled evenly by intent.", ge=1, topic=AssistantOptions.topic
    )
    out: str | Path | None = option(
        None, "The copy, with synonyms.", path="always", shown="NAME-hardened, here"
    )
    repair_out: str | Path | None = option(
        None, "The repair.", path="always", shown="NAME.repair.json, beside the copy"
    )
    transcribe_vocabulary: str | Path | None = option(
        None, "Also write a custom vocabulary for Amazon Transcribe.", path="always"
    )
    whisper_prompt: str | Path | None = option(
        None, "Also write a prompt for a Whisper of your own.", path="always"
    )
    key_terms: str | Path | None = option(
        None, "Also write key terms for a hosted recogniser, one a line.", path="always"
    )
    check: bool = option(True, "Measure the gain and the harm, and turn off a step that harms.")
    overwrite: bool = option(
        False, "Replace files that noisyfs did not write, or that were edited."
    )
