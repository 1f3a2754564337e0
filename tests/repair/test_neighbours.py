import random

import pytest

from noisyfs.repair.file import Repair
from noisyfs.repair.neighbours import nearest_listed, unlisted_neighbours


def repair_of(*values, language="en"):
    return Repair.from_values({"thing": list(values)}, language=language)


def test_each_value_is_paired_with_the_one_that_sounds_most_like_it():
    nearest = nearest_listed(repair_of("hydroxyzine", "aspirin", "hydralazine"), "thing")
    assert nearest["hydroxyzine"][0] == "hydralazine"
    assert nearest["hydralazine"][1] < nearest["aspirin"][1]
    assert nearest_listed(repair_of("aspirin"), "thing") == {}


def test_a_long_list_still_has_its_near_pairs_found():
    draw = random.Random(0)
    many = {"".join(draw.choices("aeioubdlmnrst", k=12)) for _ in range(4_000)}
    nearest = nearest_listed(repair_of(*many, "Kellerman", "Zellerman"), "thing")
    assert nearest["Kellerman"][0] == "Zellerman"
    assert all(other != value and 0 < distance <= 1 for value, (other, distance) in nearest.items())


@pytest.mark.parametrize(
    ("language", "listed", "neighbour"),
    [
        ("en", ["prednisone"], "prednisolone"),
        ("en", ["Manny"], "Danny"),
        ("en", ["front lock", "back light"], "front light"),
        ("en", ["BD472"], "PD472"),
        ("en", ["15 mg"], "50 mg"),
        ("de", ["anmelden"], "abmelden"),
        ("sw", ["KBD 472"], "KPD 472"),
    ],
)
def test_unlisted_neighbours_are_things_that_people_say(language, listed, neighbour):
    assert neighbour in unlisted_neighbours(
        repair_of(*listed, language=language), "thing", listed[0], 8
    )


def test_a_neighbour_is_neither_listed_nor_a_homophone_nor_an_inflection():
    found = unlisted_neighbours(repair_of("flour", "floor"), "thing", "flour", 50)
    assert found
    assert not {"flour", "floor", "flower", "flours"} & set(found)
