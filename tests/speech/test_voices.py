"""Piper's speakers and pronunciations, and checkpoints as people save them."""

import json
from pathlib import Path
from types import SimpleNamespace

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save_file

import noisyfs
from noisyfs import Clip, NoisyfsError, Speech
from noisyfs.core.weights import hub_file
from noisyfs.hypotheses.grid import open_grid
from noisyfs.language import ENGLISH
from noisyfs.language.profile import languages
from noisyfs.speech import coqui
from noisyfs.speech.engines import round_trip
from noisyfs.speech.piper.engine import Piper
from noisyfs.speech.piper.voices import default_voices
from noisyfs.speech.whisper.engine import Whisper, whisper_weights
from tests.support.builders import marked, write
from tests.support.speech import Scripted, Silence, local_voice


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
    grid = open_grid([marked("hello")], Speech(voices=[choir(100)], asr=Scripted({})), ["clean"])
    assert grid.estimate().to_recognise == 8


def test_a_broken_configuration_is_named():
    write(f"{local_voice()}.json", "[]")
    with pytest.raises(NoisyfsError, match=r"onnx\.json is not the configuration of a Piper"):
        assert Piper([str(next(Path().glob("*.onnx")))], language=ENGLISH).voices


def test_each_default_voice_is_in_pipers_catalogue_under_its_language():
    catalogue = json.loads(hub_file("rhasspy/piper-voices", "voices.json").read_bytes())
    chosen = {}
    for language in languages().values():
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


def test_pronunciations_change_what_is_said_and_not_the_reference():
    write("say.csv", "Word;Say\r\nSiobhan;/ʃɪvˈɔːn/\r\nSQL;sequel\r\nZoe\u0308;zoey\r\n")  # noqa: RUF001
    trip = round_trip(Speech(pronunciations="say.csv", asr=Scripted({})), ENGLISH)
    request = trip.request("ask siobhan about SQL, not MySQL")
    assert request.script == "ask [[ʃɪvˈɔːn]] about sequel, not MySQL"  # noqa: RUF001
    assert request.text == "ask siobhan about SQL, not MySQL"
    assert trip.request("call Zoë").script == "call zoey"
    assert trip.pronounce("Siobhan") == ("ʃɪvˈɔːn", "given")  # noqa: RUF001
    assert [trip.pronounce(t).origin for t in ("dark roast", "Xochiqual")] == [
        "dictionary",
        "guessed",
    ]
    with pytest.raises(NoisyfsError, match="only Piper reads IPA"):
        round_trip(Speech(tts=Silence(), pronunciations="say.csv"), ENGLISH)
    with pytest.raises(NoisyfsError, match="line 2: a row needs `word` and `say`"):
        round_trip(Speech(pronunciations=write("bad.csv", "word,say\nSQL,\n")), ENGLISH)


def test_coqui_says_what_to_install(monkeypatch):
    def fail(*_, **__):
        raise FileNotFoundError("[!] No espeak backend found.")

    monkeypatch.setattr(coqui, "import_module", lambda _: SimpleNamespace(TTS=fail))
    monkeypatch.setattr(coqui, "require_extra", lambda *_: None)
    with pytest.raises(NoisyfsError, match="apt install espeak-ng"):
        coqui.Coqui().speak("hello", "default", 1)


def test_only_the_measured_checkpoint_gets_the_short_window():
    assert Whisper(language=ENGLISH).settings["window"] == "short"
    assert Whisper("tiny", language=ENGLISH).settings["window"] == "full"


def saved_whisper(dtype, generation):
    """A one-layer Whisper that says the same word until it is stopped."""
    random, size, real = np.random.RandomState(0), 64, whisper_weights("base.en", ENGLISH)
    shapes = {"encoder.conv1": (size, 80, 3), "encoder.conv2": (size, size, 3)}
    for side, attentions in {"encoder": ["self"], "decoder": ["self", "encoder"]}.items():
        layer = f"{side}.layers.0"
        shapes |= {f"{layer}.{a}_attn.{p}_proj": (size, size) for a in attentions for p in "qkv"}
        shapes |= {f"{layer}.{a}_attn.out_proj": (size, size) for a in attentions}
        shapes |= {f"{layer}.{a}_attn_layer_norm": (size,) for a in attentions}
        shapes |= {f"{layer}.fc1": (size, size), f"{layer}.fc2": (size, size)}
        shapes |= {f"{layer}.final_layer_norm": (size,), f"{side}.layer_norm": (size,)}
        shapes[f"{side}.embed_positions"] = (1500, size)
    shapes["decoder.embed_tokens"] = (51_864, size)
    tensors = {f"model.{n}.weight": random.normal(0, 0.01, shape) for n, shape in shapes.items()}
    tensors |= {f"model.{name}.bias": np.ones(size) for name in shapes}
    tensors["model.decoder.embed_tokens.weight"][23748] = 1  # " hello"
    sizes = {"d_model": size, "encoder_layers": 1, "decoder_layers": 1, "num_mel_bins": 80}
    write("own/config.json", json.dumps({"model_type": "whisper", "vocab_size": 51_864} | sizes))
    write("own/generation_config.json", json.dumps(generation))
    write("own/tokenizer.json", real.file("tokenizer.json").read_bytes())
    save_file({name: t.astype(dtype) for name, t in tensors.items()}, "own/model.safetensors")
    return "own"


@pytest.mark.parametrize(
    ("dtype", "generation"),
    [
        (ml_dtypes.bfloat16, {}),
        (np.float16, {"suppress_tokens": None, "begin_suppress_tokens": None}),
    ],
)
def test_a_folder_in_half_precision_with_no_suppressed_tokens(dtype, generation):
    whisper = Whisper(saved_whisper(dtype, generation), language=ENGLISH)
    assert set(noisyfs.tokenise(whisper.recognise(Clip(np.zeros(1600, "f"))))) == {"hello"}
    assert (
        Whisper(saved_whisper(dtype, {"suppress_tokens": [1]}), language=ENGLISH).settings
        != whisper.settings
    )
