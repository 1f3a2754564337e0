import csv
import tempfile
from pathlib import Path

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from noisyfs import Utterance, read_corpus, write_corpus
from noisyfs.corpus.formats.markup import rasa_problem
from noisyfs.corpus.utterance import Piece, Slot
from noisyfs.language.tokens import text_key
from tests.support.builders import marked, write

NAMES = {"jsonl": "out.jsonl", "rasa": "out.yml", "csv": "out.csv", "seq": "out"}
SLOTS = st.builds(
    Slot,
    st.sampled_from(["city", "city@from", "SL:DATE"]),
    st.none() | st.just('N"Y}'),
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
    row = Utterance.from_pieces(pieces, intent, "id")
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


def test_a_formula_stays_text_in_a_spreadsheet():
    write_corpus([marked("=SUM(A1)", "@intent", "-1")], "out.csv")
    with Path("out.csv").open(encoding="utf-8-sig") as file:
        assert list(csv.reader(file))[1] == ["'-1", "'=SUM(A1)", "'@intent"]


def test_convert_never_overwrites_its_input(cli):
    path = write("a.csv", "text,intent\nhi,greet\n")
    assert "is an input" in cli("convert a.csv --out a.csv", code=1).stderr
    assert path.read_text() == "text,intent\nhi,greet\n"
