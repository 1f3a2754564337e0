import json
from pathlib import Path

import numpy as np
import pytest

import noisyfs
from noisyfs import NoisyfsError
from noisyfs.speech.audio import encode
from tests.support.audits import BANK, audit, bot
from tests.support.builders import write, write_rows
from tests.support.models import Overlap
from tests.support.nlu import Keywords

HEARD = ("Send 10 dollars to Katie.", "Freeze my American Express.", "Get me an agent.", "")


class ByLength(noisyfs.Recogniser):
    settings = property(lambda _: {"engine": "by length", "texts": HEARD})

    def recognise(self, clip):
        return HEARD[len(clip.samples) // 1600 - 1]


def hear(manifest, **options):
    for number in range(len(HEARD)):
        write(f"clips/{number}.flac", encode(np.zeros(1600 * (number + 1))))
    speech = noisyfs.Speech(asr=ByLength())
    return audit(speech=speech, audio=manifest, **{"presets": None} | options)


LABELS = {
    "0.flac": {"intent": "send_money", "slots": {"amount": "ten", "payee": "Katy"}},
    "1.flac": {"intent": "freeze_card", "slots": {"card": "american express"}},
    "2.flac": {"intent": "agent"},
    "3.flac": {"intent": "freeze_card", "slots": {"card": "Visa"}},
}
TABLE = """Audio;Intent;Amount;Payee;Card;Speaker
clips/0.flac;send_money;ten;Katy;;a
clips/1.flac;freeze_card;;;Amex;b
clips/2.flac;agent;;;;a
clips/3.flac;freeze_card;;;Visa;b
"""


@pytest.mark.parametrize(
    "manifest",
    [
        lambda: write("labels.json", json.dumps(LABELS)),
        lambda: write_rows("labels.jsonl", [{"audio": n, **row} for n, row in LABELS.items()]),
        lambda: write("labels.csv", TABLE),
    ],
)
def test_recordings_need_only_an_intent_and_slot_values(manifest):
    found = hear(manifest(), page="a.html")
    assert (found["acceptance"]["mean"], found["heard"]["normalised_wer"]) == (50, None)
    assert {row["value"]: (row["kind"], row["heard_as"]) for row in found["misheard_values"]} == {
        "Visa": ("lost", [("", 1)]),
        "Katy": ("homophone", [("katie", 1)]),
    }
    assert [row["value"] for row in found["respelled_values"]] == ["ten"]
    assert (found["presets"], found["clean"]["intent_accuracy"]) == (["clean"], None)
    assert Path("a.html").read_text().count("data:audio/mpeg") == 2


def test_recordings_of_the_corpus_are_joined_and_a_model_is_held_out_from_them():
    rows = [
        {"audio": "0.flac", "reference": "Send ten dollars to Katy"},
        {"audio": "2.flac", "reference": "get me an agent"},
        {"audio": "3.flac", "reference": "get me an agent"},
        {"audio": "1.flac", "reference": "something else"},
    ]
    found = hear(write_rows("index.jsonl", rows), model=Overlap())
    assert [len(command["cases"]) for command in found["commands"]] == [1, 2]
    assert all("fold" in command for command in found["commands"])
    assert found["set_aside"] == {"not an utterance of the corpus": 1}
    assert found["heard"]["normalised_wer"] > 30


def test_a_baseline_of_recordings_gates_with_or_without_them():
    manifest = write("labels.json", json.dumps(LABELS))
    old = write("old.json", json.dumps(hear(manifest)))
    assert hear(manifest, baseline=old)["gate"]["passed"]
    assert not audit(speech=None, baseline=old, model=bot(without="agent"))["gate"]["passed"]
    write("labels.json", json.dumps({"2.flac": LABELS["2.flac"]}))
    with pytest.raises(NoisyfsError, match="do not give 3 of the 4 cases"):
        hear(manifest, baseline=old)


def test_every_row_of_a_log_is_a_case_and_a_ranked_list_is_one():
    rows = [
        {"reference": "freeze my Visa", "hypothesis": "freeze my visa"},
        {"reference": "freeze my Visa", "hypothesis": "freeze my visor"},
        {"reference": "get me an agent", "hypothesis": "a get me an urgent", "rank": 2},
        {"reference": "get me an agent", "hypothesis": "get me an agent", "rank": 1},
        {
            "id": "9",
            "intent": "freeze_card",
            "slots": {"card": "Amex"},
            "hypothesis": "freeze amex",
        },
    ]
    found = audit(speech=None, hypotheses=write_rows("log.jsonl", rows))
    assert (found["acceptance"]["cases"], found["acceptance"]["mean"]) == (4, 75)
    with pytest.raises(NoisyfsError, match="takes the place of speech"):
        audit(hypotheses="log.jsonl")


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"audio": "0.flac"}, "line 1: a row needs `intent`"),
        ({"audio": "9.flac", "intent": "agent"}, "9.flac is missing"),
        ({"audio": "0.flac", "intent": "dance"}, "its intent is not in the corpus"),
        ({"audio": "0.flac", "intent": "agent", "slots": {"hat": "red"}}, "no slot hat"),
        ({"audio": "0.flac", "intent": "agent", "slots": "card=Visa"}, "must be JSON"),
    ],
)
def test_a_bad_manifest_is_named(row, cause):
    with pytest.raises(NoisyfsError, match=cause):
        hear(write_rows("labels.jsonl", [row]))


def test_peoples_orders_with_the_real_recogniser(data):
    labels = list(json.loads((data / "barista/labels.json").read_text()).items())[:3]
    rows = [{"audio": str(data / "barista/clips" / name), **label} for name, label in labels]
    agent = noisyfs.read_corpus(data / "formats/dialogflow/barista_50.zip")
    nlu = Keywords({}, {"light roast": ("roast", "light roast")})
    found = noisyfs.audit(agent, model=nlu, audio=write_rows("orders.jsonl", rows))
    assert (found["audited"], found["speech"]["origin"]) == (3, "recordings")
    assert found["heard"]["value_survival"] > 50


def test_real_synthesis_shows_its_pronunciation_and_takes_the_users(cli):
    noisyfs.write_corpus([row for row in BANK if "ten dollars to Niamh" in row.text], "nlu.yml")
    write("mine.py", "from tests.support.audits import bot")
    command = "audit nlu.yml --presets clean --model mine:bot --json"
    (row,) = json.loads(cli(command).stdout)["misheard_values"]
    assert (row["value"], row["pronunciation"]) == ("Niamh", "guessed")
    write("say.csv", "word,say\nNiamh,/bɑb/\n")
    (given,) = json.loads(cli(command, "--pronunciations", "say.csv").stdout)["misheard_values"]
    assert (given["pronunciation"], given["phonemes"]) == ("given", "bɑb")
    assert given["heard_as"][0][0].startswith("b")
