import random
import string
from functools import cache

import pytest

from noisyfs import Repair

VALUES = {
    "postcode": ["W2 0AB", "M4 0QG", "SK5 6BS"],
    "surname": ["Smyth", "Gray", "Okonkwo", "O'Neill", "Müller"],
    "booking": ["BD472", "BA117", "4471902"],
    "device": ["heater 2", "heater 225", "AC/DC", "DataGPT", "PayBee"],
    "email": ["ana.ruiz@example.com", "john@example.com"],
    "amount": ["250", "1.5"],
}
DESK = Repair.from_values(VALUES)


@cache
def postcodes():
    chance, letters = random.Random(0), string.ascii_uppercase
    drawn = ([chance.choice(pool) for pool in (letters, "123456789") * 2] for _ in range(300))
    listed = [f"X{a}{b} {d}{c}Z" for a, b, c, d in drawn]
    return Repair.from_values({"postcode": [*listed, "BT6 4DP"]})


def values(found):
    return [each.value for each in found]


@pytest.mark.parametrize(
    ("heard", "mended"),
    [
        ("w20 a b", "W2 0AB"),
        ("it's whiskey 2 0 alpha bravo, thanks", "it's W2 0AB, thanks"),
        ("w for William two zero a b", "W2 0AB"),
        ("whiskey to oh alpha bravo", "W2 0AB"),
        ("My name is S-M-Y-T-H.", "My name is Smyth."),
        ("o apostrophe n e i double l", "O'Neill"),
        ("I need a B D 4 7 2 ticket", "I need a BD472 ticket"),
        ("B D 4 7 2 and B A 1 1 7", "BD472 and BA117"),
        ("the one under b d four seven two for 2 people", "the one under BD472 for 2 people"),
        ("it is double four seven, one nine oh two", "it is 4471902"),
        ("turn on heater #2", "turn on heater 2"),
        ("play ACDC", "play AC/DC"),
        ("Open data G P T.", "Open DataGPT."),
        ("mail ana dot ruiz at example dot com now", "mail ana.ruiz@example.com now"),
        ("Smith, S-M-Y-T-H", "Smyth, S-M-Y-T-H"),
    ],
)
def test_a_value_that_was_spelled_is_found(heard, mended):
    result = DESK.rewrite(heard)
    assert result.text == mended
    assert result.found
    assert all(each.value in mended for each in result.found)


@pytest.mark.parametrize(
    ("heard", "listed"),
    [
        ("my last name is Grey, that's G-R-E-Y", "Gray"),
        ("my last name is Gray, that's G-R-E-Y", "Gray"),
        ("S-M-I-T-H", "Smyth"),
        ("O-K-O-N-K-W-A", "Okonkwo"),
        ("booking PD472", "BD472"),
        ("P D 4 7 2", "BD472"),
        ("B D 4 7 2 9", "BD472"),
        ("flight AA117", "BA117"),
        ("4 4 7 1 9 0 3", "4471902"),
        ("whiskey 2 0 alpha papa", "W2 0AB"),
        ("jack@example.com", "john@example.com"),
        ("big dot john at example dot com", "john@example.com"),
        ("anaruiz at example dot com", "ana.ruiz@example.com"),
    ],
)
def test_what_was_heard_well_is_never_made_a_listed_value(heard, listed):
    slot = next(slot for slot, own in VALUES.items() if listed in own)
    for hints in ({}, {"slot": slot, "prefer": {slot: [listed]}}):
        assert listed not in values(DESK.find(heard, **hints))
        assert DESK.fix(heard, **hints).count(listed) <= heard.count(listed)


@pytest.mark.parametrize("text", ["set heater 2 to 5", "I want 2 50 dollar cards", "add 1 5 times"])
def test_numbers_side_by_side_are_not_joined(text):
    assert DESK.fix(text) == text


def test_spelling_gives_a_value_that_is_on_no_list():
    text = "my last name is Grey, that's G-R-E-Y"
    assert (DESK.fix(text), values(DESK.find(text))) == (text, ["Grey"])
    assert DESK.fix("it's A-D-E-Y-E-M-I", slot="surname") == "it's Adeyemi"
    assert values(DESK.suggest("jo dot li at example dot org"))[0] == "jo.li@example.org"
    assert "W2 0AP" in values(DESK.suggest("whiskey 2 0 alpha papa", slot="postcode"))


def test_a_well_formed_postcode_is_changed_only_if_another_hypothesis_has_the_listed_one():
    repair, heard = postcodes(), "d t 6 4 d p"
    assert repair.find(heard, slot="postcode") == []
    assert "BT6 4DP" in values(repair.suggest(heard, slot="postcode"))
    assert repair.fix(heard, ["b t 6 4 d p"], slot="postcode") == "BT6 4DP"
    assert repair.fix("b t 6 4 d d p", slot="postcode") == "BT6 4DP"


def test_a_callers_own_value_is_suggested_first_when_the_spelling_stops_short():
    names = [f"Dylan {last}" for last in ("Hunt", "Carr", "Price", "Patel", "Clark", "Roberts")]
    repair = Repair.from_values({"name": names})
    result = repair.rewrite("d y l a n", slot="name", prefer={"name": ["Dylan Price"]})
    assert values(result.suggested)[0] == "Dylan Price"
    assert "Dylan Price" not in values(result.found)


def test_any_jumble_of_spelling_gives_answers_that_lie_in_the_text():
    chance = random.Random(0)
    words = [
        "a",
        "I",
        "b",
        "4",
        "72",
        "for",
        "double",
        "dot",
        "at",
        "@",
        ".",
        "-",
        "#",
        "and",
        "Grey",
        "that's",
        "W2",
        "0AB",
        "$5",
        "1.5",
        "é",
        "北",
        "hundred",
    ]
    for _ in range(300):
        text = chance.choice([" ", "", "-"]).join(chance.choices(words, k=chance.randint(1, 14)))
        others = [" ".join(chance.choices(words, k=chance.randint(0, 6)))]
        result = DESK.rewrite(text, others, slot=chance.choice([None, *VALUES]))
        for each in (*result.found, *result.suggested):
            assert 0 <= each.start < each.end <= len(text)
            assert 0 <= each.probability <= 1
