"""No reader drops or invents a label without a word."""

import json

import pytest

from noisyfs import NoisyfsError, read_corpus
from noisyfs.core.records import to_csv
from noisyfs.corpus.formats.markup import to_rasa
from tests.support.builders import write, write_rows

TEXT, MARKED = "fly to Oslo today", "fly to [Oslo](city) today"


def read_one(name, **fields):
    row = {"text": TEXT, "intent": "book"} | fields
    if name.endswith(".csv"):
        cells = [v if isinstance(v, str) else json.dumps(v) for v in row.values()]
        (found,) = read_corpus(write(name, to_csv([list(row), cells])))
    else:
        (found,) = read_corpus(write(name, json.dumps(row)))
    return to_rasa([p._replace(slot=p.slot and p.slot._replace(value=None)) for p in found.pieces])


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv"])
@pytest.mark.parametrize(
    "fields",
    [
        {"entities": [[7, 11, "city"]]},
        {"entities": [["city", 7, 11]]},
        {"entities": "[(7, 11, 'city')]"},
        {"entities": [{"start": 7, "end": 11, "entity": "city"}] * 2},
        {"entities": [{"offset": 7, "length": 4, "category": "city"}]},
        {"entities": [{"startPos": 7, "endPos": 10, "entity": "city"}]},
        {"annotations": [{"start_offset": 7, "end_offset": 11, "labels": ["city"]}]},
        {"spans": [{"type": "city", "text": "oslo"}]},
        {"slots": {"city": "Oslo", "date": None}},
        {"entities": {"start": [7], "end": [11], "label": ["city"]}},
        {"entities": [], "slots": "O O B-city O"},
        {"entities": [{"start": 7, "end": 10, "entity": "city", "value": "Oslo"}]},
        {"entities": [{"start": 8, "end": 11, "entity": "city", "text": "Oslo"}]},
        {"entities": [{"start": 2, "end": 3, "entity": "city", "text": "Oslo"}]},
        {"entities": [{"start": 7, "end": 11, "entity": "city", "value": "OSL"}]},
        {"text": "fly to [city : Oslo] today"},
        {"text": 'fly to [Oslo]("city") today'},
    ],
    ids=str,
)
def test_slots_are_read_in_each_form(name, fields):
    assert read_one(name, **fields) == MARKED


@pytest.mark.parametrize("shift", [1, 3], ids=["utf-16", "utf-8"])
def test_offsets_in_other_units_follow_the_entitys_own_words(shift):
    entity = {"start": 9 + shift, "end": 13 + shift, "entity": "city", "value": "Oslo"}
    assert read_one("a.jsonl", text=f"🛫 {TEXT}", entities=[entity]) == f"🛫 {MARKED}"


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv"])
@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"entities": [[7, 10, "city"]]}, '"Osl", which is not whole words.*inclusive end'),
        ({"text": f"🛫 {TEXT}", "entities": [[10, 14, "city"]]}, "UTF-16"),
        (
            {"entities": [{"start": 0, "end": 3, "entity": "a", "text": "Rome"}]},
            'own text is "Rome"',
        ),
        ({"entities": [[6, 7, "city"]]}, '" ", which is not whole words'),
        ({"text": "pay Zoe\u0308 now", "entities": [[4, 7, "who"]]}, "accented letters"),
        ({"labels": "O O city O"}, "`labels` looks like"),
        ({"entities": "city: Oslo"}, "`entities` holds"),
        ({"entities": ["city"]}, "`entities` holds"),
        ({"entities": '[{"start": 7,'}, "`entities`: .* is not valid JSON"),
        ({"slots": {"city": "Rome"}}, '"Rome" are not in the text'),
        ({"slots": "city=Oslo"}, "tags in `slots`"),
        ({"text": "Oslo", "slots": "city:Oslo"}, "a tag for each word"),
        ({"tags": "0 0 1 0"}, "tags are numbers"),
        ({"slot_name": "city", "slot_value": "Oslo"}, "`slot_name` looks like slot labels"),
        ({"parameters": {"city": "Oslo"}}, "`parameters` looks like"),
        ({"label": [[7, 11, "city"]]}, "`label` looks like"),
        ({"gold": ["O", "O", "B-city", "O"]}, "`gold` looks like"),
        ({"text": MARKED, "entities": [[0, 3, "verb"]]}, "both in its text and in `entities`"),
        ({"annotated": MARKED}, "`annotated` looks like"),
        ({"text": "fly to [Oslo] (city)"}, r"\[Oslo\] \(city\) is nearly a slot"),
        ({"text": 'fly to [Oslo] {"entity": "city"}'}, "nearly a slot"),
        ({"text": "fly to (Oslo)[city]"}, "nearly a slot"),
        ({"intent": "", "category": "travel"}, "no intent"),
    ],
    ids=str,
)
def test_labels_that_cannot_be_read_are_named(name, fields, message):
    with pytest.raises(NoisyfsError, match=rf"{name}, (line|row) \d: .*{message}"):
        read_one(name, **fields)


