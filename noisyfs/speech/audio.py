"""Audio as 16 kHz mono float samples, and the files that hold it."""

import io
import warnings
from pathlib import Path

import numpy as np
import soundfile
import soxr

from noisyfs.core.errors import NoisyfsError

SAMPLE_RATE = 16_000
MAX_SECONDS = 600
AUDIO_SUFFIXES = (".wav", ".flac", ".mp3", ".ogg", ".opus")
_FFMPEG_SUFFIXES = (".m4a", ".mp4", ".aac", ".webm", ".amr")
READABLE_SUFFIXES = AUDIO_SUFFIXES + _FFMPEG_SUFFIXES


def resample(samples: np.ndarray, rate: int, new_rate: int = SAMPLE_RATE) -> np.ndarray:
    samples = np.asarray(samples, np.float32)
    return samples if rate == new_rate else soxr.resample(samples, rate, new_rate)


def encode(
    samples: np.ndarray, container: str = "FLAC", codec: str = "PCM_16", rate: int = SAMPLE_RATE
) -> bytes:
    """The content of an audio file, in one of libsndfile's formats."""
    buffer = io.BytesIO()
    filled = samples if len(samples) else np.zeros(1)  # an empty FLAC stream cannot be read back
    soundfile.write(buffer, np.clip(filled, -1, 32767 / 32768), rate, codec, format=container)
    return buffer.getvalue()


def decode(content: bytes) -> np.ndarray:
    samples, rate = soundfile.read(io.BytesIO(content), dtype="float32", always_2d=True)
    return resample(samples.mean(axis=1), rate)


def read_audio(path: Path, first_seconds: int | None = None) -> np.ndarray:
    """Read a file of any rate and channel count: all of it, or only its start."""
    if not path.is_file():
        raise NoisyfsError(f"{path} is missing")
    source = _through_ffmpeg(path) if path.suffix.lower() in _FFMPEG_SUFFIXES else path
    return read_samples(source, path, first_seconds or MAX_SECONDS, first_seconds is not None)


def read_samples(
    source: Path | io.BytesIO, name: object, most_seconds: int, may_cut: bool = False
) -> np.ndarray:
    """Read audio in one of libsndfile's formats. Errors call it `name`."""
    try:
        with soundfile.SoundFile(source) as file:
            if not may_cut and file.frames > most_seconds * file.samplerate:
                raise NoisyfsError(f"{name} is longer than the limit of {most_seconds} seconds")
            frames = min(file.frames, most_seconds * file.samplerate)
            samples = file.read(frames, "float32", always_2d=True)
            rate = file.samplerate
            # libsndfile reads what is left of a cut-off WAV file, and only logs the difference.
            is_cut_off = any(map(_reports_missing_data, file.extra_info.splitlines()))
    except soundfile.LibsndfileError as error:
        raise NoisyfsError(f"{name} is not readable audio ({error.error_string})") from None
    if is_cut_off or not len(samples) or not np.isfinite(samples).all():
        raise NoisyfsError(f"{name} is empty or cut off")
    return resample(samples.mean(axis=1), rate)


def _reports_missing_data(log_line: str) -> bool:
    words = log_line.split()
    if words[:2] != ["data", ":"] or "(should" not in words or not words[2].isdigit():
        return False
    return 0 < int(words[2]) < 0x7F000000  # a recorder that streams writes 0 or a huge size


def _through_ffmpeg(path: Path) -> io.BytesIO:
    with warnings.catch_warnings(action="ignore"):
        from pydub import AudioSegment
        from pydub.exceptions import CouldntDecodeError

    try:
        return AudioSegment.from_file(path.resolve()).export(io.BytesIO(), format="wav")
    except FileNotFoundError:
        raise NoisyfsError(f"{path}: this format needs ffmpeg; WAV, FLAC and MP3 do not") from None
    except (CouldntDecodeError, IndexError, KeyError):
        raise NoisyfsError(f"{path} is not readable audio") from None


def split_at_pauses(samples: np.ndarray, max_seconds: int) -> list[np.ndarray]:
    """Cut a long clip at the quietest moment in the last fifth of each window."""
    limit, frame, parts = max_seconds * SAMPLE_RATE, SAMPLE_RATE // 10, []
    while len(samples) > limit:
        search = limit * 4 // 5
        loudness = np.square(samples[search:limit]).reshape(-1, frame).sum(axis=1)
        cut = search + int(loudness.argmin()) * frame + frame // 2
        parts.append(samples[:cut])
        samples = samples[cut:]
    return [*parts, samples]
