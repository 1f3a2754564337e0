import json
import time
from pathlib import Path

import pytest
from werkzeug import Response

from noisyfs import NoisyfsError
from noisyfs.assistant.llm import ToolCaller
from noisyfs.corpus.read import load_corpus
from noisyfs.models.answers import NOTHING, Answer, SlotValue
from noisyfs.models.chat.options import ChatOptions
from noisyfs.speech.budget import Budget
from tests.support.builders import marked
from tests.support.openai_services import as_if_remote, completion, service, tool

TOOLS = [
    tool("order_drink", size=["small", "extra_large"], count={"type": "integer"}),
    tool("stop"),
]
KEY = "sk-s3cret-0123456789"


@pytest.fixture(autouse=True)
def _quick_retries_and_no_keys(monkeypatch):
    monkeypatch.setattr("noisyfs.core.http.client._FIRST_WAIT_S", 0.0001)
    for name in ("NOISYFS_LLM_KEY", "OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)


def caller(url, budget=None, tools=TOOLS, prompt=None, **others):
    Path("tools.json").write_text(json.dumps(tools))
    return ToolCaller(ChatOptions(url, "m", "tools.json", prompt), budget or Budget(), **others)


def test_the_request_is_the_one_that_the_agent_would_send():
    Path("prompt.txt").write_text("\ufeffYou take orders.\r\n")
    with service(lambda _: completion(("stop", {}))) as server:
        assert caller(server.url, prompt="prompt.txt").answers(["Halt, Zoë!"]) == [Answer("stop")]
    messages = [("system", "You take orders."), ("user", "Halt, Zoë!")]
    assert server.requests == [
        {"model": "m", "temperature": 0, "tools": TOOLS, "authorization": None}
        | {"messages": [{"role": role, "content": text} for role, text in messages]}
    ]


@pytest.mark.parametrize(
    ("calls", "intent", "values"),
    [
        ([], NOTHING.intent, []),
        ([("stop", "")], "stop", []),
        ([("order_drink", {"size": None, "count": 2})], "order_drink", [("count", 2)]),
        ([("stop", {}), ("order_drink", {"count": 1})], "stop + order_drink", [("count", 1)]),
        ([("stop", {}), ("stop", {})], "stop + stop", []),
        ([("stop", '{"now": tr')], "stop (malformed arguments)", []),
        ([("stop", "[1]")], "stop (malformed arguments)", []),
        ([("stop", '{"a":' * 900 + "1" + "}" * 900)], "stop (malformed arguments)", []),
        ([("dance", {})], "dance (no such tool)", []),
    ],
)
def test_whatever_the_model_does_is_an_answer(calls, intent, values):
    with service(lambda _: completion(*calls, content="Sure!")) as server:
        (answer,) = caller(server.url).answers(["hi"])
    assert answer == Answer(intent, tuple(SlotValue(*pair) for pair in values))


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (lambda: time.sleep(0.5), "no answer in 0.2 s"),
        (lambda: Response("", 429), "--concurrency"),
        (lambda: Response('{"error": {"code": "insufficient_quota"}}', 429), r"concurrency\.$"),
        (lambda: Response("Oops", 500), "tried 4 times"),
        (lambda: Response("No such model", 404), "--llm-model"),
        (lambda: Response("<html>"), "not JSON"),
        (lambda: {"error": {"message": "overloaded"}}, "not a chat completion.*overloaded"),
        (lambda: {"choices": []}, "not a chat completion"),
        (lambda: {"choices": [{"message": {"tool_calls": [{}]}}]}, "no function's name"),
    ],
)
def test_a_failed_request_is_an_error_and_stops_the_rest(response, cause):
    with service(lambda _: response()) as server, pytest.raises(NoisyfsError, match=cause):
        timeout_s = 0.2 if "no answer" in cause else 30
        caller(server.url, timeout_s=timeout_s, concurrency=1).answers(["first", "second"])
    assert {each["messages"][0]["content"] for each in server.requests} == {"first"}


