import json
from pathlib import Path

import numpy as np
import pytest

from noisyfs import Clip, tokenise
from noisyfs.language import ENGLISH, language_named
from noisyfs.speech.audio import SAMPLE_RATE, read_audio
from noisyfs.speech.whisper import window
from noisyfs.speech.whisper.decoding import GreedyDecoder
from noisyfs.speech.whisper.engine import Whisper, whisper_weights
from noisyfs.speech.whisper.network import Padding, WhisperNetwork
from tests.support.speech import SENTENCE, spoken


def heard(samples, model=None, draft="", **options):
    return Whisper(model, language=ENGLISH, **options).recognise(Clip(samples, draft))


@pytest.fixture
def windows(monkeypatch):
    """Records, for each encoding, whether it took the full window."""
    used, encode = [], WhisperNetwork.encode

    def recording(self, samples, full_window, *padding, **named):
        used.append(full_window)
        return encode(self, samples, full_window, *padding, **named)

    monkeypatch.setattr(WhisperNetwork, "encode", recording)
    return used


@pytest.mark.parametrize(
    ("model", "full_window"), [(None, False), (None, True), ("tiny", False), ("base", False)]
)
def test_a_clear_sentence_is_heard_in_one_window(windows, model, full_window):
    assert tokenise(heard(spoken(SENTENCE), model, full_window=full_window)) == tokenise(SENTENCE)
    assert windows == [full_window]


def test_the_default_keeps_the_cache_key_of_earlier_releases():
    assert Whisper(language=ENGLISH).settings == {
        "engine": "whisper",
        "model": "openai/whisper-base.en",
        "revision": "911407f4214e0e1d82085af863093ec0b66f9cd6",
        "window": "short",
        "runtime": "onnx-int8-v1",
    }


@pytest.mark.parametrize(
    "draft", [SENTENCE, "Please sell an arm for tomorrow evening", "?", "東京 <|endoftext|>"]
)
def test_a_draft_does_not_steer_whisper(draft):
    assert heard(spoken(SENTENCE), draft=draft) == heard(spoken(SENTENCE))


@pytest.mark.parametrize(
    ("model", "spoil"),
    [(None, lambda t: t * 2), (None, lambda t: t[:1]), ("tiny", lambda t: t[:-2])],
    ids=["loop", "one token", "last word lost"],
)
def test_a_loop_or_an_early_stop_falls_back_to_the_full_window(windows, monkeypatch, model, spoil):
    decode = GreedyDecoder.decode
    monkeypatch.setattr(
        GreedyDecoder, "decode", lambda *a: decode(*a) if windows[-1] else spoil(decode(*a))
    )
    assert tokenise(heard(spoken(SENTENCE), model)) == tokenise(SENTENCE)
    assert windows == [False, True]


def test_a_phrase_that_comes_twice_is_no_loop(windows):
    text = "I would like a flight to Boston, but I would like to stop in Dallas."
    assert tokenise(heard(spoken(text))) == tokenise(text)
    assert windows == [False]


def test_a_draft_takes_up_whispers_capitals_all_at_once(monkeypatch):
    text, passes, step = "show flights from denver to boston on monday", [], WhisperNetwork.step
    monkeypatch.setattr(WhisperNetwork, "step", lambda *a: passes.append(a) or step(*a))
    assert "Denver to Boston on Monday" in heard(spoken(text), draft=text)
    assert len(passes) <= 3  # and not one more for each name


def test_a_clip_that_was_just_recognised_is_not_encoded_again(windows):
    heard(spoken(SENTENCE))
    short = Whisper(language=ENGLISH).encoding(spoken(SENTENCE).copy())
    assert windows == [False]
    heard(spoken("Yes."))
    full = Whisper(language=ENGLISH).encoding(spoken("Yes."))
    assert windows == [False, True]
    assert len(short.bias) < len(full.bias) == 1500


def test_a_clip_over_thirty_seconds_is_heard_to_its_end(windows):
    parts = spoken(SENTENCE), np.zeros(28 * SAMPLE_RATE, "f"), spoken("The window is open.")
    assert {"alarm", "window"} <= set(tokenise(heard(np.concatenate(parts))))
    assert windows[0]


def test_people_in_english_and_french(data, windows):
    said = "eight of spades four of clubs seven of hearts"
    assert ENGLISH.normalised_wer([said], [heard(read_audio(data / "speech/cards/005.wav"))]) < 30
    folder, french = data / "speech/commands/fr", language_named("fr")
    rows = [json.loads(line) for line in (folder / "index.jsonl").read_text().splitlines()[:2]]
    texts = [
        Whisper(language=french).recognise(Clip(read_audio(folder / r["audio"]))) for r in rows
    ]
    assert french.normalised_wer([row["reference"] for row in rows], texts) < 40
    assert windows == [False] * 3


@pytest.fixture
def unmeasured(monkeypatch, empty_cache):
    """`tiny.en` in a folder, where nothing says which checkpoint it is."""
    empty_cache()
    monkeypatch.setattr(window, "CHECKED_CLIPS", 2)
    Path("own").mkdir()
    for name in ("config.json", "generation_config.json", "tokenizer.json", "model.safetensors"):
        Path("own", name).symlink_to(whisper_weights("tiny.en", ENGLISH).file(name))
    return "own"


@pytest.mark.parametrize("passes", [True, False])
def test_an_unmeasured_checkpoint_is_checked_once(unmeasured, windows, monkeypatch, passes):
    if not passes:
        monkeypatch.setattr(window, "divergences", lambda *_: [0.5, 0.3])
    settings = Whisper(unmeasured, language=ENGLISH).settings
    for text in (SENTENCE, SENTENCE, "Please open the kitchen window."):  # one clip counts once
        heard(spoken(text), unmeasured)
    assert windows.count(True) == 3
    windows.clear()
    assert tokenise(heard(spoken(SENTENCE), unmeasured)) == tokenise(SENTENCE)
    assert windows == [not passes]
    assert Whisper(unmeasured, language=ENGLISH).settings == settings


@pytest.mark.parametrize(
    ("found", "chosen"), [((0.009, 0.004), 0), ((0.06, 0.04), 1), ((0.3, 0.2), None)]
)
def test_the_cheapest_faithful_padding_is_chosen_or_else_the_best(found, chosen):
    paddings = {0: Padding(150), 1: Padding(100, 100)}
    by_padding = dict(zip(paddings.values(), found, strict=True))
    assert window.choose_padding(by_padding) == paddings.get(chosen)
