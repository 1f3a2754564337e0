import random

import pytest

from noisyfs.corpus.catalogue import Catalogue
from noisyfs.language import ENGLISH, language_named
from noisyfs.language.sounds import join
from noisyfs.repair.lexicon import Lexicon

NAMES = ["Shaun Knight", "Philippa Wright", "Xavier Cheung", "Apollo 13", "Zoë O'Neill"]


def lexicon_of(values, language=ENGLISH):
    return Lexicon(Catalogue.from_values(values), {}, language)


def invented(count):
    chance, syllables = random.Random(0), [c + v for c in "bdfgklmnprstvz" for v in "aeiou"]
    return ["".join(chance.choices(syllables, k=4)).title() for _ in range(count)]


def near(lexicon, text, slot=None):
    words = lexicon.sounds(lexicon.language.tokenise(text))
    stretches = [join(words[a:b]) for a, b in lexicon.stretches(range(len(words)), len(words))]
    entries = lexicon.candidates(stretches, [0] * len(stretches), slot)
    return {meaning.value for entry in entries for meaning in entry.meanings.values()}


@pytest.mark.parametrize("count", [300, 25_000], ids=["by phonemes", "by letters"])
def test_a_long_list_gives_the_values_that_sound_like_a_text(count):
    lexicon = lexicon_of({"name": invented(count) + NAMES, "town": ["Leeds"]})
    heard = ["shawn night", "filipa rite", "zavier chung", "apollo thirteen", "zoey o neil"]
    for text, name in zip(heard, NAMES, strict=True):
        found = near(lexicon, f"put me through to {text} please")
        assert name in found
        assert len(found) <= 80
    assert near(lexicon, "filipa rite", "town@from") == {"Leeds"}


def test_a_long_chinese_list_is_searched_by_sound():
    chance = random.Random(0)
    others = [
        "".join(chance.choices("王李刘陈杨黄赵周吴徐孙马朱胡郭何林", k=4)) for _ in range(4000)
    ]
    assert "张伟明" in near(
        lexicon_of({"name": [*others, "张伟明"]}, language_named("zh")), "章尾名"
    )


def test_every_wording_is_found_by_its_own_tokens_and_no_others():
    wordings = ["1.5", "15", "-4", "4", "C++", "C#", "AC/DC", "İzmir", "Straße", "a part", "apart"]
    lexicon = lexicon_of({"x": wordings})
    for wording in wordings:
        assert lexicon.get(tuple(ENGLISH.tokenise(wording))).meanings["x"].value == wording
    assert lexicon.get(("ap", "art")) is None
    assert {entry.tokens for entry in lexicon.spelt("apart")} == {("a", "part"), ("apart",)}


def test_added_and_hidden_values_share_the_index_and_leave_the_first_lexicon_alone():
    first = lexicon_of({"name": invented(300) + NAMES})
    changed = first.with_values({"name": ["Okonkwo"], "town": "Leeds"}).without({"name": NAMES[:2]})
    assert changed.layers[0] is first.layers[0]
    assert "Okonkwo" in near(changed, "oconquo") - near(first, "oconquo")
    assert NAMES[1] in near(first, "filipa rite") - near(changed, "filipa rite")
    assert changed.get(("shaun", "knight")) is None
    assert "shaun" in first.words["name"] - changed.words["name"]
    again = changed.with_values({"name": NAMES[:1]})
    assert again.get(("shaun", "knight")).meanings["name"].value == NAMES[0]


def test_a_preferred_value_brings_its_synonyms_and_need_not_be_listed():
    lexicon = lexicon_of({"city": {"NYC": ["the big apple"]}, "band": ["NYC"]})
    entries = lexicon.preferred({"city": ["nyc", "Hull"]})
    values = {entry.tokens: [m.value for m in entry.meanings.values()] for entry in entries}
    assert values == {("nyc",): ["NYC"], ("the", "big", "apple"): ["NYC"], ("hull",): ["Hull"]}
