"""OpenAI's own client against `serve`, and `/fix`."""

import json
import time
from pathlib import Path

import numpy as np
import pytest
from urllib3 import encode_multipart_formdata
from werkzeug import Response

import noisyfs
from noisyfs.assistant.serve.preferences import preferences
from noisyfs.speech.audio import encode, resample
from tests.support.openai_services import service
from tests.support.repairs import CAFE
from tests.support.serve import in_thread, send, spoken

openai = pytest.importorskip("openai", reason="needs OpenAI's client")
ORDER = "Can I get a twelve ounce cappuccino with soy milk?"
MISHEARD, MENDED = "can I have a capuchino", "can I have a cappuccino"
SILENCE = encode(np.zeros(16_000), "WAV")


class Says(noisyfs.Recogniser):
    settings = property(lambda _: {"engine": "says"})

    def recognise(self, clip):
        return MISHEARD


def transcriptions(server, key="none"):
    return openai.OpenAI(
        base_url=f"{server.url}/v1", api_key=key, max_retries=0
    ).audio.transcriptions


@pytest.fixture
def spied(monkeypatch):
    """A server that keeps what its repair is given as `given`, and mends from the text alone."""
    given, rewrite = [], type(CAFE).rewrite

    def spy(repair, text, alternatives=(), **more):
        given.append(more | {"alternatives": list(alternatives)})
        return rewrite(repair, text, alternatives, **(more | {"audio": None}))

    monkeypatch.setattr(type(CAFE), "rewrite", spy)
    with in_thread(noisyfs.Pipeline(Says(), CAFE)) as server:
        server.given = given
        yield server


@pytest.mark.parametrize("kind", ["bare bytes", "mu-law"])
def test_real_speech_comes_back_as_text_with_its_values(cafe, kind):
    file = encode(resample(spoken(ORDER), 16_000, 24_000), "WAV", rate=24_000)
    if kind == "mu-law":
        file = "call", encode(resample(spoken(ORDER), 16_000, 8_000), "RAW", "ULAW"), "audio/basic"
    found = transcriptions(cafe).create(model="gpt-transcribe", file=file, language="en")
    assert "cappuccino with soy milk" in found.text
    assert {"cappuccino", "soy milk"} <= {each["value"] for each in found.found}


def test_with_no_model_there_are_no_intents(cafe):
    status, found = send(f"{cafe.url}/model/parse", {"text": "hi"})
    assert status == 409 and "--model" in found["message"]


def test_each_format_and_the_stream(spied):
    def create(**more):
        return transcriptions(spied).create(model="whisper-1", file=SILENCE, **more)

    found = create(temperature=0, chunking_strategy="auto", languages=["de", "en"])
    assert (found.text, found.heard, found.suggestions) == (MENDED, MISHEARD, [])
    assert create(response_format="text") == f"{MENDED}\n"
    found = create(response_format="verbose_json")
    assert (found.text, found.language, found.duration) == (MENDED, "english", 1.0)
    delta, done = create(stream=True)
    assert (delta.type, delta.delta) == ("transcript.text.delta", MENDED)
    assert (done.type, done.text) == ("transcript.text.done", MENDED)


@pytest.mark.parametrize(
    ("more", "field", "cause"),
    [
        ({"response_format": "srt"}, "response_format", "no timestamps"),
        ({"response_format": "xml"}, "response_format", "'json'"),
        ({"timestamp_granularities": ["word"]}, "timestamp_granularities", "no timestamps"),
        ({"include": ["logprobs"]}, "include", "no log-probabilities"),
        ({"extra_body": {"hotwords": "latte"}}, "hotwords", "no such field"),
        ({"extra_body": {"prefer": "[1]"}}, "prefer", "dictionary"),
        ({"language": "de"}, None, "hears English"),
        ({"file": b"not audio"}, None, "not readable audio"),
        ({"file": ("a.ulaw", bytes(61 * 8_000))}, None, "limit of 60 seconds"),
    ],
)
def test_what_cannot_be_done_is_refused_in_openais_form(spied, more, field, cause):
    with pytest.raises(openai.BadRequestError, match=cause) as caught:
        transcriptions(spied).create(**{"model": "m", "file": SILENCE} | more)
    assert caught.value.param == field