@pytest.mark.parametrize(
    "text",
    [
        "see [our docs](https://example.com/a)",
        "write to [us](mailto:a@example.com) or see [this](/help)",
        "see [our site](example.com) or [the guide](docs/guide.md)",
        "what is arr[i][j] or f(x)[0]",
        "[laughs] (in a good way)",
    ],
)
def test_links_and_code_are_plain_text(text):
    (row,) = read_corpus(write("a.csv", f"text,intent\n{text},ask\n"))
    assert (row.text, row.spans) == (text, [])


def test_other_columns_that_hold_no_labels_are_ignored():
    extras = {"category": "travel", "entities": "N/A", "slots_count": 0, "source": "web"}
    assert read_one("a.csv", **extras) == TEXT
    assert read_corpus("a.csv")[0].source == ""


def test_a_category_never_stands_in_for_an_absent_intent():
    rows = [{"text": "hi", "category": "chat"}, {"text": "yo", "intent": "greet", "category": "x"}]
    with pytest.raises(NoisyfsError, match="line 1: no intent"):
        read_corpus(write("a.jsonl", "\n".join(map(json.dumps, rows))))


def test_a_column_of_slot_words_is_named():
    rows = "".join(f"fly to {city},book,{city}\n" for city in ("Oslo", "Rome", "Lima"))
    with pytest.raises(NoisyfsError, match="line 2: `city` looks like a slot's words"):
        read_corpus(write("a.csv", f"text,intent,city\n{rows}hello,greet,\n"))


def test_offsets_hold_in_a_text_whose_accents_were_taken_apart():
    entity = {"start": 7, "end": 11, "entity": "city", "text": "Oslo"}
    assert read_one("a.jsonl", text="Zoe\u0308 to Oslo", entities=[entity]) == "Zoë to [Oslo](city)"


@pytest.mark.parametrize(
    "fields",
    [
        lambda city: {"frame": {"destination": city}},
        lambda city: {"semantic": [["inform", "destination", city]]},
        lambda city: {"start": 7, "end": 11, "type": "city"},
    ],
)
def test_slot_words_in_a_structure_or_under_offsets_are_named(fields):
    rows = [{"text": f"fly to {c}", "intent": "go"} | fields(c) for c in ("Oslo", "Rome", "Lima")]
    with pytest.raises(NoisyfsError, match=r"line 1: .* looks like a slot's words"):
        read_corpus(write_rows("a.jsonl", rows))


def test_a_clips_times_lemmas_and_metadata_are_not_slots():
    texts = ("open the window", "send us a menu", "when is the bus", "then cancel it")
    extras = {"start": 0, "end": 2, "meta": {"language": "en", "country": "us"}}
    rows = [{"text": t, "intent": "ask", "lemmas": t.split(), **extras} for t in texts]
    assert len(read_corpus(write_rows("a.jsonl", rows))) == 4


@pytest.mark.parametrize(
    "mark", ["{city=Oslo}", "{Oslo|city}", "[city: Oslo]", "<city>Oslo</city>"]
)
def test_another_tools_marks_are_named(mark, caplog):
    read_one("a.csv", text=f"fly to {mark}")
    assert f'line 2: "{mark}" is read as plain text' in caplog.text


def test_one_row_with_unread_labels_is_enough():
    content = f"text,intent,slot\n{MARKED},book,city\nfly to Rome,book,city\n"
    with pytest.raises(NoisyfsError, match="line 3: `slot` looks like slot labels"):
        read_corpus(write("a.csv", content))


def test_rows_whose_words_are_all_tagged_may_have_any_other_column():
    assert read_one("a.jsonl", annot_utt=TEXT, judgments=[{"slots_score": 1}]) == TEXT
    assert read_one("a.csv", ner_tags="O O O O", chunk_tags="B-VP O B-NP I-NP") == TEXT


def test_labels_under_another_name_are_named_in_rasa_and_seq():
    write("a.yml", "nlu:\n- intent: a\n  examples:\n  - text: hi\n    entities: [x]\n")
    with pytest.raises(NoisyfsError, match="line 4: Rasa does not read `entities`"):
        read_corpus("a.yml")
    for name, line in {"seq.in": "hi", "seq.out": "O", "labels.txt": "greet"}.items():
        write(f"c/{name}", line)
    with pytest.raises(NoisyfsError, match=r"labels\.txt looks like labels"):
        read_corpus("c")


def test_overlapping_entities_set_their_row_aside():
    both = {"text": TEXT, "intent": "a", "entities": [[7, 11, "city"], [4, 11, "route"]]}
    corpus = read_corpus(write("a.json", json.dumps([both, {"text": "hi", "intent": "b"}])))
    assert corpus.set_aside == {"several slots on the same words": ["a.json, row 1"]}
