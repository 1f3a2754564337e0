import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import noisyfs
from noisyfs.core.spans import Span, tags_of
from noisyfs.language import ENGLISH, stored_language
from noisyfs.models.saved import read_header
from noisyfs.repair.rewriting import Found
from noisyfs.speech.audio import encode
from noisyfs.speech.piper.engine import Piper
from tests.support.audits import Rewriter, bot
from tests.support.builders import marked, read_rows, write
from tests.support.models import Overlap
from tests.support.nlu import Keywords, standing_in
from tests.support.repairs import CAFE, CAFE_ROWS, MENU, catalogue_of

FIXTURES = Path(__file__).parents[1] / "fixtures"
ROWS = [*CAFE_ROWS[::3], marked("hello there", "greet"), marked("good morning", "greet")]


class Between:
    """Takes all that is between the first and the last token for a slot."""

    def __init__(self, version):
        self.language = stored_language("en", version)

    def predict(self, queries):
        spans = ((Span("value", 1, len(tokens) - 1), len(tokens)) for tokens in queries)
        return [noisyfs.Prediction("set", tags_of([span], length)) for span, length in spans]


@pytest.fixture(scope="module")
def model(_isolated):
    return noisyfs.load_model()


def slots_of(row):
    return [(slot["slot"], slot["value"], slot["resolved"]) for slot in row["slots"]]


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    "value", ["-18", ".5 mg", "+44 20 7946 0958", "(212) 555-0100", "C++", "$2.50", "5 p.m.", "A-"]
)
def test_a_value_is_exactly_as_written(value, version):
    (row,) = noisyfs.parse(Between(version), [f"Use {value} now."])
    assert row["slots"] == [
        {"slot": "value", "value": value, "resolved": None, "candidates": []}
        | {"start": 4, "end": 4 + len(value)}
    ]


def test_a_repair_stands_before_any_model_and_values_keep_their_places():
    plain = Overlap()
    plain.fit(CAFE_ROWS)
    text = "Make me a 12oz light roste cap a chino with skimm milk"
    (row,) = noisyfs.parse(plain, [text], CAFE)
    assert (row["text"], row["repaired"]) == (text, CAFE.fix(text))
    assert [each for each in slots_of(row) if each[2]] == [
        ("size", "12oz", "twelve ounce"),
        ("roast", "light roste", "light roast"),
        ("drink", "cap a chino", "cappuccino"),
        ("milk", "skimm milk", "skim milk"),
    ]
    assert all(text[slot["start"] : slot["end"]] == slot["value"] for slot in row["slots"])


class Unsure(Rewriter):
    """Would resolve or suggest a latte for any span, from the text."""

    def resolve(self, text, start, end, slot):
        return "latte" if text[start:end] == "lotte" and self.strengths.resolve else None

    def candidates(self, text, start, end, slot):
        return [Found(slot, v, v, start, end, p) for v, p in (("mocha", 0.1), ("latte", 0.6))]


class Says(noisyfs.Recogniser):
    settings = property(lambda _: {"engine": "says"})

    def recognise(self, clip):
        return " send ten dollars to Katie "


def test_any_part_may_be_left_out():
    repair, silence = Rewriter.of({"Katie": "Katy"}, {"ten": ("amount", "fifty")}), np.zeros(800)
    bare = {
        "text": "send ten dollars to Katie",
        "intent": None,
        "in_scope": True,
        "confidence": None,
    }
    assert noisyfs.Pipeline(Says()).parse(audio=silence) == bare | {"slots": []}
    row = noisyfs.Pipeline(Says(), repair).parse(audio=encode(silence))
    assert row["repaired"] == "send ten dollars to Katy"
    assert row["slots"] == [
        {"slot": "amount", "value": "ten", "resolved": None, "start": 5, "end": 8}
        | {"candidates": [{"value": "fifty", "probability": 0.5}]}
    ]
    row = noisyfs.Pipeline(nlu=bot()).parse("freeze my American Express")
    assert (row["intent"], slots_of(row)) == ("freeze_card", [("card", "American Express", "Amex")])
    with standing_in(bot()) as server:
        assert noisyfs.Pipeline(nlu=server.url).parse("freeze my American Express") == row


def test_a_span_is_resolved_or_has_candidates_and_the_audio_is_not_overruled():
    pipeline = noisyfs.Pipeline(repair=Unsure.of({}), nlu=Between(2))
    (sure,), (unsure,) = (
        row["slots"] for row in pipeline.parse_all(["a lotte now", "a light now"])
    )
    assert (sure["resolved"], sure["candidates"], unsure["resolved"]) == ("latte", [], None)
    assert [each["value"] for each in unsure["candidates"]] == ["latte", "mocha"]
    far = noisyfs.Pipeline(repair=Unsure.of({}), nlu=Keywords({}, {"lotte": ("drink", "lotte")}))
    assert (
        slots_of(far.parse(" lotte ".join(["and so on"] * 30)))
        == [("drink", "lotte", "latte")] * 29
    )
    (heard,) = pipeline.parse("a lotte now", audio=np.zeros(800))["slots"]
    assert (heard["resolved"], heard["candidates"]) == (None, [])


def test_a_models_own_catalogue_does_not_go_by_sound_beside_a_repair_that_is_off(model):
    model.fit(ROWS, catalogue_of(MENU, closed=True))
    texts = ["Can I have a cappuchino", "Can I have a cappuccino"]
    resolved = [
        [row["slots"][0]["resolved"] for row in noisyfs.parse(model, texts, repair)]
        for repair in (None, CAFE.with_strengths(resolve=0))
    ]
    assert resolved == [["cappuccino", "cappuccino"], [None, "cappuccino"]]


