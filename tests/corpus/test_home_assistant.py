"""Home Assistant's sentences, and the grammars that are refused."""

import json
from dataclasses import replace

import pytest
import yaml

from noisyfs import NoisyfsError, read_corpus
from noisyfs.corpus.formats.markup import to_rasa
from tests.support.builders import write

BREW = """
language: en
intents:
  Brew:
    data:
      - sentences:
          - "(make|brew) [me] a {drink} [in [<the>] {area}]"
          - "brew {1..4:cups} cup[s] (now;{strength})"
        slots: {machine: kitchen}
  Warm:
    data:
      - sentences: ["warm [the] {name} to {heat}( degrees|°)", "note {anything}"]
        requires_context: {domain: climate}
lists:
  drink:
    values:
      - Flat White
      - {in: "(espresso|short black)", out: esp}
  strength: {values: [mild, strong]}
  heat: {range: {from: 15, to: 25}}
  anything: {wildcard: true}
"""
HOME = """slot,value,synonym
area,Snug,den
floor,Attic,
light,Zelda's Lamp,
name,Hue Go 2,
climate,Aga,
cover,Velux blind,
"""


def mismatches(corpus):
    """The rows for which hassil's own answer is not their label."""

    def label(row):
        slots = [(p.slot.label, corpus.catalogue.value_of(p)) for p in row.pieces if p.slot]
        return row.intent, slots

    def answer(row):
        found = corpus.matcher.parse(row.text)
        return found["intent"], [(slot["slot"], slot["value"]) for slot in found["slots"]]

    return [row.text for row in corpus if label(row) != answer(row)]


def test_custom_sentences_are_labelled_as_hassil_reads_them():
    corpus = read_corpus(write("brew.yaml", BREW), catalogue=write("home.csv", HOME))
    assert {row.intent for row in corpus} == {"Brew", "Warm"} and not mismatches(corpus)
    assert dict(corpus.listed.values("drink")) == {
        "Flat White": ["Flat White"],
        "esp": ["espresso", "short black"],
    }
    assert list(corpus.listed.values("name")) == ["Aga"]  # the only one of that domain
    assert corpus.listed.is_closed("drink") and corpus.listed.is_closed("heat") is False
    assert len({row.group for row in corpus}) == 3
    assert corpus.set_aside == {
        "a list or wildcard has no values; give some with --catalogue FILE": [
            "brew.yaml, line 12 {anything}"
        ]
    }
    assert corpus.matcher.parse("Make me a flat wide.") == {"intent": None, "slots": []}
    assert corpus.matcher.parse("Turn on Zelda's lamp.")["intent"] == "HassTurnOn"  # built in


def test_a_configuration_folder_is_read_in_one_language_with_its_shared_lists():
    document = yaml.safe_load(BREW)
    write("config/configuration.yaml", "automation: !include automations.yaml")
    write("config/custom_sentences/en/_common.yaml", yaml.dump({"lists": document.pop("lists")}))
    write("config/custom_sentences/en/brew.yaml", yaml.dump(document))
    german = {"intents": {"Brew": {"data": [{"sentences": ["koche {2..3:tassen} Tassen Tee"]}]}}}
    write("config/custom_sentences/de/tee.yaml", yaml.dump(german))
    english = read_corpus("config")
    assert "mild" in english.catalogue.values("strength") and not mismatches(english)
    assert "tee.yaml (another locale" in english.set_aside_notes()[0]
    corpus = read_corpus("config", language="de")
    assert to_rasa(corpus[0].pieces) == 'koche [2]{"entity": "tassen", "value": 2} Tassen Tee'
    assert corpus.matcher.parse("koche zwei Tassen Tee")["slots"][0]["value"] == 2
    as_json = read_corpus(write("tee.json", json.dumps(german | {"language": "de"})))
    assert list(as_json) == list(corpus)


def test_the_built_in_sentences_take_the_names_of_a_home(caplog):
    corpus = read_corpus("home-assistant", catalogue=write("home.csv", HOME + "lihgt,Desk,\n"))
    names = set(corpus.catalogue.values("name"))
    assert names == {"Zelda's Lamp", "Hue Go 2", "Aga", "Velux blind"}
    coloured = (row for row in corpus if row.intent == "HassLightSet")
    assert {p.text for r in coloured for p in r.pieces if p.slot and p.slot.label == "name"} == {
        "Zelda's Lamp"
    }
    assert "values for lihgt, which no sentence takes" in caplog.text
    assert "for a kind of device that your names lack" in corpus.set_aside
    sample = replace(corpus, utterances=corpus[::20])
    assert len(mismatches(sample)) < 0.1 * len(sample)  # some sentences are ambiguous


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("(make|brew)", "(make|brew", "line 7: a template is not valid"),
        ("<the>", "<thee>", "line 7: there is no expansion rule <thee>"),
        ("lists:", "expansion_rules: {the: 'a <the>'}\nlists:", "<the> refers to itself"),
        ("[mild, strong]", "[on, off]", "such as on and off in quotation marks"),
        ("language: en", "language: english", "unknown language"),
        ("from: 15, ", "", "needs a key 'from'"),
        ('["warm', '[{a}, "warm', "line 12: put the sentence in quotation marks"),
        ("  Warm:\n    data:", "  Warm:\n    date:", "line 11: Warm needs `data:`"),
    ],
)
def test_a_slip_is_named(old, new, message):
    with pytest.raises(NoisyfsError, match=f"brew.yaml.*{message}"):
        read_corpus(write("brew.yaml", BREW.replace(old, new)))


def test_rules_that_double_at_each_step_are_refused_quickly():
    rules = {f"r{n}": f"<r{n + 1}> <r{n + 1}>" for n in range(60)} | {"r60": "(a|b)"}
    document = {"intents": {"A": {"data": [{"sentences": ["<r0>"]}]}}, "expansion_rules": rules}
    with pytest.raises(NoisyfsError, match="expand past 5,000 characters"):
        read_corpus(write("big.yaml", yaml.dump(document)))


@pytest.mark.parametrize(
    ("name", "content", "maker"),
    [
        ("sentences.ini", "[GetTime]\r\nwhat time is it\r\n", "Rhasspy"),
        ("rhasspy.yaml", "sentences:\n  - turn on the lamp\n", "Rhasspy"),
        ("coffee.yml", "context:\n  expressions:\n    order:\n      - a $size:size\n", "Rhino"),
        ("coffee.rhn", b"\x00\xff", "Rhino"),
        ("dataset.yaml", "---\ntype: intent\nname: fly\nutterances:\n  - fly\n", "Snips"),
    ],
)
def test_other_grammars_are_refused_by_name(name, content, maker):
    for path in (write(f"voice/{name}", content), "voice"):
        with pytest.raises(NoisyfsError, match=f"{name} is .*{maker}.*does not read"):
            read_corpus(path)
