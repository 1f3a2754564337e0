import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

import noisyfs
from noisyfs.benchmark.manifest import row_hashes
from noisyfs.core.hashing import Draws
from noisyfs.core.store import Store
from noisyfs.hypotheses.summary import summarise
from noisyfs.language import ENGLISH
from noisyfs.speech import audio, calibrate
from noisyfs.speech.piper.engine import Piper
from noisyfs.speech.piper.voices import default_voices
from tests.support.builders import DEMO_TEST_ROWS, kill_when, marked, read_rows, write, write_rows
from tests.support.speech import Scripted

BUILD = "build-asr --dataset demo --episodes 1 --seeds 0 --k-support 2 --k-query 3 --preset room"


class Tone(noisyfs.Synthesiser):
    settings = property(lambda _: {"engine": "tone"})
    calls = 0

    def speak(self, text, voice, rate):
        self.calls += 1
        return 0.05 * np.sin(np.arange(8000) * 2 * np.pi / 40)


class Fading(noisyfs.Recogniser):
    """Loses a word in fifty for each decibel under 30."""

    settings = property(lambda _: {"engine": "fading"})

    def recognise(self, clip):
        noise = clip.samples - Tone().speak("", "", 1)
        snr_db = 10 * np.log10(0.00125 / max(np.mean(noise**2), 1e-12))
        return " ".join(clip.draft.split()[max(0, round(30 - snr_db)) :])


def test_hashes_are_the_same_with_one_worker_or_two_and_after_a_kill(cli, empty_cache):
    empty_cache()
    cli(f"{BUILD} --out one --workers 1")
    empty_cache()
    store = Store("hypotheses")
    kill_when(f"{BUILD} --out two --workers 2".split(), lambda: len(store.items()) >= 3)
    left = json.loads(cli(f"{BUILD} --out two --dry-run --json").stdout)["to_recognise"]
    assert 0 < left == 12 - len(store.items())
    cli(f"{BUILD} --out two --workers 2")
    assert row_hashes(noisyfs.verify("one").manifest) == row_hashes(noisyfs.verify("two").manifest)

    check = (
        "import sys; from noisyfs.cli.main import main; main(sys.argv[1:], standalone_mode=False)"
    )
    check += "; assert not {'torch', 'onnx', 'boto3'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check, *f"{BUILD} --out three".split()], check=True)


def test_a_hypothesis_does_not_depend_on_its_neighbours(empty_cache):
    speech = noisyfs.Speech(snr_db=(5, 15))
    empty_cache()
    together = noisyfs.transcribe(DEMO_TEST_ROWS[:5], speech)
    empty_cache()
    assert noisyfs.transcribe(DEMO_TEST_ROWS[3:4], speech) == together[3:4]
    assert {row["voice"] for row in together} == set(default_voices(ENGLISH))
    assert 5 <= json.loads(together[0]["acoustics"])["snr_db"] <= 15


def test_markup_is_spoken_as_text():
    (row,) = noisyfs.transcribe([marked("play [salt & vinegar](album) <live> [[now]]")])
    ((_, value),) = noisyfs.Utterance.coerce(row, ENGLISH).values
    assert (len(value), value[0], value[2]) == (3, "salt", "vinegar")
    assert row["tokens"][-1] == "now"


def test_conditions_that_differ_after_synthesis_share_the_audio(empty_cache):
    empty_cache()
    tone, rows = Tone(), DEMO_TEST_ROWS[:3]
    for options in ({}, {"snr_db": 20}, {"snr_db": 10, "noise": "white"}):
        noisyfs.transcribe(rows, noisyfs.Speech(tts=tone, asr=Fading(), **options))
    assert tone.calls == 3
    noisyfs.transcribe(rows, noisyfs.Speech(tts=tone, asr=Fading(), rate=1.2))
    assert tone.calls == 6


def test_clips_go_in_batches_and_one_that_fails_costs_no_other(empty_cache):
    empty_cache()
    sizes, rows = [], [marked(f"word {n}") for n in range(7)]

    class Batching(Scripted):
        batch_size = 3

        def recognise_batch(self, clips):
            sizes.append(len(clips))
            if len(sizes) < 7 and any(clip.draft == "word 4" for clip in clips):
                raise noisyfs.ClipError("not now")
            return [clip.draft for clip in clips]

    speech = noisyfs.Speech(tts=Tone(), asr=Batching({}), workers=1)
    with pytest.raises(noisyfs.NoisyfsError, match=r"(?s)1 of 7 clips failed.*word 4"):
        noisyfs.transcribe(rows, speech)
    heard = noisyfs.transcribe(rows, speech)
    assert [row["hypothesis"] for row in heard] == [row.text for row in rows]
    assert sizes == [3, 3, 1, 1, 1, 1, 1]


