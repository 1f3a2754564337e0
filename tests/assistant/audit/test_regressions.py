"""The gate fails on a regression of one value, and passes an NLU that has not changed."""

import json
import random
from pathlib import Path

import pytest

import noisyfs
from noisyfs import NoisyfsError
from tests.support.audits import BANK, DRUGS, PHARMACY, audit, bank_repair, bot, pharmacist
from tests.support.builders import marked, write
from tests.support.nlu import Keywords, standing_in
from tests.support.speech import scripted

FIXTURES = Path(__file__).parents[2] / "fixtures"
# The recogniser makes some wrong and missing values of its own, which are in the baseline too.
SPEECH = scripted({"prednisolone": "prednisone", "buspirone": "bus"}, {"tramadol": "trazodone"})


class Varying:
    """Spoils a share of an NLU's answers by chance, in one of three ways."""

    def __init__(self, nlu, share, seed):
        self.nlu, self.share, self.draw = nlu, share, random.Random(seed)

    def parse(self, text):
        answer = self.nlu.parse(text)
        if self.draw.random() >= self.share:
            return answer
        other = [{"entity": "drug", "value": self.draw.choice(DRUGS)}]
        return answer | self.draw.choice(
            [{"entities": []}, {"entities": other}, {"intent": "hours"}]
        )


def regressed(seed):
    """The pharmacist, with one value turned into another, lost, or invented."""
    nlu, draw = pharmacist(), random.Random(seed)
    drug, other = draw.sample(DRUGS, 2)
    if seed % 3 == 0:
        nlu.values[drug] = ("drug", other)
    elif seed % 3 == 1:
        del nlu.values[drug]
    else:
        nlu.values["the"] = ("drug", other)
    return nlu


def baseline(rows=PHARMACY, **options):
    return write("old.json", json.dumps(audit(rows, speech=SPEECH, **options)))


def messages(rows, old, **options):
    gate = audit(rows, speech=None, baseline=old, **options)["gate"]
    return " ".join(failure["message"] for failure in gate["failures"])


@pytest.mark.parametrize("share", [0, 0.1])
def test_twenty_regressions_of_one_value_fail_and_twenty_unchanged_runs_pass(share):
    with standing_in(Varying(pharmacist(), share, "baseline")) as server:
        old = baseline(endpoint=server.url, concurrency=1)  # so that the seed decides all

        def passes(nlu, seed):
            server.nlu = Varying(nlu, share, seed)
            return not messages(PHARMACY, old, endpoint=server.url, concurrency=1)

        assert [seed for seed in range(20) if passes(regressed(seed), seed)] == []
        assert [seed for seed in range(20) if not passes(pharmacist(), 100 + seed)] == []


def test_a_look_alike_or_an_invented_drug_exits_with_3_though_acceptance_is_the_same(cli):
    noisyfs.write_corpus(PHARMACY, "nlu.yml")
    before, after = pharmacist(), pharmacist()
    del before.values["hydroxyzine"]
    after.values["hydroxyzine"] = ("drug", "hydralazine")
    with standing_in(before) as server:
        baseline(endpoint=server.url)
        server.nlu = after
        result = cli(f"audit nlu.yml --endpoint {server.url} --baseline old.json", code=3)
    assert "The change is +0.0 points" in result.stdout
    assert "in 4 cases: drug 'hydralazine' for 'hydroxyzine'" in result.stderr
    after.values = before.values | {"bus": ("drug", "bupropion")}
    assert "'bupropion' for 'buspirone'" in messages(PHARMACY, "old.json", model=after)


@pytest.mark.parametrize(("lost", "fixed"), [(6, 5), (5, 0)])
def test_a_net_loss_in_an_intent_fails_whatever_is_fixed_elsewhere(lost, fixed):
    words = {intent: [f"{intent}{letter}" for letter in "abcdefghijklmnopqrst"] for intent in "xy"}
    rows = [
        marked(f"what do you say to the {word}", intent)
        for intent, own in words.items()
        for word in own
    ]

    def knowing(x, y):
        return Keywords(dict.fromkeys(words["x"][:x], "x") | dict.fromkeys(words["y"][:y], "y"))

    old = baseline(rows, model=knowing(20, 15))
    told = messages(rows, old, model=knowing(20 - lost, 15 + fixed))
    assert f"{2 * lost} cases fewer accepted" in told
    assert "in y" not in told


def test_a_baseline_that_had_a_repair_says_that_it_is_missing():
    old = write("old.json", json.dumps(audit(repair=bank_repair())))
    assert messages(BANK, old, repair=bank_repair()) == ""
    assert messages(BANK, old).startswith("the repair is missing: old.json was made with")


def test_limits_can_be_set_overall_and_for_each_slot(cli):
    def failures(**limits):
        return [failure["message"] for failure in audit(**limits)["gate"]["failures"]]

    assert failures(max_wrong={"": 8, "payee": 0}, fail_under={"value_recall:card": 85}) == []
    assert failures(max_wrong=5) == ["7.89% of requests get a wrong value, over 5."]
    assert failures(max_wrong={"amount": 0}) == ["16.67% of requests get a wrong amount, over 0."]
    assert "is 66.67, under 90" in failures(fail_under={"value_recall:payee": 90})[0]
    with pytest.raises(NoisyfsError, match="a limit for amont, but the slots are"):
        failures(max_wrong={"amont": 0})
    assert "such as 2 or drug=0" in cli("audit nlu.yml --max-wrong drug", code=2).stderr


@pytest.mark.parametrize("name", ["v2/audit.json", "v3/audit.json"])
def test_a_stored_baseline_tells_a_new_wrong_value_from_those_that_it_had(name):
    assert messages(BANK, FIXTURES / name) == ""
    nlu = bot()
    nlu.values["Katie"] = ("payee", "Niamh")
    assert "payee 'Niamh' for 'Katy'" in messages(BANK, FIXTURES / name, model=nlu)


def test_a_released_baseline_with_a_repair_still_gates():
    old, repair = FIXTURES / "v2/audit-repaired.json", FIXTURES / "v2/audit.repair.json"
    assert messages(BANK, old, repair=repair) == ""
    assert "in agent" in messages(BANK, old, repair=repair, model=bot(without="agent"))
    assert "the repair is missing" in messages(BANK, old)
