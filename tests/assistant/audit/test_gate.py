import json
import random
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
from werkzeug import Response

import noisyfs
from noisyfs import NoisyfsError
from noisyfs.assistant.audit.cases import Case, Damage
from noisyfs.assistant.audit.commands import Command, Take
from noisyfs.assistant.audit.comparison import CasePair, EarlierCase, compare
from noisyfs.assistant.endpoint import TOKEN_VARIABLE
from noisyfs.corpus.catalogue import Catalogue
from noisyfs.hypotheses.hypothesis import Hypothesis
from noisyfs.language import ENGLISH
from noisyfs.models.answers import NOTHING, Answer
from tests.support.audits import BANK, SPEECH, audit, bank_repair, bot
from tests.support.builders import marked, write
from tests.support.models import Overlap
from tests.support.nlu import Keywords, standing_in
from tests.support.speech import scripted

STORED = Path(__file__).parents[2] / "fixtures/v2/audit.json"


def saved(found):
    return write("old.json", json.dumps(found))


def failed(found):
    return [failure["intent"] for failure in found["gate"]["failures"]]


def test_the_gate_passes_an_unchanged_bot_and_fails_one_with_a_dead_intent(cli, monkeypatch):
    monkeypatch.setenv(TOKEN_VARIABLE, "open-sesame")
    noisyfs.write_corpus(BANK, "nlu.yml")
    with standing_in(bot(), token="open-sesame") as server:
        command = f"audit nlu.yml --endpoint {server.url} --junit junit.xml"
        write("old.json", cli(command, "--asr", "simulated", "--json").stdout)
        assert "Newly broken: 0 cases" in cli(command, "--baseline", "old.json").stdout
        assert ElementTree.parse("junit.xml").getroot().get("failures") == "0"
        server.nlu = bot(without="agent")
        result = cli(command, "--baseline", "old.json", code=3)
        tests = {test.get("name"): test for test in ElementTree.parse("junit.xml").iter("testcase")}
        server.misbehave = lambda number, _: Response("<html>") if number % 9 == 0 else None
        assert "nothing was scored" in cli(command, "--baseline", "old.json", code=1).stderr
    assert "Failed: in agent, command acceptance fell from" in result.stderr
    assert "got (none), not agent" in result.stdout
    assert set(tests) == {"all intents", "agent", "freeze_card", "send_money"}
    assert "get me an agent" in tests["agent"].find("failure").text
    assert tests["send_money"].find("failure") is None
    assert not any(b"open-sesame" in path.read_bytes() for path in Path().iterdir())


@pytest.mark.parametrize("model", [{}, {"model": Overlap()}])
def test_the_same_cases_are_replayed_whatever_the_corpus_has_gained(model):
    old = audit(max_utterances=12, **model)
    rows = [marked(f"good {time}", "greet") for time in ("morning", "day", "night")] + BANK
    new = audit(rows, baseline=saved(old), **model)
    assert new["commands"] == old["commands"]
    assert (new["gate"]["passed"], new["comparison"]["newly_broken"]) == (True, [])


def test_a_replay_needs_no_speech_and_keeps_the_commands_that_left_the_corpus(empty_cache, caplog):
    old = saved(audit())
    empty_cache()
    rows = [row for row in BANK if row.intent != "freeze_card"]
    assert audit(rows, speech=None, baseline=old)["gate"]["passed"]
    found = audit(rows, speech=None, baseline=old, model=bot(without="freeze"))
    assert failed(found) == [None, "freeze_card"]
    assert len(found["comparison"]["newly_broken"]) == 14
    assert "7 of the baseline's commands have left the corpus" in caplog.text


def test_another_recogniser_hears_the_same_commands_again():
    old = saved(audit(max_utterances=15))
    found = audit(speech=scripted({}, {"agent": "urgent"}), baseline=old)
    assert (found["audited"], failed(found)) == (15, ["agent"])
    assert {case["expected"]["intent"] for case in found["comparison"]["newly_fixed"]} == {
        "send_money",
        "freeze_card",
    }
    with pytest.raises(NoisyfsError, match="do not give 15 of the 30 cases"):
        audit(speech=scripted({}), baseline=old)
    with pytest.raises(NoisyfsError, match="drop --presets"):
        audit(baseline=old, presets=["car"])


def test_lost_values_fail_the_gate_and_so_does_an_intent_that_was_never_accepted():
    forgetful = Keywords(bot().intents)
    assert "freeze_card" in failed(audit(baseline=saved(audit()), model=forgetful))
    old = saved(audit(model=forgetful))
    del forgetful.intents["freeze"]
    assert "freeze_card" in failed(audit(baseline=old, model=forgetful))


