"""Biasing Whisper, and its n-best lists."""

import json
import pickle

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

import noisyfs
from noisyfs import Clip, Speech
from noisyfs.repair.file import Repair
from noisyfs.speech.audio import SAMPLE_RATE, read_audio
from noisyfs.speech.engines import round_trip
from noisyfs.speech.piper.engine import Piper
from noisyfs.speech.piper.voices import default_voices
from noisyfs.speech.recordings import audio_files, recognise_files
from noisyfs.speech.whisper import engine
from noisyfs.speech.whisper.engine import Whisper
from noisyfs.speech.whisper.phrases import PhraseModel
from noisyfs.speech.whisper.ranking import joined
from noisyfs.speech.whisper.tree import TokenTree
from tests.support.builders import marked, read_rows, write, write_rows
from tests.support.repairs import CAFE, repair_of
from tests.support.speech import Scripted, scripted

PHRASES = PhraseModel(CAFE)
CONTACTS = repair_of(["send a message to {who}", "call {who}"], {"who": ["Geoff", "Jaxsyn"]})


def spoken(text):
    return Clip(Piper().speak(text, default_voices()[0], 1.0))


def test_the_phrase_model_prefers_requests_however_they_are_written():
    ratio = PHRASES.log_ratio
    assert ratio("Can I get a 12-ounce, Latte?") == ratio("can i get a twelve ounce latte")
    assert ratio("make me a light roast latte") > ratio("make me a light rose latte") > 0
    assert ratio("set a timer for five minutes") < 0
    assert PHRASES.fit("brew a cappu", False) > PHRASES.fit("brew a copy", False)
    assert PHRASES.fit("brew a latte with", True) < PHRASES.fit("brew a latte with soy milk", True)


def test_repeating_values_earns_nothing():
    assert PHRASES.fit("brew a latte" + " with a bit of cream" * 9, True) < PHRASES.fit(
        "brew a latte with a bit of cream", True
    )


@given(st.lists(st.sampled_from(["a", "iced", "12", "ounce", "{drink}", "</s>"]) | st.text()))
def test_any_text_has_finite_scores(words):
    text = " ".join(words)
    assert np.isfinite([PHRASES.log_ratio(text), PHRASES.fit(text, False)]).all()


def test_branches_of_a_tree_do_not_see_each_other():
    network, decoder = engine._load(engine.whisper_weights("base.en"))
    encoding = network.encode(spoken("Open the window.").samples, full_window=False)
    paths = [(*decoder.start, *tokens) for tokens in ([4946, 262], [4946, 257], [13872, 262])]
    tree = TokenTree(network, encoding)
    tree.grow(paths[:1])
    tree.grow(paths)
    for path in paths:
        alone = network.step(encoding, network.no_memory(6), list(path))[0][-1]
        np.testing.assert_allclose(tree.logits[path], alone, atol=0.3)


@pytest.mark.parametrize("off", [{}, {"fusion": 0}])
def test_a_name_is_spelt_as_the_catalogue_has_it(off):
    clip, whisper = spoken("Send a message to Jeff."), Whisper()
    assert "Geoff" not in whisper.recognise(clip)
    biased = pickle.loads(pickle.dumps(whisper.biased(CONTACTS.with_strengths(**off))))  # as on Ray
    assert "Geoff" in biased.recognise(clip)


@pytest.mark.parametrize(
    "text", ["Cancel the timer in the kitchen.", "Can I get a fourteen ounce latte?"]
)
def test_other_speech_comes_through_as_it_was_said(text):
    heard = Whisper().biased(CAFE).recognise(spoken(text)).replace("14", "fourteen")
    assert noisyfs.tokenise(heard) == noisyfs.tokenise(text)


def test_a_persons_order_is_mended(data):
    repair = Repair.from_corpus(noisyfs.read_corpus(data / "formats/dialogflow/barista_50.zip"))
    name = "02b77977-ada7-4f37-a1b3-8cb433c8c8da.ogg"
    text = Whisper().biased(repair).recognise(Clip(read_audio(data / "barista/clips" / name)))
    labels = json.loads((data / "barista/labels.json").read_text())[name]["slots"]
    assert {found.slot: found.value for found in repair.find(text)} == labels


def test_the_bias_keys_the_cache_and_nothing_else_of_a_repair_does():
    def key(repair, **options):
        return round_trip(Speech(repair=repair, **options)).request("hello").key

    changes = [{}, {"prompt": 0}, {"fusion": 0}]
    keys = [key(None), key(CONTACTS), *(key(CAFE.with_strengths(**each)) for each in changes)]
    assert len(set(keys)) == len(keys)
    assert key(CAFE.with_strengths(resolve=0)) == key(CAFE)
    assert key(CAFE.with_strengths(prompt=0, fusion=0)) == key(None)
    assert key(CAFE, asr=Scripted({})) == key(None, asr=Scripted({}))


def test_a_repair_mends_the_text_of_any_source(cli):
    said, misheard = "make me a [light roast](roast) latte", "make me a light rose latte"
    speech = scripted({"roast": "rose"})
    (row,) = noisyfs.transcribe([marked(said)], Speech(speech.tts, asr=speech.asr, repair=CAFE))
    assert (row["hypothesis"], row["text"]) == (misheard, marked(said).text)
    CAFE.save("cafe.json")
    write("a.csv", f"id,text,intent\n1,{said},order\n")
    write_rows("a.jsonl", [{"id": 1, "hypothesis": misheard}])
    (row,) = read_rows(cli("transcribe a.csv --hypotheses a.jsonl --repair cafe.json").stdout)
    assert (row["hypothesis"], row["values_kept"]) == (misheard, 1)


def test_an_n_best_list_starts_with_the_usual_hypothesis():
    rows = [marked("play the album by [Sufjan Stevens](artist)")]
    (usual,), (row,) = noisyfs.transcribe(rows), noisyfs.transcribe(rows, Speech(n_best=4))
    texts, scores = zip(*((each["text"], each["score"]) for each in row.pop("nbest")), strict=True)
    assert row == usual
    assert texts[0] == usual["text"]
    assert len({tuple(noisyfs.tokenise(text)) for text in texts}) == 4
    assert list(scores) == sorted(scores, reverse=True)
    assert scores[-1] < scores[0] < 0


def test_the_lists_of_a_long_clips_windows_are_combined():
    lists = [[("a", -1), ("b", -2)], [("c", -1), ("d", -4)]]
    assert joined(lists, 3) == [("ac", -2), ("bc", -3), ("ad", -5)]


def test_a_folder_of_recordings_with_no_transcripts():
    write("clips/._a.wav", "a Mac's leavings")
    soundfile.write("clips/a.WAV", spoken("Open the window.").samples * 0.9, SAMPLE_RATE)
    assert recognise_files(audio_files("clips")) == [["Open the window."]]
    write("clips/b.wav", "not audio")
    with pytest.raises(noisyfs.NoisyfsError, match=r"b\.wav is not readable audio"):
        recognise_files(audio_files("clips"))
