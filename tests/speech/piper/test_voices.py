"""Piper's voices: the defaults, models with many speakers, and those that cannot run."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from noisyfs import NoisyfsError, Speech
from noisyfs.core.weights import hub_file
from noisyfs.hypotheses.listener import open_listener
from noisyfs.language import ENGLISH, LANGUAGES
from noisyfs.speech.piper.engine import Piper
from noisyfs.speech.piper.voices import default_voices
from tests.support.builders import write
from tests.support.speech import Scripted, local_voice


def choir(count):
    speakers = {f"p{number}": number for number in range(count)}
    return local_voice(num_speakers=count, speaker_id_map=speakers, saved_as="choir")


def test_each_speaker_of_a_model_is_a_voice(monkeypatch):
    piper, asked = Piper([choir(3)], language=ENGLISH), []
    assert piper.voices == ("choir:p0", "choir:p1", "choir:p2")
    assert Piper([f"{choir(3)}:p2"], language=ENGLISH).voices == ("choir:p2",)
    model = SimpleNamespace(
        config=SimpleNamespace(length_scale=1, sample_rate=16_000),
        synthesize=lambda text, options: asked.append(options.speaker_id) or [],
    )
    monkeypatch.setattr(Piper, "_model", lambda *_: model)
    for voice in piper.voices:
        piper.speak("hello", voice, 1)
    assert asked == [0, 1, 2]
    with pytest.raises(NoisyfsError, match=r"no speaker p9\. It has p0, p1, p2"):
        assert Piper([f"{choir(3)}:p9"], language=ENGLISH).voices


def test_a_grid_takes_a_few_of_very_many_speakers():
    speech = Speech(voices=[choir(100)], asr=Scripted({}))
    assert len(open_listener(speech, ENGLISH, ["clean"]).voices) == 8


def test_a_broken_configuration_is_named():
    write(f"{local_voice()}.json", "[]")
    with pytest.raises(NoisyfsError, match=r"onnx\.json is not the configuration of a Piper"):
        assert Piper([str(next(Path().glob("*.onnx")))], language=ENGLISH).voices


def test_each_default_voice_is_in_pipers_catalogue_under_its_language():
    catalogue = json.loads(hub_file("rhasspy/piper-voices", "voices.json").read_bytes())
    chosen = {}
    for language in LANGUAGES.values():
        try:
            chosen[language.iso] = default_voices(language)
        except NoisyfsError as error:
            assert "--voices" in str(error)
    for iso, names in chosen.items():
        assert {catalogue[name]["language"]["family"] for name in names} == {iso}
    assert {"en", "de", "fr", "es", "it", "pt"} <= chosen.keys()
    assert not {"zh", "ja", "th", "sr", "ko", "tr"} & chosen.keys()
    assert not {"de_DE-kerstin-low", "fr_FR-tom-medium"} & {*chosen["de"], *chosen["fr"]}


@pytest.mark.parametrize(
    ("kind", "message"), [("japanese", r"piper-tts\[ja\]"), ("runes", "cannot run the voice")]
)
def test_a_voice_that_cannot_run_says_why(kind, message):
    with pytest.raises(NoisyfsError, match=message):
        Piper([local_voice(phoneme_type=kind)], language=ENGLISH).phonemes("hello")


def test_a_phoneme_that_a_voice_lacks_is_reported_once(caplog):
    ids = json.loads(Path(f"{local_voice()}.json").read_bytes())["phoneme_id_map"]
    del ids["h"]
    piper = Piper([local_voice(phoneme_id_map=ids)], language=ENGLISH)
    for text in ("he has", "who"):
        assert piper.speak(text, piper.voices[0], 1).any()
    assert [record.message.count("no sound for 'h'") for record in caplog.records] == [1]
