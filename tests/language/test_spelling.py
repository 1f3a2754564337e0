import random
import string

import pytest

from noisyfs.language import ENGLISH, language_named
from noisyfs.language.spelling import is_code, said_aloud, spelling_of, spellings_of
from noisyfs.language.spelling_runs import find_runs, is_spelling_of


def read(text, code="en"):
    return [run.address or run.readings(1)[0] for run in find_runs(text, language_named(code))]


@pytest.mark.parametrize(
    ("code", "text", "spelled"),
    [
        ("en", "w20 a b", "w20ab"),
        ("en", "whiskey 2 0 alpha bravo", "w20ab"),
        ("en", "w for William two zero a b", "w20ab"),
        ("en", "it's B as in boy, D like dog, four seven two", "bd472"),
        ("en", "d for Bob 4 7", "b47"),
        ("en", "k e double l y", "kelly"),
        ("en", "double you 2 zed", "w2z"),
        ("en", "S-M-Y-T-H, I think", "smyth"),
        ("en", "r o s a thanks", "rosa"),
        ("en", "b a four hundred and seventy two", "ba472"),
        ("en", "capital O apostrophe N E I double L", "oneill"),
        ("de", "M wie Martha, ü, Doppel L, Emil, Richard", "muller"),
        ("fr", "D comme Denis, u, deux p, o, n, t", "duppont"),
        ("es", "be de Barcelona, uve, cuatro siete dos", "bv472"),
        ("zh", "编号是B D四七二", "bd472"),
        ("fi", "alpha bravo 1 2", "ab12"),
    ],
)
def test_spelling_is_read_however_it_is_written(code, text, spelled):
    assert read(text, code) == [spelled]


@pytest.mark.parametrize(
    ("code", "text", "address"),
    [
        ("en", "mail ana dot ruiz at example dot com please", "ana.ruiz@example.com"),
        ("en", "it is j a c k 42 at my site dot co dot uk and so on", "jack42@mysite.co.uk"),
        ("en", "Call mike underscore b at example.org.", "mike_b@example.org"),
        ("en", "it is arna.ruiz-at-example.com", "arna.ruiz@example.com"),
        ("en", "to mary-jane@my-site.org.", "mary-jane@my-site.org"),
        ("de", "an jan Punkt roth at example Punkt de", "jan.roth@example.de"),
        ("fr", "c'est luc arobase example point fr", "luc@example.fr"),
        ("es", "es ana arroba example punto es", "ana@example.es"),
    ],
)
def test_an_address_is_read_whole(code, text, address):
    assert read(text, code) == [address]


@pytest.mark.parametrize(
    "text",
    ["", "can I get a large latte", "are you in the hotel", "send $20 to Mike at 6:45", "at at ."],
)
def test_everyday_speech_holds_no_spelling(text):
    assert read(text) == []


def test_a_code_that_is_said_aloud_reads_back():
    chance = random.Random(0)
    for language in map(language_named, ("en", "de", "fr", "es")):
        for _ in range(50):
            letters = chance.choices(string.ascii_uppercase[1:], k=2)
            code = "".join([*letters, *chance.choices(string.digits, k=chance.randint(2, 8))])
            runs = find_runs(said_aloud(code, language), language)
            assert [spelling_of(code) in run.readings(4) for run in runs] == [True]


def test_only_codes_are_said_character_by_character():
    assert said_aloud("4471902", ENGLISH) == "four four seven, one nine zero two"
    assert all(map(is_code, ["W2 0AB", "BD472", "+44 20 7946 0958", "(212) 555-0100", "007"]))
    others = ["25mg", "2019", "heater 2", "2024-01-05", "1000000", "12 345 678", "1.5", "Smith", ""]
    assert [said_aloud(text, ENGLISH) for text in others] == others


def test_a_spelling_is_a_value_only_if_all_of_it_is_spelled():
    assert is_spelling_of(["whiskey", "2", "0", "alpha", "bravo"], ["w2", "0ab"], ENGLISH)
    assert not is_spelling_of(["whiskey", "2", "0", "alpha", "papa"], ["w2", "0ab"], ENGLISH)
    assert not is_spelling_of(["delta"], ["d"], ENGLISH)
    assert not is_spelling_of(["hotel", "room", "4"], ["hroom4"], ENGLISH)


def test_spellings_in_bulk_are_those_of_each_text():
    texts = ["AC/DC", "Müller-Straße", "", "a\0b", "İzmir™", "北京 2"]
    assert spellings_of(texts) == list(map(spelling_of, texts))
    assert spellings_of(texts[:2]) == ["acdc", "mullerstrasse"]
