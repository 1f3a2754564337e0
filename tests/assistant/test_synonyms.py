"""The rules for synonyms and variants, through `harden` and through the audit's downloads."""

import json
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import noisyfs
from noisyfs.assistant.safety import changes_meaning, may_be_another_request
from noisyfs.assistant.synonyms import exports, synonyms
from noisyfs.corpus.read import load_corpus
from noisyfs.hypotheses.hypothesis import Hypothesis
from tests.support import rasa
from tests.support.builders import marked, write
from tests.support.speech import scripted


def nlu_file(*examples, more="", name="nlu.yml"):
    lines = "".join(f"    - {example}\n" for example in examples)
    return write(name, f'version: "3.1"\nnlu:\n- intent: ask\n  examples: |\n{lines}{more}')


def both_ways(path, script, catalogue=None):
    """The synonyms that `harden` writes, which must be those that the audit suggests."""
    options = {"presets": ["clean"], "check": False, "catalogue": catalogue}
    report = noisyfs.harden(path, None, scripted(script, script), **options)
    before, after = (noisyfs.read_corpus(each) for each in (path, report["out"]))
    written = {
        text.lower(): slot.value
        for row in after
        if row not in before
        for text, slot in row.pieces
        if slot and slot.value is not None and not before.catalogue.meanings(text)
    }
    assert written.items() <= report["synonyms"].items()
    found = suggested(path, script, catalogue)
    assert {word: row["value"] for row in found for word in row["synonyms"]} == report["synonyms"]
    return report["synonyms"]


def suggested(path, script, catalogue=None):
    corpus = load_corpus(path, None, catalogue=catalogue)
    texts = [" ".join(script.get(word, word) for word in row.text.split()) for row in corpus]
    heard = [Hypothesis(row, text, "") for row, text in zip(corpus, texts, strict=True)]
    return synonyms([value for each in 2 * heard for value in each.values], corpus)


def often(slot):
    """Examples that show a slot's value to be one that recurs."""
    return [f"please {words} {slot} right away" for words in ("use", "try", "go with", "pick")]


@pytest.mark.parametrize(
    ("slot", "script"),
    [
        ('[one fifty]{"entity": "amount", "value": "1.50"}', {"one": "", "fifty": "150"}),
        ("[19:00](time)", {"19:00": "1900"}),
        ("[-4](t)", {"-4": "four"}),
        ("[twenty](n)", {"twenty": "20"}),
        ("[2.50](amount)", {"2.50": "250"}),
        ("[twelve ounce](size)", {"twelve": "12", "ounce": "oz"}),
        ("[eight](n)", {"eight": "ate"}),
        ("[Wan](shop)", {"Wan": "one"}),
        ('[a couple]{"entity": "n", "value": 2}', {"couple": "kupple"}),
        ('[large]{"entity": "size", "value": "08"}', {"large": "larj"}),
        ("[sundae](dish)", {"sundae": "Sunday"}),
        ("[Tuesday](day)", {"Tuesday": "Chewsday"}),
        ("[Jon](recipient)", {"Jon": "John"}),
        ("[Jon](to)", {"Jon": "John"}),
        ("[Oluwaseun](contact_name)", {"Oluwaseun": "Olawashun"}),
        ("[Newark](city)", {"Newark": "New York"}),
        ("[York](city)", {"York": "Nuu York"}),
        ("[locked](state)", {"locked": "unlocked"}),
    ],
)
def test_no_synonym_changes_a_quantity_a_time_a_person_or_a_place(slot, script):
    assert both_ways(nlu_file(*often(slot)), script) == {}


@given(st.integers(-99, 9999), st.integers(0, 9999), st.sampled_from(["{}", "{} mg", "gate {}"]))
def test_no_number_becomes_a_synonym(said, heard, form):
    rows = [marked(text) for text in often(f"[{form.format(said)}](x)")]
    hypotheses = [Hypothesis(row, row.text.replace(str(said), str(heard)), "") for row in rows]
    assert synonyms([v for each in hypotheses for v in each.values], load_corpus(rows, None)) == []


