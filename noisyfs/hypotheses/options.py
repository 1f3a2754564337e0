"""The options that choose where hypotheses come from."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from noisyfs.core.options import Options, option

Aligner = Literal["sound", "word"]


@dataclass(frozen=True)
class SourceOptions(Options):
    """With no file named, the text is synthesised, or simulated if `Speech` says so."""

    topic = "Hypotheses"
    hypotheses: str | Path | None = option(None, "Your recogniser's output.", path="always")
    audio: str | Path | None = option(None, "A manifest of your recordings.", path="always")
    target_wer: float | None = option(None, "Find the noise that gives this normalised WER.")
    aligner: Aligner = option("sound", "How slot labels are projected.")