def test_a_target_wer_is_reached_and_recorded():
    rows = [marked("go " * 49 + "x" * n, f"intent{n % 2}") for n in range(1, 9)]
    benchmark = noisyfs.build(rows, "own", episodes=3)
    speech = noisyfs.Speech(tts=Tone(), asr=Fading())
    condition = noisyfs.build_asr(benchmark, speech, target_wer=16.2).manifest["conditions"]["asr"]
    assert condition["calibration"]["query"]["snr_db"] == pytest.approx(22, abs=1)
    assert condition["summary"][0]["normalised_wer"] == pytest.approx(16.2, abs=0.3)


def test_a_sample_that_is_harder_than_the_rest_does_not_hide_a_miss(monkeypatch):
    rows = [marked("go " * 49 + "x" * n) for n in range(1, 21)]
    monkeypatch.setattr(calibrate, "SAMPLE_SIZE", 2)
    hard = Draws("calibration", 0).sample(sorted(row.text for row in rows), 2)

    class Uneven(Fading):
        def recognise(self, clip):
            return " ".join(super().recognise(clip).split()[10 * (clip.draft in hard) :])

    heard = noisyfs.transcribe(rows, noisyfs.Speech(tts=Tone(), asr=Uneven()), target_wer=16)
    assert summarise(heard, ENGLISH)["normalised_wer"] == pytest.approx(16, abs=1)


def test_a_truncated_cache_is_named(empty_cache):
    cache, speech = empty_cache(), noisyfs.Speech(tts=Tone(), asr=Fading())
    noisyfs.transcribe(DEMO_TEST_ROWS[:3], speech)
    write(cache / "hypotheses.sqlite", (cache / "hypotheses.sqlite").read_bytes()[:5000])
    with pytest.raises(noisyfs.NoisyfsError, match=r"hypotheses\.sqlite is damaged"):
        noisyfs.transcribe(DEMO_TEST_ROWS[:3], speech)


def test_two_recognisers_and_kept_audio(cli):
    cli(
        "build-asr --dataset demo --episodes 1 --seeds 0 --k-support 1 --k-query 1 "
        "--support-asr ctc --keep-audio"
    )
    benchmark = noisyfs.verify()
    rows = benchmark.rows("asr_hypotheses")
    recognisers = {(row["side"], row["recogniser"].split("/")[0]) for row in rows}
    assert recognisers == {("query", "openai"), ("support", "facebook")}
    cli("build-asr --name again --audio", next(benchmark.folder.glob("audio/*/query/index.jsonl")))
    assert noisyfs.verify().episodes("again")[0].query == benchmark.episodes("asr")[0].query


@pytest.mark.parametrize(
    ("name", "rate", "channels"),
    [("a.wav", 44_100, 2), ("a.flac", 8_000, 1), ("a.mp3", 48_000, 2), ("a.m4a", 16_000, 1)],
)
def test_recordings_in_any_format(cli, name, rate, channels):
    samples = audio.resample(
        Piper(language=ENGLISH).speak("Open the window.", default_voices(ENGLISH)[0], 1),
        16_000,
        rate,
    )
    write("clips/list.csv", f"reference,audio\nopen the window,{name}\n")
    if name.endswith("m4a"):
        if not shutil.which("ffmpeg"):
            pytest.skip("M4A needs ffmpeg")
        soundfile.write("a.wav", samples, rate)
        subprocess.run(["ffmpeg", "-v", "error", "-i", "a.wav", f"clips/{name}"], check=True)
    else:
        soundfile.write(Path("clips", name), np.tile(0.9 * samples[:, None], channels), rate)
    write("corpus.csv", "text,intent\nopen the [window](thing),open\n")
    (row,) = read_rows(cli("transcribe corpus.csv --audio clips/list.csv").stdout)
    assert (row["tokens"], row["voice"]) == (["open", "the", "window"], "recording")


def test_every_broken_recording_is_named_before_any_work(empty_cache):
    cache = empty_cache()
    names = ["good.wav", "missing.wav", "text.mp3", "cut.wav"]
    soundfile.write("good.wav", np.zeros(8000), 8000)
    write("text.mp3", "not audio")
    write("cut.wav", Path("good.wav").read_bytes()[:4000])
    rows = DEMO_TEST_ROWS[:4]
    write_rows(
        "list.jsonl", [{"id": row.id, "audio": name} for row, name in zip(rows, names, strict=True)]
    )
    with pytest.raises(
        noisyfs.NoisyfsError, match=r"(?s)3 recordings.*line 2: missing.*text.mp3.*cut.wav"
    ):
        noisyfs.transcribe(rows, audio="list.jsonl")
    assert not (cache / "hypotheses.sqlite").exists()