def test_a_number_in_digits_is_added_as_itself():
    path = nlu_file(
        "send [twenty](n) of them", 'pay [one fifty]{"entity": "n", "value": "1.50"} now'
    )
    speech = scripted({"twenty": "20", "one": "", "fifty": "150"})
    report = noisyfs.harden(path, None, speech, presets=["clean"], check=False)
    assert [variant["variant"] for variant in report["variants"]] == ["send [20](n) of them"]


@pytest.mark.parametrize(
    ("name", "listing"),
    [
        ("data/shops.yml", "nlu:\n- lookup: shop\n  examples: |\n    - Amerson\n"),
        ("data/more.yml", "nlu:\n- synonym: Emerson Ltd\n  examples: |\n    - amerson\n"),
        ("data/more.yml", "nlu:\n- intent: go\n  examples: |\n    - go to [Amerson](town)\n"),
        ("values.csv", "slot,value,synonym\nshop,Emerson Ltd,Amerson\n"),
    ],
)
def test_a_wording_that_the_project_knows_anywhere_is_no_synonym(name, listing):
    path, script = nlu_file(*often("[Amazon](shop)"), name="data/nlu.yml"), {"Amazon": "Amerson"}
    assert both_ways(path, script) == {"amerson": "Amazon"}
    listed = write(name, listing)
    assert both_ways(path, script, listed if name.endswith("csv") else None) == {}


def test_a_name_in_a_lookup_is_not_mapped_to_another():
    lookup = "- lookup: who\n  examples: |\n    - John\n"
    assert both_ways(nlu_file(*often("[Jon](who)"), more=lookup), {"Jon": "John"}) == {}


def test_an_ordinary_word_is_a_synonym_only_where_it_can_reach_no_other_slot():
    script, examples = {"thyme": "time", "flour": "flower"}, often("[flour](food)")
    assert both_ways(nlu_file(*examples), script) == {"flower": "flour"}
    more = [*often("[thyme](food)"), "add [soap](item) to my list"]
    assert both_ways(nlu_file(*examples, *more), script) == {}

    values = [{"name": {"value": "flour"}}]
    slots = [{"name": "food", "type": "FOOD"}, {"name": "item", "type": "ITEM"}]
    intents = [{"name": "Ask", "slots": slots, "samples": [*often("{food}"), "add {item} too"]}]
    types = [
        {"name": "FOOD", "values": values},
        {"name": "ITEM", "values": [{"name": {"value": "soap"}}]},
    ]
    write("en-US.json", json.dumps({"languageModel": {"intents": intents, "types": types}}))
    report = noisyfs.harden("en-US.json", None, scripted(script), presets=["clean"], check=False)
    assert report["synonyms"] == {"flower": "flour"}


@pytest.mark.parametrize(
    "other",
    [
        "- synonym: MC\n  examples: |\n    - mastercard\n",
        '- intent: pay\n  examples: |\n    - by [mastercard]{"entity": "card", "value": "MC"}\n',
    ],
)
@pytest.mark.parametrize("is_same_file", [False, True])
def test_a_synonym_leads_straight_to_the_value_that_rasa_returns(other, is_same_file):
    path = nlu_file("use my [mastercard](card)", more=other * is_same_file, name="data/nlu.yml")
    write("data/other.yml", "nlu:\n" + other * (not is_same_file))
    assert both_ways(path, {"mastercard": "masterkard"}) == {"masterkard": "MC"}
    assert both_ways(path, {"mastercard": "master card"}) == {"master card": "MC"}


def test_a_sensible_request_of_another_kind_is_not_added():
    path = nlu_file("I've lost my card", "please cancel the transfer")
    speech = scripted({"card": "car", "the": "a"})
    report = noisyfs.harden(path, None, speech, presets=["clean"], check=False)
    assert [variant["variant"] for variant in report["variants"]] == ["please cancel a transfer"]
    assert [row["reason"] for row in report["rejected"]] == ["other_request"]


