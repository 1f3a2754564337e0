import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from noisyfs import NoisyfsError
from noisyfs.speech.audio import as_samples, encode


def tone(rate=16_000, seconds=1):
    return 0.5 * np.sin(2 * np.pi * 440 * np.arange(rate * seconds) / rate)


def assert_is_the_tone(samples):
    assert samples.dtype == np.float32 and len(samples) == pytest.approx(16_000, rel=0.12)
    pitch = np.abs(np.fft.rfft(samples)).argmax() * 16_000 / len(samples)
    assert pitch == pytest.approx(440, abs=3) and 0.25 < samples.std() < 0.4


@pytest.mark.parametrize(
    ("container", "codec", "rate"),
    [
        ("WAV", "PCM_16", 24_000),
        ("WAV", "ULAW", 8_000),
        ("WAV", "ALAW", 8_000),
        ("AU", "ULAW", 8_000),
        ("FLAC", "PCM_16", 44_100),
        ("MP3", "MPEG_LAYER_III", 22_050),
        ("OGG", "OPUS", 48_000),
    ],
)
def test_bytes_and_a_misnamed_file_are_read_by_their_content(container, codec, rate):
    Path("clip.m4a").write_bytes(content := encode(tone(rate), container, codec, rate))
    assert_is_the_tone(as_samples(content))
    assert np.array_equal(as_samples("clip.m4a"), as_samples(content))


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")
@pytest.mark.parametrize("suffix", ["m4a", "webm", "mpeg"])
def test_the_other_formats_of_openais_clients(suffix):
    Path("in.wav").write_bytes(encode(tone(), "WAV"))
    subprocess.run(["ffmpeg", "-v", "error", "-i", "in.wav", f"out.{suffix}"], check=True)
    assert_is_the_tone(as_samples(Path(f"out.{suffix}").read_bytes()))


@pytest.mark.parametrize("encoding", ["ULAW", "ALAW"])
def test_telephone_audio_with_no_header(encoding):
    path = Path(f"call.{encoding.lower()}")
    path.write_bytes(encode(tone(8_000), "RAW", encoding, 8_000))
    assert_is_the_tone(as_samples(path))


def test_samples_may_be_floats_or_16_bit():
    assert_is_the_tone(as_samples(tone()))
    assert_is_the_tone(as_samples((tone() * 32_767).astype(np.int16)))


@pytest.mark.parametrize(
    ("audio", "cause"),
    [
        ("absent.wav", "absent.wav is missing"),
        (b"", "not readable audio"),
        (b"#EXTM3U\nclip.wav\n", "not readable audio"),
        (b"\0\0\0\x18ftypM4A " + bytes(50), "not readable audio|needs ffmpeg"),
        (encode(tone(), "WAV")[:9_000], "cut off"),
        (encode(tone(seconds=3)), "limit of 2 seconds"),
        (encode(np.zeros((10, 8)), rate=192_000), "limit of 16 channels"),
        (tone(seconds=3), "limit of 2 seconds"),
        (np.zeros(0), "is empty"),
        (np.zeros((2, 100)), "one row"),
        ({"array": []}, "must be a path"),
        (tone() * 32_767, "from -1 to 1"),
        (np.full(9, np.nan), "from -1 to 1"),
    ],
    ids=range(13),
)
def test_what_is_not_a_recording_is_refused_with_the_cause(audio, cause):
    with pytest.raises(NoisyfsError, match=cause):
        as_samples(audio, most_seconds=2)
