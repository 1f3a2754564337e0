import csv
import json
import tempfile
from pathlib import Path

import openpyxl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from noisyfs import Utterance, read_corpus, write_corpus
from noisyfs.corpus.export import entities_of
from noisyfs.corpus.formats.markup import rasa_problem
from noisyfs.corpus.utterance import Piece, Slot
from noisyfs.language import ENGLISH
from noisyfs.language.tokens import text_key
from tests.support.builders import marked, write

NAMES = {"jsonl": "out.jsonl", "rasa": "out.yml", "csv": "out.csv", "seq": "out"}
SLOTS = st.builds(
    Slot,
    st.sampled_from(["city", "city@from", "SL:DATE"]),
    st.sampled_from([None, None, 'N"Y}', "08", 2, 1e3, 0]),
    st.none() | st.just("1"),
)
PIECES = st.builds(
    Piece, st.text("ab é'\",;=[](){}\\#:-\n", min_size=1, max_size=8), st.none() | SLOTS
)


def labelled(rows):
    return [(row.text, row.tokens, row.tags, row.intent) for row in rows]


@pytest.mark.parametrize("to", NAMES)
@given(
    pieces=st.lists(PIECES, min_size=1, max_size=4), intent=st.sampled_from(["on", "a: b", "=x"])
)
def test_a_round_trip_keeps_text_spans_and_roles(to, pieces, intent):
    row = Utterance.from_pieces(pieces, intent, "id", language=ENGLISH)
    assume(text_key(row.text))
    if to == "rasa":  # whose one table would give the same words the same value
        words = [piece.text.lower() for piece in row.pieces if piece.slot]
        assume(not rasa_problem(row.pieces) and len(set(words)) == len(words))
    with tempfile.TemporaryDirectory() as folder:
        write_corpus([row], Path(folder, NAMES[to]), to)
        (back,) = read_corpus(Path(folder, NAMES[to]))
    assert labelled([back]) == labelled([row])
    assert to == "seq" or back.pieces == row.pieces


@pytest.mark.parametrize("to", NAMES)
@pytest.mark.parametrize("source", ["formats/rasa/nlu.yml", "snips_original/PlayMusic"])
def test_real_corpora_survive_a_round_trip(data, source, to):
    corpus = read_corpus(data / source)
    write_corpus(corpus, NAMES[to], to)
    assert sorted(labelled(read_corpus(NAMES[to]))) == sorted(labelled(corpus))


@pytest.mark.parametrize("name", ["o.jsonl", "o.json", "o.csv", "o.tsv", "o.xlsx", "o.parquet"])
def test_values_keep_their_type(name):
    values = [2, "2", 2.5, 0, True, "08", {"from": 1, "to": [2, "}"]}]
    entities = [{"start": 0, "end": 3, "entity": "n", "value": value} for value in values]
    rows = [{"text": "two", "intent": "a", "entities": [entity]} for entity in entities]
    write_corpus(read_corpus(write("a.json", json.dumps(rows))), name)
    found = [entities_of(row)[0]["value"] for row in read_corpus(name)]
    assert json.dumps(found) == json.dumps(values)


def test_out_gets_the_format_that_its_name_says(cli):
    write("a.csv", "id,text,intent\n1,=to [Oslo](city),fly\n")
    for name in ("o.tsv", "o.json", "o.xlsx", "o.conll"):
        cli(f"convert a.csv --out {name}")
    assert Path("o.tsv").read_text("utf-8-sig").startswith("id\ttext\tintent\n")
    assert json.loads(Path("o.json").read_text())[0]["intent"] == "fly"
    assert "oslo\tB-city" in Path("o.conll").read_text()
    cell = openpyxl.load_workbook("o.xlsx").active["B2"]
    assert (cell.value, cell.data_type) == ("=to [Oslo](city)", "s")
    assert "cannot write .zip" in cli("convert a.csv --out o.zip", code=1).stderr


@pytest.mark.parametrize(("out", "file"), [("nlu.yml", "nlu.yml"), ("s --to seq", "s/label")])
def test_convert_replaces_only_its_own_unedited_output(cli, out, file):
    write("a.csv", "text,intent\nhi,greet\n")
    mine = write(file, "mine")
    assert "--overwrite" in cli(f"convert a.csv --out {out}", code=1).stderr
    assert mine.read_text() == "mine"
    cli(f"convert a.csv --out {out} --overwrite")
    cli(f"convert a.csv --out {out}")
    assert "greet" in mine.read_text()


def test_a_row_that_rasa_would_misread_is_left_out_by_name(caplog):
    rows = [marked("hi"), marked(r"play [a\]b](song)"), marked("see [docs](https://a.example)")]
    write_corpus(rows, "out.yml")
    assert [row.text for row in read_corpus("out.yml")] == ["hi"]
    assert "Set aside 2 (Rasa's markup cannot hold its brackets): 'play a]b'" in caplog.text


def test_a_formula_stays_text_in_a_spreadsheet():
    write_corpus([marked("=SUM(A1)", "@intent", "-1")], "out.csv")
    with Path("out.csv").open(encoding="utf-8-sig") as file:
        assert list(csv.reader(file))[1] == ["'-1", "'=SUM(A1)", "'@intent"]


def test_convert_never_overwrites_its_input(cli):
    path = write("a.csv", "text,intent\nhi,greet\n")
    assert "is an input" in cli("convert a.csv --out a.csv", code=1).stderr
    assert path.read_text() == "text,intent\nhi,greet\n"