@pytest.mark.parametrize(
    ("said", "heard", "is_another"),
    [
        ("I want to pay my bill", "I want to play my bill", True),
        ("order some flour", "order some flower", True),
        ("cancel my order", "my order", True),
        ("check my balance", "check my tire balance", True),
        ("when is it due", "where is it due", True),
        ("block my card", "block your card", True),
        ("show my charges", "show my charge", False),
        ("could I check my balance", "can I check my balance", False),
        ("check my balance", "check my ballents", False),
        ("check the weather", "check the whether", False),
    ],
)
def test_another_request(said, heard, is_another):
    assert may_be_another_request(marked(said), marked(heard)) == is_another


@pytest.mark.parametrize(
    ("said", "heard", "is_changed"),
    [
        ("turn it on", "turn it off", True),
        ("please lock the door", "please unlock the door", True),
        ("I can pay it", "I can't pay it", True),
        ("do not send it", "do send it", True),
        ("wake me at 7 am", "wake me at 7 p.m.", True),
        ("add 15 minutes", "add fifty minutes", True),
        ("set it to -4 now", "set it to 4 now", True),
        ("howdy", "how many", True),
        ("Katy Parrow", "Katie Parro", False),
        ("add fifteen minutes", "add 15 minutes", False),
        ("go to the shop", "go two the shop", False),
        ("check the weather", "check the whether", False),
    ],
)
def test_a_changed_meaning(said, heard, is_changed):
    assert changes_meaning(marked(said), marked(heard)) == is_changed


AWKWARD = {
    'fly to [Gotham]{"entity": "city", "value": "a\\u007db"} today': "a}b",
    'fly to [Metropolis]{"entity": "city", "value": "x]y"} today': "x]y",
    'fly to [Narnia]{"entity": "city", "value": "null"} today': "null",
    'fly to [Mordor]{"entity": "city", "value": "${HOME\\u007d"} today': "${HOME}",
    'book the [large]{"entity": "size", "value": "08"} room': "08",
    'book the [huge]{"entity": "size", "value": "1e3"} room': "1e3",
    'book the [double]{"entity": "size", "value": 2} room': 2,
    "use my [mastercard](card) for it": "MC",
    "season it with [thyme](herb) please": "thyme",
    "wait until [time](topic) is up": "time",
}
GARBLES = {
    "Gotham": "Gothem",
    "Metropolis": "Metropoliss",
    "Narnia": "Narnya",
    "Mordor": "Mordorr",
    "mastercard": "masterkard",
    "thyme": "time",
    "the": "a",
}


def awkward_project():
    synonym = "- synonym: MC\n  examples: |\n    - mastercard\n"
    write("data/more.yml", f"nlu:\n- intent: hi\n  examples: |\n    - hello\n    - hi\n{synonym}")
    # Rasa cannot read an escaped brace in a plain block, so our writer quotes these rows.
    noisyfs.write_corpus(noisyfs.read_corpus(nlu_file(*AWKWARD)), path := "data/nlu.yml")
    report = noisyfs.harden(path, None, scripted(GARBLES), presets=["clean"], check=False)
    return report, exports(suggested(path, GARBLES), [])["synonyms.yml"]


def test_awkward_values_keep_their_type_and_spelling():
    report, download = awkward_project()
    added = [row for row in noisyfs.read_corpus(report["out"]) if row.source]
    values = [slot.value for row in added for _, slot in row.pieces if slot]
    assert values == list(AWKWARD.values())[:8]
    assert '"value": 2}' in Path(report["out"]).read_text().partition("# Heard")[2]
    names = {block["synonym"] for block in yaml.safe_load(download)["nlu"]}
    assert names == {"a}b", "x]y", "null", "${HOME}", "MC"}


@rasa.needs_rasa
@pytest.mark.parametrize("source", ["harden", "audit"])
def test_real_rasa_returns_the_intended_values(source):
    report, download = awkward_project()
    texts = {marked(text).text: str(value) for text, value in AWKWARD.items()}
    for text, value in list(texts.items())[:8]:
        texts[" ".join(GARBLES.get(word, word) for word in text.split())] = value
    if source == "harden":
        Path(report["out"]).replace("data/nlu.yml")
    else:
        write("data/synonyms.yml", download)
    with rasa.running(rasa.train("data", "bot")) as url:
        found = {text: [e["value"] for e in rasa.parse(url, text)["entities"]] for text in texts}
    assert found == {text: [value] for text, value in texts.items()}
