"""A fitted model behind `/model/parse`, and behind `predict` on a pipe."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import noisyfs
from noisyfs.assistant.endpoint import Endpoint
from noisyfs.speech.audio import encode
from tests.support.builders import marked, read_rows
from tests.support.nlu import Keywords
from tests.support.repairs import CAFE, CAFE_ROWS, MENU, catalogue_of
from tests.support.serve import in_thread, running, send, spoken

COMMAND = [sys.executable, "-m", "noisyfs"]
TRIPS = [
    marked(f"a train from [{a}](city@from) to [{b}](city@to)", "travel")
    for a, b in [("Oslo", "Bergen"), ("Leeds", "York"), ("York", "Oslo"), ("Bergen", "Leeds")]
]


@pytest.fixture(scope="module")
def saved(_isolated, tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    noisyfs.load_model().fit(CAFE_ROWS[::2] + TRIPS, catalogue_of(MENU)).save(folder / "model")
    CAFE.save(folder / "cafe.json")
    return folder


@pytest.fixture(scope="module")
def url(saved):
    with running("--model", saved / "model", "--repair", saved / "cafe.json") as server:
        yield f"{server.url}/model/parse"


def test_it_answers_as_rasa_does_with_resolved_values(url):
    assert url.startswith("http://127.0.0.1:")
    status, found = send(url, {"text": "make me a light roast capuchino", "message_id": "1"})
    assert (status, found["intent"]["name"]) == (200, "order")
    assert [(e["entity"], e["value"], e["start"], e["end"]) for e in found["entities"]] == [
        ("roast", "light roast", 10, 21),
        ("drink", "cappuccino", 22, 31),
    ]
    entities = send(url, {"text": "a train from Oslo to Leeds"})[1]["entities"]
    assert [(e["entity"], e["role"]) for e in entities] == [("city", "from"), ("city", "to")]
    assert send(url.replace("model/parse", "health")) == (200, {"status": "ok"})


def test_a_value_that_is_not_sure_comes_with_candidates(url):
    roast = send(url, {"text": "make me a light rose latte"})[1]["entities"][0]
    assert (roast["resolved"], roast["candidates"][0]["value"]) == (None, "light roast")


@pytest.mark.parametrize("text", ["how tall is a giraffe", "um", ""])
def test_a_request_of_no_intent_falls_back(url, text):
    found = send(url, {"text": text})[1]
    assert found["intent"]["name"] == found["intent_ranking"][0]["name"] == "nlu_fallback"
    assert found["in_scope"] is False


def test_clients_at_once_each_get_their_own_answer(url):
    texts = [row.text for row in CAFE_ROWS]
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda text: send(url, {"text": text})[1], texts))
    assert [[e["value"] for e in each["entities"]] for each in found] == [
        [piece.text for piece in row.pieces if piece.slot] for row in CAFE_ROWS
    ]


def test_it_takes_a_recording(url):
    speech = spoken("Can I get a twelve ounce cappuccino?")
    found = send(url, encode(speech, "WAV"), **{"Content-Type": "audio/wav"})[1]
    assert [entity["value"] for entity in found["entities"]] == ["twelve ounce", "cappuccino"]


@pytest.mark.parametrize(
    ("body", "kind", "status", "message"),
    [
        (b"{", "application/json", 400, "the request"),
        (b"\xff", "application/json", 400, "the request"),
        (b"[" * 50_000, "application/json", 400, "the request"),
        ({"text": 5}, "application/json", 400, "`text`"),
        ({"txt": "hi"}, "application/json", 400, "`txt`: no such field"),
        ({}, "application/json", 400, "send"),
        ({"text": "\ud800"}, "application/json", 400, "valid"),
        ({"text": "a" * 6_000}, "application/json", 400, "the limit is 5,000"),
        ({"text": "a" * 70_000}, "application/json", 413, "the limit"),
        (b"hello", "audio/wav", 400, "not readable audio"),
        (encode(np.zeros(61 * 16_000)), "audio/flac", 400, "limit of 60 seconds"),
    ],
    ids=range(11),
)
def test_a_bad_request_is_refused_with_its_cause(url, body, kind, status, message):
    code, found = send(url, body, **{"Content-Type": kind})
    assert code == status and message in found["message"]


def test_with_no_token_it_is_for_this_machine_alone(url, saved, cli, monkeypatch):
    assert send(url, {"text": "hi"}, Host="rebound.example")[0] == 403
    assert send(url, {"text": "hi"}, Origin="https://page.example")[0] == 403
    monkeypatch.setattr("socket.create_server", None)
    refusal = cli("serve --host 0.0.0.0 --model", saved / "model", code=1).stderr
    assert "NOISYFS_SERVE_TOKEN" in refusal


@pytest.fixture
def guarded():
    bot = Keywords({"open": "faq/hours", "latte": "order"})
    with in_thread(noisyfs.Pipeline(nlu=bot), token="dummy-token") as server:
        yield f"{server.url}/model/parse"


def as_rasa_asks(url, text, token="dummy-token"):
    return send(url, {"token": token, "text": text, "message_id": "default"})


def test_a_token_is_needed_once_it_is_set_and_audit_can_send_it(guarded, monkeypatch):
    assert {send(guarded + end, {"text": "hi"})[0] for end in ("", "?token=%C3%A9")} == {401}
    assert {as_rasa_asks(guarded, "hi", token)[0] for token in (None, "", "wrong", 5)} == {401}
    assert send(guarded, b"RIFF", **{"Content-Type": "audio/wav"})[0] == 401
    assert send(guarded, {"text": "hi"}, Authorization="Bearer dummy-token")[0] == 200
    monkeypatch.setenv("NOISYFS_ENDPOINT_TOKEN", "dummy-token")
    answers = Endpoint(guarded, 30, 1).answers(["brew a latte", "are you open"])
    assert [answer.intent for answer in answers] == ["order", "faq/hours"]


def test_a_retrieval_intent_comes_with_the_response_that_rasa_is_to_choose(guarded):
    found = as_rasa_asks(guarded, "are you open")[1]
    assert found["intent"]["name"] == "faq"
    assert found["response_selector"]["all_retrieval_intents"] == ["faq"]
    assert found["response_selector"]["faq"]["response"]["utter_action"] == "utter_faq/hours"


@pytest.mark.parametrize(
    ("text", "intent", "entities"),
    [
        ("/greet", ("greet", 1.0), []),
        (
            '/tell@0.5{"n": [1, 2], "to": "Oslo"}',
            ("tell", 0.5),
            [("n", 1), ("n", 2), ("to", "Oslo")],
        ),
        ('/tell{"n": NaN}', ("tell", 1.0), []),
        ("/tell{broken", ("tell", 1.0), []),
        ("/ a latte please", ("order", 1.0), []),
    ],
)
def test_a_buttons_payload_is_taken_as_it_stands(guarded, text, intent, entities):
    found = as_rasa_asks(guarded, text)[1]
    assert (found["text"], tuple(found["intent"].values())) == (text, intent)
    assert [(each["entity"], each["value"]) for each in found["entities"]] == entities


def test_predict_answers_each_line_as_it_comes(saved):
    command = [*COMMAND, "predict", "--json", "--model", saved / "model"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        for text, intent in [(b"brew a latte\n", "order"), (b"a train to York\r\n", "travel")]:
            process.stdin.write(text)
            process.stdin.flush()
            assert json.loads(process.stdout.readline())["intent"] == intent


@pytest.mark.parametrize(("line", "cause"), [(b"\xff", "not UTF-8"), (b"a" * 6_000, "the limit")])
def test_predict_names_a_bad_line_having_answered_those_before(saved, cli, line, cause):
    lines = b"\xef\xbb\xbfbrew a latte\n\n" + line
    result = cli("predict --json --model", saved / "model", input=lines, code=1)
    assert [row["text"] for row in read_rows(result.stdout)] == ["brew a latte", ""]
    assert "standard input, line 3" in result.stderr and cause in result.stderr
