"""Recognises recordings that have no transcript."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from noisyfs.core.errors import NoisyfsError, listing, problem_lines
from noisyfs.language import Language
from noisyfs.speech.audio import READABLE_SUFFIXES
from noisyfs.speech.budget import Budget
from noisyfs.speech.engines import round_trip
from noisyfs.speech.options import Speech
from noisyfs.speech.requests import Recording


def audio_files(path: str | Path) -> list[Path]:
    """A file, or the audio files anywhere under a folder, in order of name."""
    folder = Path(path)
    if not folder.is_dir():
        return [folder]
    found = [
        file
        for file in sorted(folder.rglob("*"))
        if file.suffix.lower() in READABLE_SUFFIXES and file.is_file()
        if not any(part.startswith(".") for part in file.relative_to(folder).parts)
    ]
    if not found:
        raise NoisyfsError(f"{folder} holds no audio files ({listing(READABLE_SUFFIXES)})")
    return found


def open_recordings(paths: Sequence[Path], places: Sequence[str] = ()) -> list[Recording]:
    """Check every file, and name all the broken ones, each after the place that listed it."""
    recordings, problems = [], []
    for index, path in enumerate(paths):
        try:
            recordings.append(Recording.open(path))
        except NoisyfsError as error:
            problems.append(f"{places[index]}: {error}" if places else str(error))
    if problems:
        raise NoisyfsError(f"{len(problems):,} recordings cannot be used:{problem_lines(problems)}")
    return recordings


def recognise_files(
    paths: Iterable[str | Path],
    speech: Speech | None = None,
    budget: Budget | None = None,
    *,
    language: Language | None = None,
) -> list[list[str]]:
    """Recognise audio files, through the cache.

    Args:
        paths: The files.
        speech: The recogniser and any acoustics. Its `repair` is not applied here.
        budget: One that several calls to paid services share.
        language: The one that is spoken in them.

    Returns:
        Each file's hypotheses, best first: one, unless `speech.n_best` asks for more.
    """
    trip = round_trip(speech or Speech(), language, budget, synthesise=False)
    recordings = open_recordings([Path(path) for path in paths])
    found = trip.rank([trip.request("", recording=recording) for recording in recordings])
    return [[each.text.strip() for each in ranked] for ranked in found]
