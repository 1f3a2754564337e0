"""Nothing stale comes out of the cache, and nothing paid for is lost from it."""

import json
from base64 import b64decode
from pathlib import Path

import pytest

import noisyfs
from noisyfs.core.store import Store
from noisyfs.hypotheses.options import SourceOptions
from noisyfs.hypotheses.transcribe import open_source
from noisyfs.language import ENGLISH
from noisyfs.speech.engines import round_trip
from noisyfs.speech.piper import engine as piper
from tests.support.builders import DEMO_TEST_ROWS, marked
from tests.support.speech import Scripted, Silence, local_voice, scripted

# The paid stores as the first release left them, after it had run these texts with these options.
OLD_CACHE = Path(__file__).with_name("paid_cache_v1.json")
OLD_TEXTS = ["set it to -4 degrees", "i d like World War II", "pay $20 to Pat"]
OLD_OPTIONS = {"asr": "transcribe", "s3_bucket": "b", "preset": "car", "rate": (0.9, 1.2)}


def work_left(rows, **options):
    source = open_source(rows, noisyfs.Speech(**options), SourceOptions())
    return source.estimate(), source.settings


def restore(path):
    for name, entries in json.loads(path.read_text()).items():
        for key, value in entries.items():
            Store(name, durable=True).put(key, b64decode(value))
    return [marked(text) for text in OLD_TEXTS]


@pytest.fixture
def old_cache(empty_cache):
    empty_cache()
    return restore(OLD_CACHE)


@pytest.mark.parametrize("options", [{}, {"exact_audio": True}, {"asr": "transcribe"}])
def test_what_the_second_release_cached_is_used_as_it_is(empty_cache, options):
    empty_cache()
    rows = restore(Path(__file__).with_name("cache_v2.json"))  # its keys, with made-up content
    heard = noisyfs.transcribe(rows, noisyfs.Speech(**options))
    assert [row["hypothesis"] for row in heard] == [f"cached: {text}" for text in OLD_TEXTS]
    estimate, _ = work_left(rows, preset="car", **options)
    assert (estimate.to_speak, estimate.to_recognise) == (0, 3)


@pytest.mark.parametrize("tts", ["polly", "piper"])
def test_paid_results_of_the_first_release_are_found(old_cache, tts):
    for _ in range(2):  # with no consent to spend, any miss is an error
        rows = noisyfs.transcribe(old_cache, noisyfs.Speech(tts=tts, **OLD_OPTIONS))
        assert rows[0]["hypothesis"] == "paid for: set it to -4 degrees"
        assert rows[1]["hypothesis"] == "paid for: i'd like World War II"


def test_paid_audio_of_the_first_release_serves_another_recogniser(old_cache):
    estimate, _ = work_left(old_cache, **OLD_OPTIONS | {"tts": "polly", "asr": Scripted({})})
    assert (estimate.to_speak, estimate.to_recognise, estimate.cost_usd) == (0, 3, 0)


def test_an_adopted_paid_result_does_not_outlive_an_edit_of_its_voice(old_cache):
    voices = [local_voice(name) for name in piper.default_voices(ENGLISH)]
    assert work_left(old_cache, voices=voices, **OLD_OPTIONS)[0].to_recognise == 0
    voices = [
        local_voice(name, inference={"length_scale": 2}) for name in piper.default_voices(ENGLISH)
    ]
    assert work_left(old_cache, voices=voices, **OLD_OPTIONS)[0].to_recognise == 3


@pytest.mark.parametrize(
    "change", ["configuration", "graph", "precision", "wording", "pronunciation"]
)
def test_whatever_changes_a_voice_changes_its_keys_and_settings(monkeypatch, change):
    options = {"voices": [local_voice()], "asr": Scripted({})}

    def keys():
        trip = round_trip(noisyfs.Speech(**options), ENGLISH)
        return trip.request("call Ann").source_key, work_left([marked("call Ann")], **options)[1]

    before = keys()
    assert keys() == before
    if change == "configuration":
        local_voice(inference={"length_scale": 2})
    elif change == "graph":
        monkeypatch.setattr(piper, "_GRAPH_VERSION", 99)
    elif change == "precision":
        options["exact_audio"] = True
    elif change == "wording":
        monkeypatch.setattr(piper, "reworded", str.upper)
    else:
        options["pronunciations"] = {"ann": "Anna"}
    assert all(new != old for new, old in zip(keys(), before, strict=True))


def test_a_cache_that_keeps_nothing_loses_no_hypothesis(empty_cache, monkeypatch):
    empty_cache()
    monkeypatch.setattr(Store, "put", lambda *_: None)
    rows = noisyfs.transcribe(DEMO_TEST_ROWS[:3], scripted({}))
    assert [row["normalised_errors"] for row in rows] == [0, 0, 0]


def test_audio_that_is_evicted_during_a_run_is_spoken_again(empty_cache, monkeypatch):
    empty_cache()
    noisyfs.transcribe(DEMO_TEST_ROWS[:2], noisyfs.Speech(tts=Silence(), asr=Scripted({})))
    monkeypatch.setattr(Store, "get", lambda *_: None)
    speech = noisyfs.Speech(tts=Silence(), asr=Scripted({"x": "y"}))
    assert all(row["tokens"] for row in noisyfs.transcribe(DEMO_TEST_ROWS[:2], speech))