def test_one_changed_utterance_fails_the_gate_unless_the_nlu_was_retrained():
    slipping = bot()
    slipping.intents["need"] = "freeze_card"
    assert failed(audit(baseline=saved(audit()), model=slipping)) == ["agent"]
    found = audit(baseline="old.json", model=slipping, retrained=True)
    assert (len(found["comparison"]["newly_broken"]), found["gate"]["passed"]) == (2, True)


def test_a_high_mean_does_not_hide_a_dead_intent(cli):
    found = audit(model=bot(without="agent"), fail_under={"intent_accuracy": 80})
    assert found["heard"]["intent_accuracy"] > 80
    assert failed(found) == ["agent"]
    assert failed(audit(fail_under={"command_acceptance": 80, "value_recall": 50})) == [None]
    for wrong, advice in (("0.9", "percentage"), ("high", "percentage"), ("wer=5", "metrics are")):
        assert advice in cli("audit nlu.yml --fail-under", wrong, code=2).stderr


def alarms(intents, utterances, harm, runs=40):
    """How often the statistical test fails when a tenth of the utterances go by chance."""
    draw, count = random.Random(0), 0
    labels = (Answer(f"i{n % intents}") for n in range(intents * utterances))
    commands = [Command(label, ENGLISH, str(n)) for n, label in enumerate(labels)]
    intact = Damage(None, (), (), [], [])
    for _ in range(runs):
        pairs = []
        for command in commands:
            old, new = (draw.random() < 0.5 for _ in "ab") if draw.random() < 0.1 else (True, True)
            new = new and draw.random() >= harm(command.label.intent)
            heard, answer = Hypothesis(command.said, "", ""), command.label if new else NOTHING
            take = Take(command, heard.request)
            case = Case(take, heard, intact, command.label, answer, None, Catalogue())
            pairs += [CasePair(EarlierCase("", old, old, []), case)] * 2
        found = compare("baseline", {}, pairs)
        shifts = [found["overall"], *found["intents"].values()]
        count += any(each["intent_accuracy"]["is_regression"] for each in shifts)
    return count / runs


def test_chance_seldom_fails_the_gate_and_a_real_drop_does():
    assert alarms(10, 20, lambda intent: 0) <= 0.05
    assert alarms(10, 20, lambda intent: 0.1) >= 0.9
    assert alarms(10, 20, lambda intent: 0.6 * (intent == "i3")) >= 0.9


def test_junit_keeps_text_as_text():
    odd = 'a<b>&"]]>\x01'
    rows = [marked(f"say {word} <!-- & \x02", odd) for word in ("one", "two")] + BANK
    audit([*rows, marked("hi", "greet")], junit="junit.xml", fail_under={"intent_accuracy": 2})
    tests = {test.get("name"): test for test in ElementTree.parse("junit.xml").iter("testcase")}
    assert "say one <!-- &" in tests[odd.replace("\x01", "\ufffd")].find("failure").text
    assert tests["greet"].find("skipped").get("message") == "its intent has one example"


def test_a_stored_baseline_of_format_version_1_still_gates():
    assert audit(speech=None, baseline=STORED)["comparison"]["newly_broken"] == []
    assert "agent" in failed(audit(speech=None, baseline=STORED, model=bot(without="agent")))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda old: "", "is empty"),
        (lambda old: [], "is not the output of"),
        (lambda old: {"overview": []}, "kept no cases"),
        (lambda old: old | {"format_version": 3}, "Upgrade noisyfs"),
        (lambda old: old | {"commands": []}, "it has no cases"),
        (lambda old: old | {"commands": [{"text": "a"}]}, "`commands.0.intent` is missing"),
        (lambda old: old | {"commands": [c | {"text": "a"} for c in old["commands"]]}, "command 2"),
    ],
)
def test_a_file_that_is_no_baseline_is_refused(change, cause):
    changed = change(json.loads(STORED.read_text()))
    with pytest.raises(NoisyfsError, match=cause):
        audit(baseline=write("old.json", "" if changed == "" else json.dumps(changed)))


def test_a_repair_that_has_changed_is_not_replayed_from_stale_hypotheses():
    old, repair = saved(audit()), bank_repair()
    assert len(audit(baseline=old, repair=repair)["comparison"]["newly_fixed"]) == 7
    assert audit(speech=replace(SPEECH, repair=repair), baseline=old)["repair"]
    with pytest.raises(NoisyfsError, match="must be heard again"):
        audit(speech=None, baseline=old, repair=repair)
