"""Audio as 16 kHz mono float samples, and the files that hold it."""

import io
import os
import re
import warnings
from pathlib import Path
from typing import TypeAlias

import numpy as np
import soundfile
import soxr

from noisyfs.core.errors import NoisyfsError

SAMPLE_RATE = 16_000
MAX_SECONDS = 600
AUDIO_SUFFIXES = (".wav", ".flac", ".mp3", ".ogg", ".opus")
_FFMPEG_SUFFIXES = (".m4a", ".mp4", ".aac", ".webm", ".amr")
# Telephone audio with no header, by libsndfile's name for its encoding. It is 8 kHz and mono.
TELEPHONE_SUFFIXES = {".ulaw": "ULAW", ".mulaw": "ULAW", ".alaw": "ALAW"}
TELEPHONE_RATE = 8_000
READABLE_SUFFIXES = (*AUDIO_SUFFIXES, *_FFMPEG_SUFFIXES, *TELEPHONE_SUFFIXES)
# How the formats that libsndfile lacks begin. ffmpeg is told the format, since left to guess it
# would take a playlist and open the files and addresses in it.
_FFMPEG_SIGNATURES = {
    "mp4": rb"....ftyp",
    "matroska": rb"\x1a\x45\xdf\xa3",
    "mpeg": rb"\x00\x00\x01\xba",
    "amr": rb"#!AMR",
    "aac": rb"\xff[\xf0\xf1\xf8\xf9]",
}
_MOST_SAMPLES_PER_SECOND = 16 * 48_000  # of all channels; a small file can unpack to gigabytes
_LOUDEST = 16  # floats may overshoot 1, but not by as much as unscaled 16-bit values do

Audio: TypeAlias = str | os.PathLike[str] | bytes | np.ndarray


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


def as_samples(
    audio: Audio, most_seconds: int = MAX_SECONDS, name: str = "the recording"
) -> np.ndarray:
    """Turn a recording, however it is given, into 16 kHz mono floats.

    Args:
        audio: A path, the bytes of an audio file, or 16 kHz mono samples: floats from -1 to 1,
            or 16-bit integers. A file's format is told from its content.
        most_seconds: A longer recording is refused.
        name: What errors call bytes or samples.

    Raises:
        NoisyfsError: It is not audio, or it is empty, cut off or too long.
    """
    if isinstance(audio, str | os.PathLike):
        return _read_file(Path(audio), most_seconds, may_cut=False)
    if isinstance(audio, bytes | bytearray | memoryview):
        return _read(io.BytesIO(audio), _ffmpeg_format(bytes(audio[:8])), name, most_seconds)
    samples = np.asarray(audio)
    if samples.dtype == np.int16:
        samples = samples / np.float32(2**15)
    if samples.dtype.kind != "f" or samples.ndim != 1:
        raise NoisyfsError(
            f"{name} must be a path, a file's bytes, or one row of 16 kHz samples "
            "(floats or 16-bit integers)"
        )
    _check_length(len(samples), SAMPLE_RATE, name, most_seconds)
    if not len(samples):
        raise NoisyfsError(f"{name} is empty")
    if not np.abs(samples).max() <= _LOUDEST:
        raise NoisyfsError(f"the samples of {name} must be numbers from -1 to 1")
    return samples.astype(np.float32, copy=False)


def read_audio(path: Path, first_seconds: int | None = None) -> np.ndarray:
    """Read a file of any rate and channel count: all of it, or only its start."""
    return _read_file(path, first_seconds or MAX_SECONDS, may_cut=first_seconds is not None)


