import json
from pathlib import Path

import pytest
import yaml

import noisyfs
from noisyfs.core.hashing import file_hash
from noisyfs.corpus.catalogue import read_catalogue
from tests.support.builders import write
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
SCRIPT = {"Reykjavik": "Raykjavick", "Lima": "Lyma", "fifteen": "fifty", "hall": "", "get": "let"}


def hardened(path, out=None, script=SCRIPT, **options):
    return noisyfs.harden(path, out, scripted(script), presets=["clean"], check=False, **options)


def test_a_rasa_file_gains_its_synonyms_and_no_example():
    report = hardened(write("nlu.yml", RASA))
    assert report["synonyms"] == {"raykjavick": "Reykjavik"}
    copy = noisyfs.read_corpus("nlu-hardened.yml")
    assert list(copy) == list(noisyfs.read_corpus("nlu.yml"))
    assert copy.catalogue.resolve("city", "Raykjavick") == "Reykjavik"
    assert Path("nlu.yml").read_text() == RASA
    assert hardened(Path(report["out"]).rename("again.yml"))["synonyms"] == {}


@pytest.mark.parametrize(
    "content",
    [
        RASA,
        "\ufeff" + RASA.replace("\n", "\r\n"),
        RASA.replace("\n", "\r"),
        RASA.replace("keep me", "keep\u2028# me"),
        RASA.partition("\nresponses")[0] + "\n",
        "nlu:\n  -\n    intent: fly\n    examples:\n    - text: to [Reykjavik](city)\n# the end",
        'nlu: [{intent: fly, examples: "- to [Reykjavik](city)"}]\n',
    ],
)
def test_every_byte_of_a_rasa_file_survives(content):
    copy = Path(hardened(write("nlu.yml", content))["out"]).read_bytes().decode()
    remaining = iter(copy)
    assert all(char in remaining for char in content)
    assert ("\r\n" in content) == (copy.count("\r\n") == copy.count("\n") > 0)
    before, after = yaml.safe_load(content), yaml.safe_load(copy)
    after["nlu"].remove({"synonym": "Reykjavik", "examples": "- raykjavick\n"})
    assert before == after


def test_an_alexa_model_gains_synonyms_in_its_own_types():
    values = [{"id": "R", "name": {"value": "Reykjavik"}}, {"name": {"value": "Lima"}}]
    slots = [{"name": "city", "type": "CITY"}]
    intents = [{"name": "Fly", "slots": slots, "samples": ["get me to {city}", "fly to {city}"]}]
    model = {"intents": intents, "types": [{"name": "CITY", "values": values}], "other": 1}
    document = {"interactionModel": {"languageModel": model, "dialog": {}}}
    write("en-US.json", json.dumps(document, indent=4))
    report = hardened("en-US.json", script=SCRIPT | {"Lima": "Lima"})
    values[0]["name"]["synonyms"] = ["raykjavick"]
    assert Path(report["out"]).read_text() == json.dumps(document, indent=4) + "\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "Title\r\nText;Intent;Owner\r\nget me to [Reykjavik](city);fly;ann"),
        ("b.jsonl", '{"text": "to Reykjavik", "intent": "fly", "spans": [[3, 12, "city"]]}'),
        ("c.conll", "# intent: fly\nto O\nReykjavik B-city\n"),
    ],
)
def test_a_format_with_no_place_for_synonyms_gets_a_table_of_them(name, content):
    report = hardened(write(name, content))
    copy = noisyfs.read_corpus(report["out"], catalogue=report["synonyms_file"])
    assert list(copy) == list(noisyfs.read_corpus(name))
    assert copy.catalogue.resolve("city", "raykjavick") == "Reykjavik"
    assert name == "c.conll" or Path(report["out"]).read_bytes() == content.encode()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("city.txt", "\ufeffReykjavik\r\n\r\nPerth\r\n"),
        ("values.csv", "slot,value\ncity,Reykjavik\ncity,Perth\n"),
        ("values.json", '{"city": ["Reykjavik", "Perth"]}'),
        ("values.jsonl", '{"slot": "city", "value": "Reykjavik"}\n'),
    ],
)
def test_a_bare_list_is_enough(name, content):
    report = hardened(write(name, content))
    assert noisyfs.load_repair(report["repair"]).fix("is Raykjavick far") == "is Reykjavik far"
    assert read_catalogue(report["out"]).resolve("city", "raykjavick") == "Reykjavik"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("values.csv", "slot,value\ncity,Perth\n,Lima\n", "line 3: each row needs a slot"),
        ("rows.csv", "text,intent\nhello,\n", "line 2: no intent"),
        ("rows.txt", "please book me a flight to Perth for tomorrow\n", "found no header row"),
        (
            "rooms.txt",
            "\n".join(["кухня", "спальня", "ванная", "комната", "дом", "окно"]),
            "Give --language",
        ),
    ],
)
def test_a_faulty_list_or_corpus_is_named_for_what_it_is(name, content, message):
    with pytest.raises(noisyfs.NoisyfsError, match=message):
        hardened(write(name, content))


def test_neither_the_input_nor_an_edited_copy_is_overwritten(cli):
    write("nlu.yml", RASA)
    line = "harden nlu.yml --asr simulated --no-check"
    assert "is an input" in cli(f"{line} --out nlu.yml --overwrite", code=1).stderr
    assert "must be one too" in cli(f"{line} --out copy.csv", code=1).stderr
    assert cli(line).stdout == cli(line).stdout
    copy = Path("nlu-hardened-simulated.yml")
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


def test_the_hints_put_what_was_misheard_where_each_target_keeps_it():
    listed = write("more.csv", "slot,value\ncity,Ouagadougou\ncity,Paris\n")
    hints = {"whisper_prompt": "p", "transcribe_vocabulary": "v", "key_terms": "k"}
    hardened(write("nlu.yml", RASA), script={"Paris": "Ferris"}, catalogue=listed, **hints)
    assert Path("p").read_text().endswith(", Paris.")
    assert Path("v").read_text().splitlines()[1] == "paris\t\t\tParis"
    assert Path("k").read_text().startswith("Paris\n")


def test_a_rasa_project_becomes_one_file_with_its_lists():
    write("data/nlu.yml", RASA.partition("- lookup")[0])
    write("data/cities.yml", "nlu:\n- lookup: city\n  examples: |\n    - Quito\n")
    hardened("data", "all.yml")
    resolve = noisyfs.read_corpus("all.yml").catalogue.resolve
    words = ("raykjavick", "the capital of Peru", "quito")
    assert [resolve("city", each) for each in words] == ["Reykjavik", "Lima", "Quito"]