def test_throttling_passes_and_a_model_may_refuse_the_temperature():
    def answer(fields):
        if len(server.requests) < 3:
            return Response("", 429, {"Retry-After": "0.01"})
        if "temperature" in fields:
            return Response("Unsupported value: 'temperature' does not support 0", 400)
        return completion(("stop", {}))

    with service(answer) as server:
        assert caller(server.url, concurrency=1).answers(["a", "b"]) == [Answer("stop")] * 2
    assert len(server.requests) == 5


def test_names_take_the_corpuss_spelling_and_enums_are_the_catalogue():
    rows = [marked("a [small](Size) one", "orderDrink"), marked("sing", "out_of_scope")]
    tools = [tool("order_drink", items={"items": {"properties": {"size": {"enum": ["x_l"]}}}})]
    replies = [completion(), completion(("order_drink", {"items": [{"size": "x_l"}]}))]
    with service(lambda _: replies.pop()) as server:
        nlu = caller(server.url, tools=tools, corpus=load_corpus(rows), concurrency=1)
        assert nlu.answers(["one", "sing"]) == [
            Answer("orderDrink", (SlotValue("Size", "x_l"),)),
            Answer("out_of_scope"),
        ]
    assert nlu.catalogue.resolve("Size", "x l") == "x_l"
    with pytest.raises(NoisyfsError, match=r"no tool is named after an intent.*orderDrink"):
        caller(server.url, tools=[tool("other")], corpus=load_corpus(rows))


def test_off_loopback_it_shows_the_number_and_asks_once(monkeypatch, caplog):
    asked = []
    with service(lambda _: completion()) as server:
        url = as_if_remote(server, monkeypatch)
        for budget in (Budget(), Budget(100.0), Budget(0.0, lambda _: True)):
            with pytest.raises(NoisyfsError, match=r"(nothing|none) was sent"):
                caller(url, budget).answers(["a", "b"])
        assert not server.requests
        assert "up to 2 requests to https://provider.example/v1/chat/completions" in caplog.text
        budget = Budget(confirm=lambda estimate: not asked.append(estimate))
        budget.approve((nlu := caller(url, budget)).estimate(3))
        for texts, questions in [(["a"], 1), (["b", "c"], 1), (["one too many"], 2)]:
            nlu.answers(texts)
            assert len(asked) == questions


@pytest.mark.parametrize(
    ("url", "variables", "is_sent"),
    [
        ("https://api.openai.com/v1", {"OPENAI_API_KEY": KEY}, True),
        ("http://api.openai.com/v1", {"OPENAI_API_KEY": KEY}, False),
        ("https://api.openai.com.example/v1", {"OPENAI_API_KEY": KEY}, False),
        ("http://localhost:8000", {"OPENAI_API_KEY": KEY}, False),
        (
            "https://a.example",
            {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": "https://a.example"},
            True,
        ),
        ("https://a.example/v1/", {"NOISYFS_LLM_KEY": KEY}, True),
        ("https://a.example/v1/chat/completions", {"NOISYFS_ASR_KEY": KEY}, False),
    ],
)
def test_a_key_goes_only_to_its_own_host(monkeypatch, url, variables, is_sent):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with service(lambda _: completion()) as server:
        caller(as_if_remote(server, monkeypatch, url), Budget(confirm=bool)).answers(["hi"])
    assert server.requests[0]["authorization"] == (f"Bearer {KEY}" if is_sent else None)


def test_a_key_that_the_server_echoes_is_not_passed_on(monkeypatch):
    monkeypatch.setenv("NOISYFS_LLM_KEY", KEY)
    with service(lambda _: completion(("stop", {"key": KEY}))) as server:
        assert caller(server.url).answers(["hi"])[0].values == (SlotValue("key", "***"),)
        for status, echo in [(400, KEY), (401, KEY[:9] + "****6789")]:
            server.answer = lambda _, status=status, echo=echo: Response(f"Bad key {echo}", status)
            with pytest.raises(NoisyfsError) as caught:
                caller(server.url).answers(["hi"])
            assert "s3cret" not in str(caught.value)