def with_header(content: bytes, encoding: str, rate: int, channels: int = 1) -> bytes:
    """Make a WAV file of bare samples, such as `ULAW` or little-endian `PCM_16`."""
    try:
        samples, _ = soundfile.read(
            io.BytesIO(content),
            dtype="int16",
            format="RAW",
            subtype=encoding,
            endian="LITTLE",
            samplerate=rate,
            channels=channels,
        )
    except (soundfile.LibsndfileError, OverflowError):
        raise NoisyfsError(f"cannot read audio of {rate} Hz and {channels} channels") from None
    soundfile.write(file := io.BytesIO(), samples, rate, "PCM_16", format="WAV")
    return file.getvalue()


def _read_file(path: Path, most_seconds: int, may_cut: bool) -> np.ndarray:
    if not path.is_file():
        raise NoisyfsError(f"{path} is missing")
    with path.open("rb") as file:
        if encoding := TELEPHONE_SUFFIXES.get(path.suffix.lower()):
            content = file.read((most_seconds + 1) * TELEPHONE_RATE)
            wav = io.BytesIO(with_header(content, encoding, TELEPHONE_RATE))
            return _read(wav, None, path, most_seconds, may_cut)
        # An AAC file may open with tags, as an MP3 does.
        ffmpeg_format = _ffmpeg_format(file.read(8)) or {".aac": "aac"}.get(path.suffix.lower())
    return _read(path, ffmpeg_format, path, most_seconds, may_cut)


def _ffmpeg_format(start: bytes) -> str | None:
    signatures = _FFMPEG_SIGNATURES.items()
    return next((name for name, pattern in signatures if re.match(pattern, start, re.S)), None)


def _read(
    source: Path | io.BytesIO,
    ffmpeg_format: str | None,
    name: object,
    most_seconds: int,
    may_cut: bool = False,
) -> np.ndarray:
    if ffmpeg_format:
        source = _through_ffmpeg(source, ffmpeg_format, name, most_seconds + 1)
    try:
        with soundfile.SoundFile(source) as file:
            rate = file.samplerate
            if rate * file.channels > _MOST_SAMPLES_PER_SECOND:
                raise NoisyfsError(f"{name} is past the limit of 16 channels at 48 kHz")
            if not may_cut:
                _check_length(file.frames, rate, name, most_seconds)
            samples = file.read(min(file.frames, most_seconds * rate), "float32", always_2d=True)
            # libsndfile reads what is left of a cut-off WAV file, and only logs the difference.
            is_cut_off = any(map(_reports_missing_data, file.extra_info.splitlines()))
    except soundfile.LibsndfileError as error:
        raise NoisyfsError(f"{name} is not readable audio ({error.error_string})") from None
    if is_cut_off or not len(samples) or not np.isfinite(samples).all():
        raise NoisyfsError(f"{name} is empty or cut off")
    return resample(samples.mean(axis=1), rate)


def _check_length(frames: int, rate: int, name: object, most_seconds: int) -> None:
    if frames > most_seconds * rate:
        raise NoisyfsError(f"{name} is longer than the limit of {most_seconds} seconds")


def _reports_missing_data(log_line: str) -> bool:
    words = log_line.split()
    if words[:2] != ["data", ":"] or "(should" not in words or not words[2].isdigit():
        return False
    return 0 < int(words[2]) < 0x7F000000  # a recorder that streams writes 0 or a huge size


def _through_ffmpeg(
    source: Path | io.BytesIO, ffmpeg_format: str, name: object, seconds: int
) -> io.BytesIO:
    """Convert the first seconds of a file to WAV."""
    with warnings.catch_warnings(action="ignore"):
        from pydub import AudioSegment
        from pydub.exceptions import CouldntDecodeError

    file = str(source.resolve()) if isinstance(source, Path) else source
    try:
        segment = AudioSegment.from_file(file, ffmpeg_format, duration=seconds)
    except FileNotFoundError:
        raise NoisyfsError(f"{name}: this format needs ffmpeg; WAV, FLAC and MP3 do not") from None
    except (CouldntDecodeError, IndexError, KeyError):
        raise NoisyfsError(f"{name} is not readable audio") from None
    return segment.export(io.BytesIO(), format="wav")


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