@pytest.mark.parametrize(
    ("words", "values"),
    [("<unk>", []), ("[unk] <UNK>", []), ("<unk> Smith", ["Smith"]), ("a skunk", ["a skunk"])],
)
def test_an_unknown_word_is_no_value(words, values):
    (row,) = noisyfs.parse(Between(2), [f"call {words} now"])
    assert [slot["value"] for slot in row["slots"]] == values


def test_parts_that_do_not_fit_are_named():
    with pytest.raises(noisyfs.NoisyfsError, match="a recording as `audio=`"):
        noisyfs.Pipeline().parse(Path("order.wav"))
    with pytest.raises(noisyfs.NoisyfsError, match="not a recogniser"):
        noisyfs.Pipeline("wisper")
    with pytest.raises(noisyfs.NoisyfsError, match="is not a model"):
        noisyfs.Pipeline(nlu=object())
    with pytest.raises(noisyfs.NoisyfsError, match="German"):
        noisyfs.Pipeline(repair=CAFE, language="de")


def test_bad_arguments_are_named():
    with pytest.raises(noisyfs.NoisyfsError, match="a list of texts"):
        noisyfs.parse(Between(2), "one text")
    with pytest.raises(noisyfs.NoisyfsError, match="for each text"):
        noisyfs.parse(Between(2), ["a b c"], alternatives=[])
    with pytest.raises(noisyfs.NoisyfsError, match=r"text 2: .* the limit is"):
        noisyfs.parse(Between(2), ["a b c", "a" * 6_000])


def test_spans_and_values_are_chosen_together(model):
    texts = ["Can I have a cap a chino?", "make me a light roste latte with oat milk"]
    first, second = noisyfs.parse(model.fit(ROWS, catalogue_of(MENU, closed=True)), texts)
    assert slots_of(first) == [("drink", "cap a chino", "cappuccino")]
    assert slots_of(second) == [
        ("roast", "light roste", "light roast"),
        ("drink", "latte", "latte"),
        ("milk", "oat milk", None),
    ]


def test_the_catalogue_is_evidence_for_where_slots_lie_but_a_plain_list_has_none(model):
    tokens = ENGLISH.tokenise("can I have a shot in the dark")
    (found,) = model.fit(ROWS, catalogue_of({"drink": ["shot in the dark"]})).predict([tokens])
    assert found.tags[4:] == ["B-drink", "I-drink", "I-drink", "I-drink"]
    assert model.fit(ROWS).predict([tokens])[0].tags != found.tags
    assert not model.uses_catalogue


def test_rows_whose_text_is_not_their_tokens_can_be_fitted(model):
    row = {"text": "I'd like tea", "tokens": ["i", "would", "like", "tea"], "intent": "order"}
    model.fit([row | {"tags": ["O", "O", "O", "B-drink"]}], catalogue_of(MENU))
    assert model.repair.resolve("tea", 0, 3, "drink") == "tea"


def test_fit_keeps_the_catalogue_and_predict_takes_a_repair_and_recordings(cli, empty_cache):
    noisyfs.write_corpus(ROWS, "cafe.yml")
    write("more.csv", "slot,value,synonym\ndrink,FLAT_WHITE,flat white\n")
    assert "known slot values" in cli("fit cafe.yml --catalogue more.csv").stdout
    assert "drink: flat wite -> FLAT_WHITE" in cli("predict", "can I have a flat wite").stdout
    CAFE.save("cafe.json")
    piper = Piper(language=ENGLISH)
    speech = piper.speak("Can I get a twelve ounce cappuccino?", piper.voices[0], 1.0)
    write("clips/monday/one.flac", encode(speech))
    cache = empty_cache()
    (row,) = read_rows(cli("predict --json --repair cafe.json --audio clips").stdout)
    assert not any(b"cappuccino" in file.read_bytes() for file in cache.glob("*.sqlite"))
    assert (row["audio"], row["intent"]) == ("monday/one.flac", "order")
    assert [slot["resolved"] for slot in row["slots"]] == ["twelve ounce", "cappuccino"]
    assert "either text or --audio" in cli("predict hi --audio clips", code=2).stderr
    assert "no such file" in cli("predict hi --repair absent.json", code=1).stderr


def test_a_folder_of_other_files_is_saved_into_only_when_told(model):
    write("theirs/notes.txt", "mine")
    with pytest.raises(noisyfs.NoisyfsError, match="--overwrite"):
        model.fit(ROWS).save("theirs")
    model.save("theirs", overwrite=True)
    assert Path("theirs/notes.txt").read_text() == "mine"


def test_a_model_of_the_first_format_keeps_its_tokens_when_it_is_saved_again():
    folder = shutil.copytree(FIXTURES / "v1/adapted", Path("old"))
    noisyfs.load_model(folder).save(folder)
    assert read_header(folder)["tokeniser_version"] == 1
    assert len(noisyfs.load_model(folder).predict(["send $20"])[0].tags) == 2


def test_a_model_of_the_second_format_gives_its_stored_answers():
    expected = json.loads((FIXTURES / "v2/model-expected.json").read_text())
    model = noisyfs.load_model(FIXTURES / "v2/model")
    found = noisyfs.parse(model, [row["text"] for row in expected])
    assert [row["intent"] for row in found] == [row["intent"] for row in expected]
    # What it resolved by sound may now be only offered.
    for now, then in zip(found, expected, strict=True):
        for slot, old in zip(now["slots"], then["slots"], strict=True):
            assert slot["slot"] == old["slot"]
            assert old["resolved"] in (slot["resolved"], *(c["value"] for c in slot["candidates"]))
    assert model.language.tokeniser_version == 2


def test_a_repair_of_the_first_format_mends_what_it_did():
    repair = noisyfs.load_repair(FIXTURES / "v2/model.repair.json")
    assert repair.fix("make me a light roste latte") == "make me a light roast latte"