def test_a_prompt_and_keywords_are_preferred(spied):
    found = transcriptions(spied).create(
        model="m",
        file=SILENCE,
        prompt="She usually has an Iced Coffee, large.",
        keywords=["latte", "Zoë"],
        extra_body={"slot": "drink", "prefer": {"milk": ["soy milk"]}},
    )
    preferred = {"milk": ["soy milk"], "drink": ["latte", "iced coffee"], "size": ["large"]}
    assert (spied.given[-1]["prefer"], spied.given[-1]["slot"]) == (preferred, "drink")
    assert found.unknown_keywords == ["Zoë"]
    assert preferences(CAFE, {}, "Nothing on the menu.", []) == {}


def test_fix_takes_a_text_with_or_without_its_audio(spied):
    fields = {"text": "a capuchino", "slot": "drink", "prefer": {"drink": ["cappuccino"]}}
    status, found = send(f"{spied.url}/fix", fields | {"alternatives": ["a cappuccino"]})
    assert (status, found["text"], found["heard"]) == (200, "a cappuccino", fields["text"])
    first = {"slot": "drink", "value": "cappuccino", "heard": "capuchino", "start": 2, "end": 11}
    assert first.items() <= found["found"][0].items()
    assert spied.given[-1]["audio"] is None
    form = fields | {"prefer": json.dumps(fields["prefer"]), "file": ("clip.wav", SILENCE)}
    body, kind = encode_multipart_formdata(form)
    assert send(f"{spied.url}/fix", body, **{"Content-Type": kind})[1]["heard"] == fields["text"]
    assert (len(spied.given[-1]["audio"]), spied.given[-1]["prefer"]) == (16_000, fields["prefer"])
    assert send(f"{spied.url}/fix", body[:200], **{"Content-Type": kind})[0] == 400


def test_what_is_too_unsure_to_mend_is_suggested(spied):
    found = send(f"{spied.url}/fix", {"text": "make me a light rose latte"})[1]
    assert found["text"] == found["heard"]
    assert found["suggestions"][0]["value"] == "light roast"


def test_the_token_is_the_clients_key():
    with in_thread(noisyfs.Pipeline(Says()), token="dummy-token") as server:
        assert (
            transcriptions(server, "dummy-token").create(model="m", file=SILENCE).text == MISHEARD
        )
        with pytest.raises(openai.AuthenticationError):
            transcriptions(server, "another").create(model="m", file=SILENCE)


def test_a_recogniser_behind_the_server_is_blamed_for_its_own_failure():
    with (
        service(lambda _: {"text": "hi"}) as hosted,
        in_thread(noisyfs.Pipeline(hosted.url)) as ours,
    ):
        assert transcriptions(ours).create(model="m", file=SILENCE).text == "hi"
        hosted.answer = lambda _: Response("Gone", 410)
        with pytest.raises(openai.InternalServerError, match=r"502.*Gone"):
            transcriptions(ours).create(model="m", file=SILENCE)


def test_a_changed_repair_is_taken_up_and_a_damaged_one_is_not(monkeypatch, caplog):
    monkeypatch.setattr("noisyfs.assistant.serve.service._RELOAD_CHECK_S", 0.01)
    CAFE.save(path := Path("cafe.json").resolve())

    def after_writing(text, is_stale):
        path.write_text(text)
        deadline = time.monotonic() + 60
        while server.service.is_repair_stale != is_stale and time.monotonic() < deadline:
            time.sleep(0.01)
        assert ("warning" in send(f"{server.url}/health")[1]) == is_stale
        found = send(f"{server.url}/fix", {"text": "can I have a cortado"})[1]["found"]
        return [each["value"] for each in found]

    with in_thread(noisyfs.Pipeline(repair=path), repair_file=path) as server:
        longer = CAFE.with_values({"drink": ["cortado"]}).to_text()
        assert after_writing(longer[:200], is_stale=True) == []
        assert after_writing(longer, is_stale=False) == ["cortado"]
        german = noisyfs.Repair.from_values({"raum": ["Küche"]}, "de").to_text()
        assert after_writing(german, is_stale=True) == ["cortado"]
    assert "Keeping the earlier repair" in caplog.text
