import re
from itertools import product

import pytest

from noisyfs.core.errors import NoisyfsError
from noisyfs.language import ENGLISH
from noisyfs.repair.file import Repair
from noisyfs.repair.vocabulary import (
    key_terms,
    token_counter,
    transcribe_vocabulary,
    whisper_prompt,
)
from tests.support.builders import marked

DRUGS = [f"{a}a{b}o{c}azine" for a, b, c in product("bcdfgklmnp", repeat=3)]


def repair_with(*wordings, language="en"):
    return Repair.from_values({"thing": wordings} if wordings else {}, language=language)


@pytest.mark.parametrize(
    ("language", "phrases"),
    [
        (
            "en",
            {
                "Los Angeles": "los-angeles",
                "DynamoDB": "dynamo-D.B.",
                "ABCs": "A.B.C.-s",
                "12 ounce": "twelve-ounce",
                "25 mcg": "twenty-five-micrograms",
                "Café Royal": "cafe-royal",
                "McDonald’s": "mcdonald's",
                "O'Brien": "o'brien",
                "NEW YORK": "new-york",
                "AT&T": "A.T.-and-T.",
                "W2 0AB": "W.-two-zero-A.B.",
            },
        ),
        ("de", {"USB": "U.S.B.", "Hauptstraße": "hauptstraße", "Süd-Bad": "süd-bad"}),
        ("fr", {"l'été": "l'été", "L'Haÿ": "l'hay", "Sacré-Cœur": "sacré-coeur"}),
    ],
)
def test_transcribes_table_follows_its_rules(language, phrases):
    header, *lines = transcribe_vocabulary(repair_with(*phrases, language=language)).splitlines()
    assert header == "Phrase\tSoundsLike\tIPA\tDisplayAs"
    assert {line.split("\t")[3]: line.split("\t")[0] for line in lines} == phrases


def test_what_transcribe_cannot_take_is_counted_or_refused(caplog):
    assert transcribe_vocabulary(repair_with("東京", "long " * 60)).count("\n") == 1
    assert "Left out 2 wordings" in caplog.text
    with pytest.raises(NoisyfsError, match="in Russian"):
        transcribe_vocabulary(repair_with("Москва", language="ru"))


def test_transcribes_limit_is_counted_in_bytes(caplog):
    repair = repair_with(*(f"{drug} für Übergrößen" for drug in DRUGS), language="de")
    assert 49_900 < len(transcribe_vocabulary(repair).encode()) <= 50_000
    assert "has no room for" in caplog.text


def test_the_prompt_fills_whispers_room_with_names_and_ends_with_the_most_needed():
    texts = ["fill it by [March 3rd](date)", "I have [two](n) left", "come [tomorrow](date)"]
    repair = Repair.from_corpus([marked(text) for text in texts * 5]).with_values({"drug": DRUGS})
    prompt = whisper_prompt(repair, {DRUGS[500]: 1.0, DRUGS[7]: 0.5, DRUGS[0]: 0.0})
    assert 205 < token_counter(ENGLISH)(prompt) <= 223
    listed = prompt.removesuffix(".").split(", ")
    assert listed[-2:] == [DRUGS[7], DRUGS[500]]
    assert set(listed) <= set(DRUGS[1:])


def test_the_prompt_has_every_word_of_a_small_catalogue():
    values = ["iced coffee", "coffee", "twelve ounce", "latte"]
    assert set(re.findall(r"\w+", whisper_prompt(repair_with(*values)))) == set(
        " ".join(values).split()
    )
    assert whisper_prompt(repair_with("42")) == ""


def test_key_terms_start_with_the_most_needed():
    terms = key_terms(repair_with("water", "a b c d e f g", *DRUGS), {"water": 0.2}).splitlines()
    assert terms[0] == "water"
    assert 50 < len(terms) <= 100
    assert set(terms[1:]) <= set(DRUGS)
