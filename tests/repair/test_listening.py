"""The check against the recording, with real Piper and Whisper."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import noisyfs
from noisyfs import NoisyfsError, Repair
from noisyfs.repair import listening
from noisyfs.repair.expectation import Expectation
from noisyfs.speech.audio import SAMPLE_RATE, encode
from tests.support.builders import read_rows, write, write_rows
from tests.support.repairs import CAFE, MENU, repair_of
from tests.support.speech import spoken

HOME = repair_of(["turn on the {device}"], {"device": ["front lock", "indoor camera", "desk fan"]})
EXPECTATION = Expectation(CAFE.resolver.grammar, {slot: CAFE.wordings(slot) for slot in MENU})


@pytest.mark.parametrize(
    ("repair", "heard", "listed"),
    [
        (HOME, "Turn on the front light.", "Turn on the front lock."),
        (HOME, "turn on the outdoor camera", "turn on the indoor camera"),
        (CAFE, "Make me a dark toast latte.", "Make me a dark roast latte."),
        (CAFE, "Can I get a twenty ounce latte?", None),
    ],
)
def test_the_same_text_is_mended_or_left_as_its_recording_says(repair, heard, listed):
    assert repair.fix(heard) == repair.fix(heard, audio=spoken(heard)) == heard
    if listed:
        assert repair.fix(heard, audio=spoken(listed)) == listed


def test_audio_is_a_path_or_bytes_or_samples():
    samples = spoken("Turn on the front lock.")
    Path("clip.wav").write_bytes(content := encode(samples, "WAV"))
    for audio in ("clip.wav", Path("clip.wav"), content, samples):
        (found,) = HOME.find("Turn on the front lark.", audio=audio)
        assert found[:5] == ("device", "front lock", "front lock", 12, 22)


def test_a_recording_of_something_else_mends_nothing():
    text = "Can I have a capuchino?"
    assert CAFE.fix(text) != text
    for audio in (spoken("Open the window, please."), np.zeros(2 * SAMPLE_RATE, np.float32)):
        assert CAFE.fix(text, audio=audio) == text


def test_a_recording_that_is_cut_off_gives_no_value():
    samples = spoken("Can I have a light")
    assert CAFE.find("Can I have a light", audio=samples) == CAFE.find("Can I have a light") == []


def test_a_long_recording_is_checked_in_each_window():
    first, last = spoken("Turn on the front light."), spoken("Turn on the front lock.")
    audio = np.concatenate([first, np.zeros(31 * SAMPLE_RATE, np.float32), last])
    text = "Turn on the front light. Turn on the front lark."
    assert HOME.fix(text, audio=audio) == text.replace("lark", "lock")
    assert [text[each.start : each.end] for each in HOME.find(text, audio=audio)] == ["front lark"]


def test_whisper_is_asked_only_where_there_is_a_change_to_weigh(monkeypatch):
    monkeypatch.delattr(listening.WhisperCheck, "encoding")
    text = "Make me a light roast latte with soy milk."
    assert CAFE.fix(text, audio=spoken(text)) == text


def test_unreadable_audio_and_a_missing_whisper_are_errors(monkeypatch):
    for audio, message in (("absent.wav", "is missing"), (b"not audio", "not readable audio")):
        with pytest.raises(NoisyfsError, match=message):
            CAFE.fix("a latte", audio=audio)
    listening.whisper.cache_clear()
    monkeypatch.setattr("noisyfs.speech.whisper.engine.DEFAULT_MODEL", "./no-such-folder")
    with pytest.raises(NoisyfsError, match="no-such-folder"):
        CAFE.fix("a latte", audio=np.zeros(SAMPLE_RATE, np.float32))


def test_a_persons_orders_are_mended_and_other_commands_are_not(data):
    repair = Repair.from_corpus(noisyfs.read_corpus(data / "formats/dialogflow/barista_50.zip"))
    pipeline, name = noisyfs.Pipeline("whisper", repair), "02b77977-ada7-4f37-a1b3-8cb433c8c8da.ogg"
    slots = pipeline.parse(audio=data / "barista/clips" / name)["slots"]
    labels = json.loads((data / "barista/labels.json").read_text())[name]["slots"]
    assert {slot["slot"]: slot["resolved"] for slot in slots} == labels
    for path in sorted((data / "speech/commands/en").glob("*.ogg"))[::4] or [None]:
        row = pipeline.parse(audio=path)
        assert row["repaired"] == row["text"]


def test_a_repair_mends_the_text_of_any_source(cli):
    misheard = "make me a capuchino"
    CAFE.save("cafe.json")
    write("a.csv", "id,text,intent\n1,make me a [cappuccino](drink),order\n")
    write_rows("a.jsonl", [{"id": 1, "hypothesis": misheard}])
    (row,) = read_rows(cli("transcribe a.csv --hypotheses a.jsonl --repair cafe.json").stdout)
    assert (row["hypothesis"], row["values_kept"]) == (misheard, 1)


def test_the_decoder_is_drawn_to_requests_however_they_are_written():
    score = EXPECTATION.score
    assert score("Can I get a 12, ounce Latte?", True) == score(
        "can i get a twelve ounce latte", True
    )
    assert score("make me a light roast latte", True) > score("make me a light rose latte", True)
    assert score("brew a cappu", False) > score("brew a copy", False)
    assert score("brew a latte with", True) < score("brew a latte with soy milk", True)
    once = "brew a latte with a bit of cream"
    assert score(once + " with a bit of cream" * 9, True) < score(once, True)


@given(st.lists(st.sampled_from(["a", "iced", "12", "ounce", "{drink}"]) | st.text(max_size=5)))
def test_any_text_has_finite_scores(words):
    text = " ".join(words)
    assert np.isfinite([EXPECTATION.score(text, True), EXPECTATION.score(text, False)]).all()
