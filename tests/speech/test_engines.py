import numpy as np
import pytest
from piper import PiperVoice, SynthesisConfig

from noisyfs import Clip, NoisyfsError, Speech, tokenise
from noisyfs.language import ENGLISH
from noisyfs.language.wording import reworded
from noisyfs.speech import audio
from noisyfs.speech.engines import round_trip
from noisyfs.speech.piper.engine import Piper
from noisyfs.speech.piper.voices import default_voices, voice_files
from noisyfs.speech.torch_recognisers import CTC, TorchWhisper
from noisyfs.speech.whisper import network
from noisyfs.speech.whisper.decoding import GreedyDecoder
from noisyfs.speech.whisper.engine import Whisper

SENTENCE = "Please set an alarm for tomorrow morning."


def speak(text, rate=1.0):
    return Piper(language=ENGLISH).speak(text, default_voices(ENGLISH)[0], rate)


@pytest.fixture(scope="module")
def sentence():
    return speak(SENTENCE)


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("i d like what s on at ten o clock", "i'd like what's on at ten o'clock"),
        ("I do n't think it 's open ?", "I don't think it's open?"),
        ("take vitamin d in the u s a", "take vitamin d in the u s a"),
        ("play salt & vinegar <live> [[now]] 🎵", "play salt & vinegar live now"),
        ("TELL US ABOUT IT", "tell us about it"),
    ],
)
def test_speakable(written, spoken):
    assert ENGLISH.speakable(written) == spoken


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("pay $4.20, £1 or €3,000.", "pay 4 dollars and 20 cents, 1 pound or 3,000 euros."),
        ("$2.5 million or $5k", "2.5 million dollars or 5 thousand dollars"),
        ("at 7:00, 07:00pm, 19:00 or 10:05", "at 7 o'clock, 7 pm, 19 hundred or 10 oh 5"),
        ("see Dr. Lee at 6:45", "see Dr Lee at 6:45"),
    ],
)
def test_piper_says_money_and_times_as_people_do(written, spoken):
    assert reworded(written) == spoken


@pytest.mark.parametrize("voice", default_voices(ENGLISH))
@pytest.mark.parametrize("text", [SENTENCE, "Oh"])
def test_the_rewritten_voice_gives_pipers_own_audio(voice, text):
    options = SynthesisConfig(noise_scale=0, noise_w_scale=0)
    (chunk,) = PiperVoice.load(*voice_files(voice)).synthesize(text, options)
    stock = audio.resample(chunk.audio_float_array, chunk.sample_rate)
    np.testing.assert_allclose(Piper(language=ENGLISH).speak(text, voice, 1.0), stock, atol=1e-3)


def test_a_higher_rate_is_faster(sentence):
    assert len(speak(SENTENCE, 1.4)) < 0.9 * len(sentence)


@pytest.mark.parametrize(
    "make",
    [
        lambda: Whisper(language=ENGLISH),
        lambda: Whisper(full_window=True, language=ENGLISH),
        lambda: Whisper("tiny", language=ENGLISH),
        CTC,
        lambda: TorchWhisper("tiny.en", "cpu", language=ENGLISH),
    ],
    ids=["short", "full", "multilingual", "ctc", "torch"],
)
def test_recognisers_hear_a_clear_sentence(sentence, make):
    assert ENGLISH.normalised_wer([SENTENCE], [make().recognise(Clip(sentence))]) < 30


@pytest.mark.parametrize(
    "draft", [SENTENCE, "Please sell an arm for tomorrow evening", "?", "東京 <|endoftext|>"]
)
def test_a_draft_does_not_steer_whisper(sentence, draft):
    assert Whisper(language=ENGLISH).recognise(Clip(sentence, draft)) == Whisper(
        language=ENGLISH
    ).recognise(Clip(sentence))


@pytest.fixture
def windows(monkeypatch):
    """Records, for each encoding, whether it took the full window."""
    used, encode = [], network.WhisperNetwork.encode

    def recording(self, samples, full_window):
        used.append(full_window)
        return encode(self, samples, full_window)

    monkeypatch.setattr(network.WhisperNetwork, "encode", recording)
    return used


@pytest.mark.parametrize("spoil", [lambda tokens: tokens * 2, lambda tokens: tokens[:1]])
def test_a_loop_or_an_early_stop_falls_back_to_the_full_window(
    sentence, windows, monkeypatch, spoil
):
    decode = GreedyDecoder.decode
    monkeypatch.setattr(
        GreedyDecoder, "decode", lambda *a: decode(*a) if windows[-1] else spoil(decode(*a))
    )
    assert tokenise(Whisper(language=ENGLISH).recognise(Clip(sentence))) == tokenise(SENTENCE)
    assert windows == [False, True]


def test_a_clip_that_was_just_recognised_is_not_encoded_again(sentence, windows):
    Whisper(language=ENGLISH).recognise(Clip(sentence))
    remembered = Whisper(language=ENGLISH).encoding(sentence.copy())
    assert windows == [False]
    assert len(Whisper(full_window=True, language=ENGLISH).encoding(sentence).bias) > len(
        remembered.bias
    )
    assert windows == [False, True]


def test_one_word_gets_the_full_window(windows):
    assert tokenise(Whisper(language=ENGLISH).recognise(Clip(speak("Yes.")))) == ["yes"]
    assert windows == [True]


def test_a_clip_over_thirty_seconds_is_heard_to_its_end(sentence, windows):
    samples = np.concatenate(
        [sentence, np.zeros(28 * audio.SAMPLE_RATE, "f"), speak("The window is open.")]
    )
    heard = tokenise(Whisper(language=ENGLISH).recognise(Clip(samples)))
    assert {"alarm", "window"} <= set(heard)
    assert windows[0]


def test_human_speech(data):
    clip = Clip(audio.read_audio(data / "speech/cards/005.wav"))
    said = "eight of spades four of clubs seven of hearts"
    assert ENGLISH.normalised_wer([said], [Whisper(language=ENGLISH).recognise(clip)]) < 30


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
