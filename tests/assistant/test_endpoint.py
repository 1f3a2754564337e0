import base64
import json
import logging
import time
import traceback

import pytest
from werkzeug import Response

from noisyfs import NoisyfsError
from noisyfs.assistant import endpoint
from noisyfs.assistant.endpoint import Endpoint
from noisyfs.models.answers import NOTHING, Answer, SlotValue, read_answer
from tests.support.nlu import Keywords, standing_in

BOT = Keywords({"fly": "fly"}, {"big apple": ("city", "NYC")})
TOKEN = "s3cret/+ &token"


@pytest.fixture(autouse=True)
def _quick_retries(monkeypatch):
    monkeypatch.setattr("noisyfs.core.http.client._FIRST_WAIT_S", 0.0001)
    for name in (endpoint.TOKEN_VARIABLE, endpoint.BEARER_VARIABLE):
        monkeypatch.delenv(name, raising=False)


def ask(url, *texts, timeout=10, concurrency=4):
    return Endpoint(url, timeout, concurrency).answers(texts or ["fly"])


def failure(url, *texts, **settings):
    with pytest.raises(NoisyfsError) as caught:
        ask(url, *texts, **settings)
    assert "s3cret" not in "".join(traceback.format_exception(caught.value, limit=0))
    return str(caught.value)


@pytest.mark.parametrize("path", ["", "/", "/model/parse"])
def test_the_raw_text_is_sent_and_the_canonical_value_comes_back(path):
    with standing_in(BOT) as server:
        found = ask(server.url + path, "Don't fly to the Big Apple, Zoë!", "hm")
    assert found == [Answer("fly", (SlotValue("city", "NYC", 17, 26),)), NOTHING]
    assert set(server.texts) == {"Don't fly to the Big Apple, Zoë!", "hm"}


def test_concurrency_is_bounded():
    with standing_in(BOT, misbehave=lambda *_: time.sleep(0.03)) as server:
        assert len(ask(server.url, *map(str, range(18)), concurrency=3)) == 18
    assert 1 < server.most_at_once <= 3


def test_a_hang_a_crash_and_throttling_are_retried():
    def misbehave(number, request):
        if number == 1:
            time.sleep(1.5)
        if number == 2:
            return Response("Bad gateway", 502)
        return Response("", 429, {"Retry-After": "0.01"}) if number < 8 else None

    with standing_in(BOT, misbehave=misbehave) as server:
        assert ask(server.url, timeout=0.5) == [Answer("fly")]


def trickle():
    for _ in range(100):
        time.sleep(0.02)
        yield " "


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (lambda: time.sleep(0.6), "no answer in 0.2 s"),
        (lambda: Response(trickle()), "no answer in 0.2 s"),
        (lambda: Response("", 429), "--concurrency"),
        (lambda: Response("No agent loaded", 409), "no model loaded"),
        (lambda: Response("<html>Sign in</html>"), "not JSON"),
        (lambda: Response("[" * 100_000), "not JSON"),
        (lambda: Response(" " * 5_000_000), "over the limit"),
        (lambda: Response("[]"), "no `intent`"),
        (lambda: Response('{"status": "ok"}'), "no `intent`"),
        (lambda: Response('{"intent": {"confidence": 1}}'), "has no name"),
        (lambda: Response('{"intent": {"name": "a"}, "entities": [3]}'), "needs its name"),
    ],
)
def test_a_failed_request_is_an_error_and_stops_the_rest(response, cause):
    with standing_in(BOT, misbehave=lambda *_: response()) as server:
        timeout = 0.2 if "no answer" in cause else 10
        assert cause in failure(server.url, *map(str, range(50)), timeout=timeout, concurrency=1)
    assert set(server.texts) == {"0"}


def test_a_server_that_has_gone_is_named():
    with standing_in(BOT) as server:
        pass
    assert f"{server.url}/model/parse failed" in failure(server.url)


def test_the_token_is_sent_as_rasa_reads_it_and_is_never_shown(monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    with standing_in(BOT, token=TOKEN) as server:
        assert endpoint.TOKEN_VARIABLE in failure(server.url)
        monkeypatch.setenv(endpoint.TOKEN_VARIABLE, TOKEN + "\n")
        assert ask(server.url) == [Answer("fly")]
        server.misbehave = lambda _, r: Response(f"{r.url} {r.args['token']}", 500)
        assert "token=***" in failure(server.url)
        server.misbehave = lambda _, r: Response(json.dumps({"intent": r.args["token"]}))
        assert ask(server.url) == [Answer("***")]
    assert "s3cret" not in caplog.text


def test_credentials_in_the_address_are_used_and_left_out_of_its_name(monkeypatch):
    with standing_in(BOT, token="s3cret") as server:
        url = server.url.replace("//", "//me:s3cret%40@") + "/model/parse?token=s3cret"
        assert Endpoint(url, 1, 1).name == f"{server.url}/model/parse"
        ask(url)
        monkeypatch.setenv(endpoint.BEARER_VARIABLE, "a.b.c")
        ask(url)
    login = base64.b64encode(b"me:s3cret@").decode()
    assert [sent["Authorization"] for sent in server.headers] == [f"Basic {login}", "Bearer a.b.c"]


@pytest.mark.parametrize(
    "url", ["127.0.0.1:1?token=s3cret", "ftp://me:s3cret@127.0.0.1", "http://me:s3cret/@127.0.0.1"]
)
def test_a_bad_address_is_refused_and_not_quoted(url):
    assert "must be an address" in failure(url)


def test_neither_a_redirect_nor_a_proxy_takes_the_token_elsewhere(monkeypatch):
    monkeypatch.setenv(endpoint.TOKEN_VARIABLE, TOKEN)
    with standing_in(BOT) as other, standing_in(BOT) as server:
        for name in ("http_proxy", "https_proxy", "all_proxy"):
            monkeypatch.setenv(name, other.url)
        monkeypatch.setenv("no_proxy", "")
        assert ask(server.url) == [Answer("fly")]
        server.misbehave = lambda _, r: Response("", 307, {"Location": other.url + r.full_path})
        assert "redirect is not followed" in failure(server.url)
    assert not other.texts


def test_roles_retrieval_intents_and_an_entity_that_two_extractors_found():
    entity = {"entity": "city", "role": "to", "value": "Oslo", "start": 3, "end": 7}
    intent = {"name": "faq", "full_retrieval_intent_name": "faq/hours"}
    entities = [entity | {"value": "oslo", "extractor": "RegexEntityExtractor"}, entity]
    assert read_answer({"intent": intent, "entities": entities}) == Answer(
        "faq/hours", (SlotValue("city@to", "Oslo", 3, 7),)
    )
