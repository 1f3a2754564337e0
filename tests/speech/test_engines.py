import sys
from types import SimpleNamespace

import pytest

from noisyfs import NoisyfsError, Speech
from noisyfs.language import ENGLISH
from noisyfs.speech import coqui
from noisyfs.speech.engines import round_trip


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"voices": ["Joanna"]}, "not a Piper voice"),
        ({"asr": "siri"}, "not a recogniser"),
        ({"asr_model": "facebook/wav2vec2-base-960h"}, "not a Whisper model"),
        ({"device": "nonsense"}, "cannot use the device"),
        ({"noise": "pink"}, "needs a level"),
        ({"snr_db": 500}, "snr_db must lie between"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(NoisyfsError, match=message):
        trip = round_trip(Speech(**options), ENGLISH)
        trip.hear([trip.request("hello")])


def test_coqui_says_what_to_install(monkeypatch):
    def fail(*_, **__):
        raise FileNotFoundError("[!] No espeak backend found.")

    monkeypatch.setattr(coqui, "import_module", lambda _: SimpleNamespace(TTS=fail))
    monkeypatch.setattr(coqui, "require_extra", lambda *_: None)
    with pytest.raises(NoisyfsError, match="apt install espeak-ng"):
        coqui.Coqui().speak("hello", "default", 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"asr": "ctc"}, "--asr ctc needs the extra `torch`"),
        ({"device": "cuda"}, "--device cuda needs the extra `torch`"),
        ({"executor": "ray"}, "--executor ray needs the extra `ray`"),
    ],
)
def test_a_missing_extra_is_named_before_any_model_is_looked_for(monkeypatch, options, message):
    for module in ("torch", "ray"):
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(NoisyfsError, match=message):
        round_trip(Speech(asr_model="no/such-model", **options), ENGLISH)
