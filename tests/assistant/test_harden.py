import json
from pathlib import Path

import pytest
import yaml

import noisyfs
from noisyfs.assistant.safety import changes_meaning
from noisyfs.language.tokens import text_key
from tests.support.builders import DEMO_TEST_ROWS, marked, read_rows, write, write_rows
from tests.support.models import Overlap
from tests.support.speech import scripted

RASA = """\
version: "3.1"  # keep me
nlu:
- intent: fly
  examples: |
    - book a flight to [Reykjavik](city) now
    - fly me to [Gotham]{"entity": "city", "role": "to", "value": "New York"} today
    - a ticket to [Lima](city) would do
    - get me to [Perth](city) soon
# about the lights
- intent: lights
  examples: |
    - turn the kitchen lights on
    - dim the lamp by [fifteen](level) percent
    - make it brighter inside the [hall](room)
- synonym: Lima
  examples: |
    - the capital of Peru
- lookup: city
  examples: |
    - Lyma
responses:
  utter_hi: [{text: hi}]
"""
SCRIPT = {
    "Reykjavik": "Rake Javic",
    "Gotham": "Gothem",
    "Lima": "Lyma",
    "on": "off",
    "fifteen": "fifty",
    "hall": "",
    "get": "let",
}


def hardened(path, *scripts, **options):
    options = {"presets": ["clean"], "check": False} | options
    return noisyfs.harden(path, None, scripted(*scripts or [SCRIPT]), **options)


def added_to(source, report):
    before = noisyfs.read_corpus(source)
    after = noisyfs.read_corpus(report["out"])
    assert set(before) <= set(after)
    return {row.text: row for row in after if row not in before}


def test_variants_are_labelled_mapped_and_traced_and_the_harmful_ones_are_counted():
    report = hardened(write("nlu.yml", RASA), SCRIPT, SCRIPT)
    slots = {
        text: [(words, *slot[:2]) for words, slot in row.pieces if slot]
        for text, row in added_to("nlu.yml", report).items()
    }
    assert slots == {
        "book a flight to Rake Javic now": [("Rake Javic", "city", "Reykjavik")],
        "fly me to Gothem today": [("Gothem", "city@to", "New York")],
        "let me to Perth soon": [("Perth", "city", None)],
    }
    assert {reason: n for reason, n in report["left_out"].items() if n} == {
        "duplicate": 3,
        "meaning_changed": 4,
        "slot_lost": 2,
        "unsafe_value": 2,
    }
    blocks = yaml.safe_load(Path("nlu-hardened.yml").read_text())["nlu"][4:]
    assert {
        "heard_from": "get me to Perth soon",
        "by": "voice0, clean; voice1, clean",
    } in [block["metadata"] for block in blocks]
    assert Path("nlu.yml").read_text() == RASA


@pytest.mark.parametrize(
    "content",
    [
        RASA,
        "\ufeff" + RASA.replace("\n", "\r\n"),
        RASA.replace("\n", "\r"),
        RASA.replace("keep me", "keep\u2028# me"),
        RASA.partition("\nresponses")[0],
        "nlu:\n  -\n    intent: fly\n    examples:\n    - text: get me home\n# the end",
        'nlu: [{intent: fly, examples: "- get me home"}]\n',
    ],
)
def test_every_byte_of_a_rasa_file_survives(content):
    report = hardened(write("nlu.yml", content))
    copy = Path(report["out"]).read_bytes().decode()
    remaining = iter(copy)
    assert all(char in remaining for char in content)
    assert len(added_to("nlu.yml", report)) == report["added"] > 0
    assert ("\r\n" in content) == (copy.count("\r\n") == copy.count("\n") > 0)
    before, after = yaml.safe_load(content), yaml.safe_load(copy)
    assert before | {"nlu": None} == after | {"nlu": None}


