import re

from noisyfs.repair.file import Repair
from noisyfs.repair.vocabulary import transcribe_vocabulary, whisper_prompt
from tests.support.repairs import CAFE, MENU, catalogue_of


def repair_with(*wordings):
    return Repair.from_corpus([], catalogue_of({"thing": wordings}))


def test_transcribes_table_follows_its_rules(caplog):
    rows = {
        "Los Angeles": "los-angeles\t\t\tLos Angeles",
        "DynamoDB": "dynamo-D.B.\t\t\tDynamoDB",
        "ABCs": "A.B.C.-s\t\t\tABCs",
        "12 ounce": "twelve-ounce\t\t\t12 ounce",
        "Café\tRoyal": "cafe-royal\t\t\tCafe Royal",
        "McDonald’s": "mcdonald's\t\t\tMcDonald's",
        "$5": "five-dollars\t\t\tfive dollars",
        "NEW YORK": "new-york\t\t\tNEW YORK",
    }
    table = transcribe_vocabulary(repair_with(*rows, "los angeles", "東京", "long " * 60))
    header, *lines = table.splitlines()
    assert header == "Phrase\tSoundsLike\tIPA\tDisplayAs"
    assert sorted(lines) == sorted(rows.values())
    assert "Left out 2 wordings" in caplog.text


def test_large_catalogues_are_cut_to_fit(caplog):
    letters = "bcdfghjklmnp"
    repair = repair_with(
        *(f"{a}a{b}o {c}eland" for a in letters for b in letters for c in letters * 2)
    )
    repair.catalogue.add("thing", "x", [f"{w} west" for w in repair.wordings("thing")])
    assert 49_900 < len(transcribe_vocabulary(repair).encode()) <= 50_000
    assert "has no room for" in caplog.text
    assert 450 < len(whisper_prompt(repair)) <= 500


def test_the_prompt_has_every_word_of_a_small_catalogue():
    words = {word for values in MENU.values() for value in values for word in value.split()}
    assert set(re.findall(r"\w+", whisper_prompt(CAFE))) == words
    assert whisper_prompt(repair_with()) == ""
