"""The rule for synonyms, through `harden` and through the audit's downloads."""

from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

import noisyfs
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
    written = noisyfs.harden(path, None, scripted(script), **options)["synonyms"]
    found = suggested(path, script, catalogue)
    assert {word: row["value"] for row in found for word in row["synonyms"]} == written
    return written


def suggested(path, script, catalogue=None):
    corpus = load_corpus(path, None, catalogue=catalogue)
    texts = [" ".join(script.get(word, word) for word in row.text.split()) for row in corpus]
    heard = [Hypothesis(row, text, "") for row, text in zip(corpus, texts, strict=True)]
    return synonyms([value for each in heard for value in each.values], corpus)


def often(slot):
    """Examples that show a slot's value to be one that recurs."""
    return [f"please {words} {slot} right away" for words in ("use", "try", "go with", "pick")]


@pytest.mark.parametrize(
    ("slot", "script"),
    [
        ("[hypotonia](condition)", {"hypotonia": "hypertonia"}),
        ("[millilitres](unit)", {"millilitres": "microlitres"}),
        ("[Doctor Abara](doctor)", {"Doctor": "Dr", "Abara": "Obara"}),
        ('[one fifty]{"entity": "amount", "value": "1.50"}', {"one": "", "fifty": "150"}),
        ("[19:00](time)", {"19:00": "1900"}),
        ("[-4](t)", {"-4": "four"}),
        ("[twenty](n)", {"twenty": "20"}),
        ("[Wan](shop)", {"Wan": "one"}),
        ('[a couple]{"entity": "n", "value": 2}', {"couple": "kupple"}),
        ("[sundae](dish)", {"sundae": "Sunday"}),
        ("[Newark](city)", {"Newark": "New York"}),
        ("[York](city)", {"York": "Nuu York"}),
        ("[locked](state)", {"locked": "unlocked"}),
    ],
)
def test_what_somebody_may_mean_is_no_synonym(slot, script):
    assert both_ways(nlu_file(*often(slot)), script) == {}


@settings(max_examples=25)
@given(st.integers(-99, 9999), st.integers(0, 9999), st.sampled_from(["{}", "{} mg", "gate {}"]))
def test_no_number_becomes_a_synonym(said, heard, form):
    rows = [marked(text) for text in often(f"[{form.format(said)}](x)")]
    hypotheses = [Hypothesis(row, row.text.replace(str(said), str(heard)), "") for row in rows]
    assert synonyms([v for each in hypotheses for v in each.values], load_corpus(rows, None)) == []


def test_a_synonym_is_a_change_that_the_repair_makes():
    corpus = load_corpus(nlu_file(*often("[trazodone](drug)")), None)
    values = Hypothesis(corpus[0], corpus[0].text.replace("trazodone", "trasadone"), "").values
    repair = noisyfs.Repair.from_corpus(corpus)
    assert repair.fix("trasadone") == "trazodone"
    assert synonyms(values, corpus, repair)[0]["synonyms"] == ["trasadone"]
    assert synonyms(values, corpus, repair.with_strengths(resolve=0)) == []


def test_words_that_were_heard_for_two_values_stand_for_neither():
    path = nlu_file(*often("[trazodone](drug)"), *often("[tramadol](drug)"))
    assert both_ways(path, {"trazodone": "trasadone", "tramadol": "trasadone"}) == {}


def test_an_ordinary_word_that_another_slot_may_take_is_no_synonym():
    examples = [*often("[thyme](herb)"), "tell me about [history](topic)"]
    assert both_ways(nlu_file(*examples), {"thyme": "time"}) == {}


@pytest.mark.parametrize(
    ("name", "listing"),
    [
        ("data/shops.yml", "nlu:\n- lookup: shop\n  examples: |\n    - Ammazon\n"),
        ("data/more.yml", "nlu:\n- synonym: Emerson Ltd\n  examples: |\n    - ammazon\n"),
        ("data/more.yml", "nlu:\n- intent: go\n  examples: |\n    - go to [Ammazon](town)\n"),
        ("values.csv", "slot,value,synonym\nshop,Emerson Ltd,Ammazon\n"),
    ],
)
def test_a_wording_that_the_project_knows_anywhere_is_no_synonym(name, listing):
    path, script = nlu_file(*often("[Amazon](shop)"), name="data/nlu.yml"), {"Amazon": "Ammazon"}
    assert both_ways(path, script) == {"ammazon": "Amazon"}
    listed = write(name, listing)
    assert both_ways(path, script, listed if name.endswith("csv") else None) == {}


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
    "Metropolis": "Mettropolis",
    "Narnia": "Narnya",
    "Mordor": "Mordorr",
    "mastercard": "masterkard",
    "thyme": "time",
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
    for text in (download, Path(report["out"]).read_text()):
        names = {block.get("synonym") for block in yaml.safe_load(text)["nlu"]} - {None}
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