def test_for_alexa_the_variants_become_synonyms():
    values = [{"id": "R", "name": {"value": "Reykjavik"}}, {"name": {"value": "Lima"}}]
    slots = [{"name": "city", "type": "CITY"}]
    intents = [{"name": "Fly", "slots": slots, "samples": ["get me to {city}", "fly to {city}"]}]
    model = {"intents": intents, "types": [{"name": "CITY", "values": values}], "other": 1}
    document = {"interactionModel": {"languageModel": model, "dialog": {}}}
    write("en-US.json", json.dumps(document, indent=4))
    report = hardened("en-US.json", SCRIPT | {"Lima": "Lima"})
    values[0]["name"]["synonyms"] = ["rake javic"]
    assert Path(report["out"]).read_text() == json.dumps(document, indent=4) + "\n"
    assert report["left_out"]["no_place"] == 1


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "Title\nText;Intent;Owner\nget me to [Perth](city);fly;ann"),
        ("b.tsv", "utterance\tslot-labels\tintent\nget me to Perth\tO O O city\tfly\n"),
        (
            "c.jsonl",
            '{"id": 1, "text": "get me to Perth", "intent": "fly", '
            '"entities": [{"start": 10, "end": 15, "entity": "city"}]}\n',
        ),
        ("d.conll", "# intent: fly\nget O\nme O\nto O\nPerth B-city\n"),
    ],
)
def test_other_formats(name, content):
    report = hardened(write(name, content))
    (row,) = added_to(name, report).values()
    assert (row.tokens[0], row.values) == ("let", [("city", ("perth",))])
    assert Path(report["out"]).read_text().startswith(content) == (name != "d.conll")


@pytest.mark.parametrize(
    ("said", "heard", "is_changed"),
    [
        ("turn it on", "turn it off", True),
        ("please lock the door", "please unlock the door", True),
        ("I can pay it", "I can't pay it", True),
        ("do not send it", "do send it", True),
        ("wake me at 7 am", "wake me at 7 p.m.", True),
        ("add 15 minutes", "add fifty minutes", True),
        ("howdy", "how many", True),
        ("Katy Parrow", "Katie Parro", False),
        ("add fifteen minutes", "add 15 minutes", False),
        ("go to the shop", "go two the shop", False),
        ("check the weather", "check the whether", False),
    ],
)
def test_a_changed_meaning(said, heard, is_changed):
    assert changes_meaning(marked(said), marked(heard)) == is_changed


def test_a_variant_that_is_another_intents_example_is_left_out():
    rows = [{"text": "show my card", "intent": "card"}, {"text": "show my cart", "intent": "cart"}]
    report = hardened(write_rows("rows.jsonl", rows), {"card": "cart"})
    assert (report["added"], report["left_out"]["other_intent"]) == (0, 1)


def test_before_and_after_are_scored_on_held_out_utterances_and_voices():
    class Spy(Overlap):
        def predict(self, queries):
            assert len({row.id for row in self.support}) == len(self.support)
            seen = {token for row in self.support for token in row.tokens}
            asked = {token for tokens in queries for token in tokens}
            assert not {"plees", "pleez"} & seen & asked
            assert not {text_key(" ".join(q)) for q in queries} & {
                text_key(row.text) for row in self.support
            }
            return super().predict(queries)

    rows = [marked(f"please fly to [Reykjavik](city) on day {n}", "fly") for n in range(10)]
    noisyfs.write_corpus(rows, "nlu.yml")
    scripts = [SCRIPT | {"on": "on", "please": word} for word in ("plees", "pleez")]
    scores = hardened("nlu.yml", *scripts, model=Spy(), check=True)["held_out"]
    assert [scores[stage]["heard"]["value_recall"] for stage in ("before", "after")] == [0, 100]
    assert scores["voices_held_out"]


def test_neither_the_input_nor_an_edited_copy_is_overwritten(cli):
    write("nlu.yml", RASA)
    line = "harden nlu.yml --asr simulated --no-check"
    assert "is an input" in cli(f"{line} --out nlu.yml --overwrite", code=1).stderr
    assert "must be one too" in cli(f"{line} --out copy.csv", code=1).stderr
    assert cli(line).stdout == cli(line).stdout
    copy = Path("nlu-hardened-simulated.yml")
    assert "simulated_from" in copy.read_text()
    copy.write_text("mine")
    assert "--overwrite" in cli(line, code=1).stderr
    assert copy.read_text() == "mine"


def test_with_real_speech_and_the_recommended_model(cli):
    noisyfs.write_corpus(DEMO_TEST_ROWS[:5] + DEMO_TEST_ROWS[-5:], "nlu.yml")
    assert "Heard, after" in cli("harden nlu.yml --presets cafe").stdout
    report = json.loads(Path("nlu-hardened.yml.report.json").read_text())
    assert report["added"] + sum(report["left_out"].values()) == 20
    assert len(read_rows(cli("convert nlu-hardened.yml").stdout)) == 10 + report["added"] > 10
