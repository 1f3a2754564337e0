"""Chooses the source that the options name, and runs it over a whole corpus."""

from collections.abc import Sequence
from pathlib import Path

from noisyfs.channel.model import SIMULATED
from noisyfs.core.errors import NoisyfsError
from noisyfs.corpus.corpus import Reader
from noisyfs.corpus.read import Dataset, load_corpus
from noisyfs.corpus.utterance import Utterance
from noisyfs.hypotheses.clips import save_clips
from noisyfs.hypotheses.given import FileSource
from noisyfs.hypotheses.options import Aligner, SourceOptions
from noisyfs.hypotheses.rows import HypothesisRow
from noisyfs.hypotheses.simulated import SimulatedSource
from noisyfs.hypotheses.source import HypothesisSource
from noisyfs.hypotheses.spoken import RecordingSource, SynthesisSource
from noisyfs.speech.budget import Budget
from noisyfs.speech.engines import round_trip
from noisyfs.speech.options import Speech


def open_source(
    rows: Sequence[Utterance], speech: Speech, options: SourceOptions, budget: Budget | None = None
) -> HypothesisSource:
    """One of the four sources. `budget` is one that several of them share."""
    if options.hypotheses:
        if options.audio or options.target_wer is not None or not speech.sounds_like(Speech()):
            raise NoisyfsError("--hypotheses takes the place of speech: drop the speech options")
        return FileSource(rows, Path(options.hypotheses), options.aligner)
    if speech.asr == SIMULATED:
        if options.audio:
            raise NoisyfsError("--asr simulated works on text, and cannot hear --audio")
        return SimulatedSource(rows, speech, options)
    if options.target_wer is not None and speech.snr_db is not None:
        raise NoisyfsError("give --target-wer or --snr-db, not both")
    if options.audio:
        return RecordingSource(rows, round_trip(speech, budget, synthesise=False), options)
    return SynthesisSource(rows, round_trip(speech, budget), options)


def transcribe(
    corpus: Dataset,
    speech: Speech | None = None,
    *,
    hypotheses: str | Path | None = None,
    audio: str | Path | None = None,
    target_wer: float | None = None,
    aligner: Aligner = "sound",
    keep_audio: str | Path | None = None,
    reader: Reader | str | None = None,
) -> list[HypothesisRow]:
    """Speak a corpus, recognise it, and project its slot labels onto what was heard.

    Args:
        corpus: A path, a built-in corpus's name, or rows.
        speech: The engines and acoustics; by default Piper and Whisper, with no noise.
        hypotheses: A file of your recogniser's output, to use in place of speech.
        audio: A manifest of recordings, to use in place of synthesis.
        target_wer: Adds the noise that gives this normalised word error rate, in percent.
        aligner: How labels are projected.
        keep_audio: A folder to save the clips in.
        reader: Your own corpus reader, as an object or as `module:Class`.

    Returns:
        A row for each utterance, as in a benchmark's `asr_hypotheses`.
    """
    options = SourceOptions(hypotheses, audio, target_wer, aligner)
    source = open_source(load_corpus(corpus, reader), speech or Speech(), options)
    found = source.recognise()
    if keep_audio:
        save_clips(source, found, Path(keep_audio))
    return [hypothesis.to_row() for hypothesis in found]
