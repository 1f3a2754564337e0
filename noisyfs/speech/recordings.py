"""Finds the user's recordings, and checks them before any slow work."""

from collections.abc import Sequence
from pathlib import Path

from noisyfs.core.errors import NoisyfsError, listing, problem_lines
from noisyfs.speech.audio import READABLE_SUFFIXES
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
