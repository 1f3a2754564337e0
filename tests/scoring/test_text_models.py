"""Scoring of models that read raw text: a chat model, and any class with `fit` and `parse`."""

import json
from itertools import count

import pytest
from werkzeug import Response

import noisyfs
from noisyfs.models.answers import Answer, SlotValue
from noisyfs.scoring.placing import placed
from tests.support.builders import DEMO, marked, write
from tests.support.openai_services import as_if_remote, completion, service

TRUTH = {
    row.text: {
        "intent": row.intent,
        "slots": [{"slot": slot.label, "value": text} for text, slot in row.pieces if slot],
    }
    for row in DEMO
}
SMALL = {"conditions": ["clean"], "seeds": [0], "episodes": 1}


def oracle(fields):
    return completion(content=json.dumps(TRUTH[fields["messages"][-1]["content"]]))


def means(result):
    return [result.scores()[name]["mean"] for name in ("intent_accuracy", "slot_f1")]


def test_a_chat_model_gets_the_support_and_a_schema_and_is_paid_once(bench):
    episode = bench.episodes()[0]
    with service(oracle) as server:
        for name in ("first", "again"):
            result = noisyfs.evaluate(llm=server.url, llm_model="m", name=name, **SMALL)
            assert means(result) == [100, 100]
    assert len(server.requests) == len(episode.query)
    request = server.requests[0]
    examples = {message["content"] for message in request["messages"][1:-1:2]}
    assert examples == {row.text for row in episode.support}
    schema = request["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["intent"]["enum"] == sorted({r.intent for r in episode.support})


@pytest.mark.parametrize(
    "content", ["Sure!", '{"intent": "unheard_of"}', '{"intent": 3}', "[]", None]
)
def test_a_bad_answer_is_wrong_and_counted(bench, cli, content):
    with service(lambda _: completion(content=content)) as server:
        output = cli(
            f"evaluate --llm {server.url} --conditions clean --seeds 0 --episodes 1"
        ).stdout
    result = noisyfs.Result.load(bench.folder / "results/llm.json")
    assert result.scores()["intent_accuracy"]["mean"] == 0
    assert result.conditions["clean"].faults == {"bad_answers": len(server.requests)}
    assert f"bad answers, {len(server.requests)}" in output


def test_an_invented_value_lowers_precision(bench):
    def inventing(fields):
        answer = TRUTH[fields["messages"][-1]["content"]]
        slots = [*answer["slots"], {"slot": "time", "value": "the year dot"}]
        return completion(content=f"```json\n{json.dumps(answer | {'slots': slots})}\n```")

    with service(inventing) as server:
        result = noisyfs.evaluate(llm=server.url, **SMALL)
    assert means(result)[0] == 100 > means(result)[1] > 0
    assert result.conditions["clean"].faults == {"unplaced_values": len(server.requests)}


def test_replies_before_a_failure_are_not_asked_for_again(bench):
    calls, options = count(), SMALL | {"episodes": 2, "concurrency": 1}
    total = sum(len(episode.query) for episode in bench.episodes()[:2])
    with service(
        lambda f: Response("no", 403) if next(calls) == total - 3 else oracle(f)
    ) as server:
        with pytest.raises(noisyfs.NoisyfsError, match="1 episodes that it finished"):
            noisyfs.evaluate(llm=server.url, **options)
        assert means(noisyfs.evaluate(llm=server.url, **options)) == [100, 100]
    assert len(server.requests) == total + 1


def test_nothing_leaves_the_machine_without_one_consent_for_all(bench, monkeypatch):
    asked = []
    with service(oracle) as server:
        url, options = as_if_remote(server, monkeypatch), SMALL | {"episodes": 2}
        with pytest.raises(noisyfs.NoisyfsError, match="--yes"):
            noisyfs.evaluate(llm=url, **options)
        assert not server.requests
        noisyfs.evaluate(llm=url, confirm=lambda estimate: not asked.append(estimate), **options)
    assert [sum(estimate.unpriced.values()) for estimate in asked] == [len(server.requests)]


FLAKY = """
import json, pathlib

class Flaky:
    def fit(self, support):
        with open("fits", "a") as file:
            file.write("x")
        if pathlib.Path("fits").read_text() == "x" * 5:
            raise ConnectionError("the line went dead")

    def parse(self, text):
        return json.loads(pathlib.Path("truth.json").read_text())[text]
"""


def test_a_class_that_fails_keeps_its_episodes_and_goes_on_from_there(bench, cli):
    write("flaky_parser.py", FLAKY)
    write("truth.json", json.dumps(TRUTH))
    command, fits = "evaluate --model flaky_parser:Flaky --conditions clean", write("fits", "")
    assert "ConnectionError (flaky_parser.py, line 9)" in cli(command, code=1).stderr
    kept = noisyfs.Result.load(bench.folder / "results/Flaky-unfinished.json")
    assert (len(kept.layout.episode_ids), means(kept)) == (4, [100, 100])
    cli(command)
    assert len(fits.read_text()) == 5 + 2
    assert [path.name for path in bench.folder.glob("results/*")] == ["Flaky.json"]
    cli(command)
    assert len(fits.read_text()) == 5 + 2 + 6


@pytest.mark.parametrize(
    ("expected", "values"),
    [
        (
            "Send [twenty](amount) dollars to [Ann-Marie](payee)",
            {"payee": "ANN-MARIE", "amount": 20},
        ),
        ("move [2](count) boxes to room [2](room)", {"count": "2", "room": "2"}),
        ("fly to [New York](city), then York", {"city": "new york"}),
    ],
)
def test_values_are_placed_on_tokens(expected, values):
    row = marked(expected)
    answer = Answer("intent", tuple(SlotValue(*each) for each in values.items()))
    assert placed(answer, row) == ("intent", row.tags, ())


def test_a_canonical_value_is_placed_by_its_characters():
    row = marked("fly to [NYC](city) now")
    assert placed(Answer("fly", (SlotValue("city", "New York", 7, 10),)), row).tags == row.tags
