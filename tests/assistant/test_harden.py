import json
from pathlib import Path

import pytest
import yaml

import noisyfs
from noisyfs.core.hashing import file_hash
from tests.support.builders import write, write_rows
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
        "book a flight to rake javic now": [("rake javic", "city", "Reykjavik")],
        "fly me to gothem today": [("gothem", "city@to", "New York")],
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
    added = added_to("nlu.yml", report).values()
    assert len([row for row in added if row.source]) == report["added"] > 0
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
        (
            "e.csv",
            'text,intent,entities\nget me to Perth,fly,"[{""start"": 10, ""end"": 15, '
            '""entity"": ""city""}]"\n',
        ),
        ("f.jsonl", '{"text": "get me to Perth", "intent": "fly", "spans": [[10, 15, "city"]]}'),
        ("d.conll", "# intent: fly\nget O\nme O\nto O\nPerth B-city\n"),
    ],
)
def test_other_formats(name, content):
    report = hardened(write(name, content))
    Path(report["report"]).unlink()
    (row,) = added_to(name, report).values()
    assert row.source == "get me to Perth"
    assert (row.tokens[0], row.values) == ("let", [("city", ("perth",))])
    assert Path(report["out"]).suffix == Path(name).suffix.replace(".conll", ".jsonl")


@pytest.mark.parametrize(
    "content",
    [
        'Title\r\ntext,intent,note\r\n"get me home",fly,"a\r\nb"\r\n,,\r\n'
        "hello,hi\r\ntext,intent,note\r\n",
        "\ufeffText\tIntent\t\nget me home\tfly\t\n\nhello\thi",
        "text;intent\rget me home;fly\rhello;hi;\r",
    ],
)
def test_a_table_gains_a_column_for_the_source_and_loses_nothing(content):
    report = hardened(write("a.csv", content))
    Path(report["report"]).unlink()
    remaining = iter(Path(report["out"]).read_bytes().decode())
    assert all(char in remaining for char in content)
    assert {text: row.source for text, row in added_to("a.csv", report).items()} == {
        "let me home": "get me home"
    }
    again = hardened(Path(report["out"]).rename("b.csv"), {"me": "us"})
    assert Path(again["out"]).read_text().count("heard_from") == content.lower().count("intent")
    assert len({row.group for row in noisyfs.read_corpus(again["out"])}) == 2


@pytest.mark.parametrize(
    "content",
    [
        "text,tags,intent\nfly to Reykjavik,O O B-city,fly\n",
        '{"text": "fly to Reykjavik", "intent": "fly", "entities": [[7, 16, "city"]]}\n',
    ],
)
def test_a_mishearing_is_not_added_where_it_would_read_as_a_value_of_its_own(content):
    report = hardened(write("a.jsonl" if "{" in content else "a.csv", content))
    assert (report["added"], report["left_out"]["no_place"]) == (0, 1)


def test_a_variant_that_is_another_intents_example_is_left_out():
    rows = [{"text": "show my card", "intent": "card"}, {"text": "show my cart", "intent": "cart"}]
    report = hardened(write_rows("rows.jsonl", rows), {"card": "cart"})
    assert (report["added"], report["left_out"]["other_intent"]) == (0, 1)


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


def test_the_repair_and_the_report_are_replaced_only_as_noisyfs_left_them(cli):
    write("nlu.yml", RASA)
    line = "harden nlu.yml --asr simulated --no-check --out new/copy.yml"
    cli(line)
    for path in (Path("new/nlu.repair.json"), Path("new/copy.yml.report.json")):
        path.write_text("{}")
        assert f"{path} exists" in cli(line, code=1).stderr
        assert path.read_text() == "{}"
        cli(f"{line} --overwrite")
    assert "is an input" in cli(f"{line} --repair-out nlu.yml --overwrite", code=1).stderr
    assert "--repair-out" in cli(f"{line} --repair-out new/copy.yml", code=1).stderr


def test_a_copy_that_an_earlier_releases_report_vouches_for_is_replaced():
    copy = write("nlu-hardened.yml", "nlu: []\n")
    old = {"sha256": file_hash(copy), "variants": []}
    write("nlu-hardened.yml.report.json", json.dumps(old))
    copy.write_text("nlu: []  # edited\n")
    with pytest.raises(noisyfs.NoisyfsError, match="--overwrite"):
        hardened(write("nlu.yml", RASA))
    write(copy, "nlu: []\n")
    assert hardened("nlu.yml")["sha256"] == file_hash(copy) != old["sha256"]


def test_the_vocabulary_is_exported_for_other_recognisers(cli):
    write("nlu.yml", RASA)
    cli("harden nlu.yml --asr simulated --no-check --whisper-prompt p --transcribe-vocabulary v")
    assert "Reykjavik" in Path("p").read_text()
    assert Path("v").read_text().startswith("Phrase\t")


def test_a_rasa_project_becomes_one_file_with_its_lists():
    write("data/nlu.yml", RASA.partition("- lookup")[0])
    write("data/cities.yml", "nlu:\n- lookup: city\n  examples: |\n    - Quito\n")
    report = noisyfs.harden("data", "all.yml", scripted(SCRIPT), presets=["clean"], check=False)
    copy = noisyfs.read_corpus("all.yml")
    assert len([row for row in copy if row.source]) == report["added"] > 0
    words = ("rake javic", "the capital of Peru", "quito")
    assert [copy.catalogue.resolve("city", w) for w in words] == ["Reykjavik", "Lima", "Quito"]
