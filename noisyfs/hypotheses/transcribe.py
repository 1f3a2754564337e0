"""Chooses the source that the options name, and runs it over a whole corpus."""

from collections.abc import Sequence
from pathlib import Path

from noisyfs.channel.model import SIMULATED
from noisyfs.core.errors import NoisyfsError
from noisyfs.core.outputs import Output
from noisyfs.corpus.corpus import Reader
from noisyfs.corpus.read import Dataset, load_corpus_to_speak
from noisyfs.corpus.utterance import Utterance, language_of_rows
from noisyfs.hypotheses.clips import INDEX, write_clips
from noisyfs.hypotheses.given import FileSource
from noisyfs.hypotheses.options import Aligner, SourceOptions
from noisyfs.hypotheses.rows import HypothesisRow
from noisyfs.hypotheses.simulated import SimulatedSource
from noisyfs.hypotheses.source import HypothesisSource
from noisyfs.hypotheses.spoken import RecordingSource, SynthesisSource
from noisyfs.language import check_same_language
from noisyfs.speech.budget import Budget
from noisyfs.speech.engines import round_trip
from noisyfs.speech.options import Speech


def open_source(
    rows: Sequence[Utterance],
    speech: Speech,
    options: SourceOptions,
    budget: Budget | None = None,
) -> HypothesisSource:
    """The source that the options name.

    Args:
        rows: The utterances to be recognised.
        speech: The engines and acoustics, and any repair.
        options: A file of hypotheses or recordings, a target WER, and the aligner.
        budget: One that several sources share.
    """
    source = _open_unrepaired(rows, speech, options, budget)
    if speech.repair is not None:
        from noisyfs.repair.file import load_repair

        source.repair = repair = load_repair(speech.repair)
        check_same_language("the repair", repair.language, "the corpus", rows[0].language)
        source.settings |= {"repair": repair.settings}
    return source


def _open_unrepaired(
    rows: Sequence[Utterance],
    speech: Speech,
    options: SourceOptions,
    budget: Budget | None,
) -> HypothesisSource:
    if options.hypotheses:
        if options.audio or options.target_wer is not None or not speech.sounds_like(Speech()):
            raise NoisyfsError("--hypotheses takes the place of speech: drop the speech options")
        return FileSource(rows, Path(options.hypotheses), options.aligner, speech.n_best)
    if speech.asr == SIMULATED:
        if options.audio:
            raise NoisyfsError("--asr simulated works on text, and cannot hear --audio")
        return SimulatedSource(rows, speech, options)
    if options.target_wer is not None and speech.snr_db is not None:
        raise NoisyfsError("give --target-wer or --snr-db, not both")
    language = language_of_rows(rows, "the corpus")
    trip = round_trip(speech, language, budget, synthesise=not options.audio)
    return (RecordingSource if options.audio else SynthesisSource)(rows, trip, options)


def transcribe(
    corpus: Dataset,
    speech: Speech | None = None,
    *,
    hypotheses: str | Path | None = None,
    audio: str | Path | None = None,
    target_wer: float | None = None,
    aligner: Aligner = "sound",
    keep_audio: str | Path | None = None,
    language: str | None = None,
    reader: Reader | str | None = None,
    overwrite: bool = False,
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
        language: Such as `de`; by default the one that the file names.
        reader: Your own corpus reader, as an object or as `module:Class`.
        overwrite: Replaces an index in `keep_audio` that was edited, or is not noisyfs's.

    Returns:
        A row for each utterance, as in a benchmark's `asr_hypotheses`.
    """
    options = SourceOptions(hypotheses, audio, target_wer, aligner)
    index = None
    if keep_audio:
        index = Output(Path(keep_audio, INDEX), overwrite, [audio, hypotheses], "--keep-audio")
    rows = load_corpus_to_speak(corpus, reader, language=language)
    source = open_source(rows, speech or Speech(), options)
    found = source.recognise()
    if index and (lines := write_clips(source, found, index.path.parent)):
        index.write(lines)
    return [hypothesis.to_row() for hypothesis in found]
