"""A language model with tools, and Home Assistant's matcher, as the NLU."""

import json
from dataclasses import replace

import pytest

import noisyfs
from noisyfs import NoisyfsError
from tests.support.audits import BANK, CARDS, PAYEES, SPEECH, audit, bot
from tests.support.builders import read_rows, write
from tests.support.openai_services import as_if_remote, completion, service, tool
from tests.support.speech import scripted

TOOLS = [
    tool("send_money", amount={"type": "string"}, payee=list(PAYEES)),
    tool("freeze_card", card=[*CARDS, "Mastercard"]),
    tool("agent"),
]
INTENTS = ("set_alarm", "find_train")
SENTENCES = """
language: en
intents:
  Brew:
    data:
      - sentences: ["make me a {drink}", "brew a {drink}"]
lists:
  drink:
    values: [latte, mocha]
"""


def call_tools(fields):
    answer = bot().parse(fields["messages"][-1]["content"])
    arguments = {each["entity"]: each["value"] for each in answer["entities"]}
    return completion((answer["intent"]["name"], arguments))


def test_a_model_with_tools_is_audited_on_its_enums_and_answers_predict(cli):
    tools = write("tools.json", json.dumps(TOOLS))
    with service(call_tools) as server:
        found = audit(model=None, llm=server.url, llm_model="small", tools=tools)
        command = f"predict --json --llm {server.url} --llm-model small --tools tools.json"
        (row,) = read_rows(cli(command, "freeze my Visa").stdout)
    assert (found["acceptance"]["mean"], found["coverage"]["by_slot"]["card"]) == (73.68, [4, 4])
    assert "freeze my Mastercard" in {case["text"] for case in found["failing_cases"]}
    assert (row["intent"], row["slots"][0]["value"]) == ("freeze_card", "Visa")


def test_nothing_goes_to_a_hosted_model_before_consent_nor_more_than_was_shown(monkeypatch):
    shown = []
    with service(call_tools) as server:
        options = {"llm": as_if_remote(server, monkeypatch), "llm_model": "small", "model": None}
        options["tools"] = write("tools.json", json.dumps(TOOLS))
        with pytest.raises(NoisyfsError, match="not agreed"):
            audit(**options)
        assert server.requests == []
        speech = noisyfs.Speech(**vars(SPEECH) | {"confirm": lambda e: shown.append(e) or True})
        audit(BANK, None, speech, **options)
    (estimate,) = shown
    assert 0 < len(server.requests) <= sum(estimate.unpriced.values())


def test_home_assistants_sentences_are_audited_with_its_own_matcher():
    speech = scripted({"mocha": "mocker"}, {})
    found = audit(write("brew.yaml", SENTENCES), speech=speech, model=None)
    assert (found["model"], found["clean"]["command_acceptance"]) == ("hassil", 100)
    assert {case["heard"].split()[-1] for case in found["failing_cases"]} == {"mocker"}
    with pytest.raises(NoisyfsError, match="needs Home Assistant's sentences"):
        audit(model="hassil")


def test_a_row_that_the_others_contradict_is_named():
    rows = [row for row in noisyfs.read_corpus("demo") if row.intent in INTENTS][::3]
    odd = next(row for row in rows if row.intent == INTENTS[0])
    rows[rows.index(odd)] = replace(odd, intent=INTENTS[1])
    found = audit(rows, speech=scripted({}), model="recommended", max_utterances=15)
    assert odd.text in [row["text"] for row in found["faults"]["mislabelled"]]
