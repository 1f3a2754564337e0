"""Hypotheses as they are stored and printed, and the figures that sum many of them up."""

from typing import NotRequired

from typing_extensions import TypedDict


class UtteranceRow(TypedDict):
    """A row of a benchmark's `utterances`."""

    id: str
    text: str
    tokens: list[str]
    tags: list[str]
    intent: str


class RankedText(TypedDict):
    """An entry of an n-best list."""

    text: str
    score: float | None


class HypothesisRow(UtteranceRow):
    """A row of `asr_hypotheses` or of `transcribe`; docs/speech.md explains each column."""

    reference: str
    hypothesis: str
    flags: list[str]
    voice: str
    recogniser: str
    acoustics: str
    side: str
    words: int
    substitutions: int
    deletions: int
    insertions: int
    normalised_words: int
    normalised_errors: int
    values: int
    values_kept: int
    corrected: bool


class ErrorSummary(TypedDict):
    """The error rates, in percent, and the flags of some rows."""

    split: NotRequired[str]
    side: NotRequired[str]
    utterances: int
    simulated: NotRequired[bool]
    wer: float
    normalised_wer: float
    oracle_wer: NotRequired[float]  # normalised, of the best entry of each n-best list
    value_survival: float | None
    flags: dict[str, int]
    corrected: int
