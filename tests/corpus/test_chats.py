"""Logs of chats with tool calls, and requests with no labels."""

import json

import pytest

from noisyfs import NoisyfsError, read_corpus
from noisyfs.corpus.formats.placing import place_values
from noisyfs.corpus.read import load_corpus
from noisyfs.language import ENGLISH
from tests.support.builders import write, write_rows


def user(text):
    return {"role": "user", "content": text}


def says(text):
    return {"role": "assistant", "content": text}


def calls(*named):
    functions = [{"name": n, "arguments": a if type(a) is str else json.dumps(a)} for n, a in named]
    listed = [{"id": "call_1", "type": "function", "function": each} for each in functions]
    return {"role": "assistant", "content": None, "tool_calls": listed}


def slots(pieces):
    return [(p.slot.label, p.text, p.slot.value) for p in pieces if p.slot]


PAY = [user("Send twenty dollars to Okonkwo"), calls(("pay", {"to": "Okonkwo", "amount": 20}))]
PAID = [("amount", "twenty", 20), ("to", "Okonkwo", None)]


@pytest.mark.parametrize(
    ("text", "values", "placed"),
    [
        ("from New York to York", {"to": "York", "at": "new york"}, ["New York", "York"]),
        ("pay $1,250.50 now", {"amount": 1250.5}, ["1,250.50"]),
        ("dim the living room to 40%", {"room": "living_room", "n": 40.0}, ["living room", "40"]),
        (
            "wake me at half past six in the evening",
            {"t": "18:30"},
            ["half past six in the evening"],
        ),
        ("take 25 mg of it", {"dose": "25mg"}, ["25 mg"]),
        ("call (212) 555-0100", {"number": "2125550100"}, ["(212) 555-0100"]),
        ("set it to minus eighteen", {"degrees": -18}, ["minus eighteen"]),
        ("set it to minus eighteen", {"degrees": 18}, []),
        ("send twenty five", {"amount": 20}, []),
        ("call Danny", {"who": "Dan"}, []),
    ],
)
def test_a_value_is_placed_on_the_words_that_say_it(text, values, placed):
    pieces, missing = place_values(text, list(values.items()), ENGLISH)
    assert [words for _, words, _ in slots(pieces)] == placed
    assert len(missing) == len(values) - len(placed)
    assert "".join(piece.text for piece in pieces) == text


def test_what_cannot_be_a_row_is_counted_by_reason():
    enum = {"properties": {"room": {"enum": ["living_room", "loft"]}}}
    tools = [{"type": "function", "function": {"name": "heat", "parameters": enum}}]
    chats = [
        [{"role": "system", "content": "Be brief."}, *PAY, says("Sent."), user("Thanks")],
        [user("Heat the loft tomorrow"), calls(("heat", {"room": "loft", "day": "2027-01-05"}))],
        [user("Pay him the same again"), PAY[1]],
        [user("Pay Okonkwo"), says("How much?"), user("twenty please"), PAY[1]],
        [user("Pay both"), calls(("pay", {}), ("pay", {}))],
        [user("Pay Bo"), calls(("pay", '{"to": "B'))],
        [says("Hello"), {"role": "caller", "content": "Pay Bo"}],
    ]
    corpus = read_corpus(write_rows("log.jsonl", [{"messages": m, "tools": tools} for m in chats]))
    assert [(row.intent, slots(row.pieces)) for row in corpus] == [
        ("pay", PAID),
        ("heat", [("room", "loft", None)]),
    ]
    assert corpus.set_aside == {
        "no tool call": ["log.jsonl, line 1, message 5", "log.jsonl, line 4, message 1"],
        "its text does not say the value of `amount`": ["log.jsonl, line 3, message 1"],
        "a short reply to the assistant's question": ["log.jsonl, line 4, message 3"],
        "several tool calls": ["log.jsonl, line 5, message 1"],
        "a malformed tool call": ["log.jsonl, line 6, message 1"],
        "no message from the user": ["log.jsonl, line 7"],
        'the unknown role "caller"': ["log.jsonl, line 7, message 2"],
    }
    assert "`day` in 1 (arguments that no request says" in corpus.set_aside_notes()[0]
    assert corpus.catalogue.resolve("room", "living room") == "living_room"


ARGUMENTS = {"to": "Okonkwo", "amount": 20}
ITEM = {"type": "function_call", "name": "pay", "arguments": json.dumps(ARGUMENTS)}
RESULT = {"role": "tool", "content": "ok"}
IN_PARTS = user([{"type": "text", "text": PAY[0]["content"]}])


@pytest.mark.parametrize(
    "records",
    [
        PAY,
        [PAY[0] | {"role": "User "}, PAY[1]],
        [{"messages": [IN_PARTS, says([{"type": "tool_use", "name": "pay", "input": ARGUMENTS}])]}],
        [{"items": [user([PAY[0]["content"]]), ITEM]}],
        [{"input": PAY[:1], "output": [ITEM]}],
        [
            {"request": {"messages": PAY[:1]}, "response": {"choices": [{"message": PAY[1]}]}},
            {"request": {"messages": [*PAY, RESULT]}, "response": says("Sent.")},
        ],
    ],
)
def test_each_way_to_log_a_chat_gives_one_row(records):
    write_rows("logs/chats.jsonl", records)
    for path in ("logs", "logs/chats.jsonl", write("chats.json", json.dumps(records, indent=1))):
        assert [slots(row.pieces) for row in read_corpus(path)] == [PAID]


def test_numbers_are_placed_in_the_language_of_the_log():
    chat = [user("Bitte schick der lieben Oma noch heute zwanzig Euro"), calls(("pay", {"n": 20}))]
    corpus = read_corpus(write_rows("log.jsonl", [{"messages": chat}]), language="de")
    assert slots(corpus[0].pieces) == [("n", "zwanzig", 20)] and corpus[0].language == "de"


TEXTS = ["Send $20 to Bo, please", "play [live] jazz"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("requests.txt", "\r\n\r\n".join(TEXTS)),
        ("requests.csv", "Text\n" + "\n".join(TEXTS)),
        ("requests.csv", "time;query\n" + "\n".join(f"9:00;{text}" for text in TEXTS)),
        ("requests.json", json.dumps(TEXTS)),
        ("requests.jsonl", "\n".join(json.dumps({"text": text}) for text in TEXTS)),
        ("chats.jsonl", "\n".join(json.dumps({"messages": [user(text)]}) for text in TEXTS)),
    ],
)
def test_bare_requests_are_read_only_where_labels_are_not_needed(name, content):
    corpus = load_corpus(write(name, content), needs_labels=False)
    assert [(row.text, row.intent) for row in corpus] == [(text, "unlabelled") for text in TEXTS]
    assert list(corpus) == list(load_corpus(TEXTS, needs_labels=False))
    with pytest.raises(NoisyfsError):
        load_corpus(name)


def test_labels_are_kept_even_where_they_are_not_needed(caplog):
    labelled = write("rows.txt", "text,intent\nfly to [Oslo](city),fly\n")
    assert load_corpus(labelled, needs_labels=False)[0].values == [("city", ("oslo",))]
    load_corpus(write("rows.csv", "text,topic\nfly home,fly\n"), needs_labels=False)
    assert "These columns are not read: topic" in caplog.text
