from dataclasses import replace
from unicodedata import is_normalized, normalize

import pytest
from hypothesis import given
from hypothesis import strategies as st

from noisyfs import NoisyfsError, Utterance, tokenise
from noisyfs.core.hashing import Draws
from noisyfs.language import ENGLISH, stored_language
from noisyfs.language.tokens import fold, locate, text_key
from tests.support.builders import legal_tags, marked

TEXTS = st.text("abnstd'’ .,-&$%5:?İßé\u0301\n[]+#/\"0*@", max_size=30) | st.text(max_size=20)
# Lower case can give a letter and an accent that Unicode would compose.
TEXTS = TEXTS.filter(lambda text: is_normalized("NFC", fold(normalize("NFC", text))))


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("What's on at 6:45, Dr. Lee?", "what 's on at 6:45 dr lee"),
        ("I’d go, but I CAN'T", "i 'd go but i ca n't"),
        ("i 'd say do n't", "i 'd say do n't"),
        ("salt & vinegar <live> [[now]]", "salt & vinegar live now"),
        ("R&B at ten o'clock, 'sweet'", "r&b at ten o'clock sweet"),
        ("$4.20 (or 15%)", "$ 4.20 or 15 %"),
        ("-18, (\u22124), .5 and +44 20 7946 0958", "-18 -4 .5 and +44 20 7946 0958"),
        ("(212) 555-0100 on 2024-05-21", "212 555-0100 on 2024-05-21"),
        ("C++, C#, F#m, A+ or A-? .NET, Disney+", "c++ c# f#m a+ or a- .net disney+"),
        ("5mg at 7p.m., 72°F, 20€, -$5, $5/day", "5 mg at 7 p.m 72 ° f 20 € -$ 5 $ 5 / day"),
        ("the 21st of the 1980s, mp3 4b2 1½ 1/2", "the 21st of the 1980s mp3 4b2 1½ 1/2"),
        ("a 5-minute best-selling trip—now--2 - ok", "a 5 minute best selling trip now 2 ok"),
        ("2-3, 2 – 3, 9am-5pm, $5-$10, covid-19", "2 - 3 2 - 3 9 am - 5 pm $ 5 - $ 10 covid 19"),
        ('a 12" pizza, "track 12" and 2 "large"', 'a 12 " pizza track 12 and 2 large'),
        ("mail jean-luc@my-site.com, #5 @pat", "mail jean-luc@my-site.com # 5 @ pat"),
        ("wait...5 <unk> 5 *now* 5*3 <4", "wait 5 unk 5 now 5 * 3 < 4"),
        ("Cafe\u0301 ❤️ ?!", "café"),
    ],
)
def test_tokens(text, tokens):
    assert tokenise(text) == tokens.split()


@given(TEXTS)
def test_tokenising_twice_changes_nothing(text):
    assert tokenise(" ".join(tokenise(text))) == tokenise(text)


@given(TEXTS)
def test_tokens_map_back_to_the_text(text):
    utterance = Utterance.from_words(
        text.split(), ["O"] * len(text.split()), "intent", language=ENGLISH
    )
    assert locate(utterance.text, utterance.tokens) is not None


@given(TEXTS)
def test_joined_tokens_split_into_the_same_tokens(text):
    assert tokenise(ENGLISH.join_tokens(tokenise(text))) == tokenise(text)


def test_tokens_are_joined_as_people_write():
    text = "it's $20 or 40% for 2-3 days at -18°c"
    assert ENGLISH.join_tokens(tokenise(text)) == text


def test_version_1_stays_as_stored_files_need_it():
    text = "It's -18°C, .5 of $20 for a 5-minute C++ talk"
    assert " ".join(tokenise(text, 1)) == "it 's 18°c 5 of $20 for a 5-minute c talk"
    assert stored_language("en", 1).text_key(text) == "its18c5of20fora5minutectalk"
    with pytest.raises(NoisyfsError, match="Upgrade noisyfs"):
        tokenise(text, 3)


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    "value",
    ["-18", ".5", "+44 20 7946 0958", "(212) 555-0100", "C++", "$20", "7 p.m.", "Help (Live)"],
)
def test_a_value_is_found_exactly_as_written(value, version):
    text = f"Use ({value}), please."
    tokens = tokenise(text, version)
    assert text[slice(*ENGLISH.value_range(text, tokens, 1, len(tokens) - 1))] == value


@pytest.mark.parametrize(
    ("text", "tokens", "values"),
    [
        ("[2](from)-[3](to)", "2 - 3", ["2", "3"]),
        ("[5](hour):[30](minute)", "5 30", ["5", "30"]),
        ("-[18](degrees) in [C](language)++", "-18 in c++", ["-18", "c++"]),
        ("[covid](illness)-19 in [Oslo](city).Now", "covid 19 in oslo now", ["covid", "oslo"]),
    ],
)
def test_a_slot_edge_neither_makes_nor_loses_a_sign(text, tokens, values):
    row = marked(text)
    assert list(row.tokens) == tokens.split()
    assert [" ".join(words) for _, words in row.values] == values


@pytest.mark.parametrize(
    "texts",
    ["-4|4|+4", "1.5|15|1 5|1/5|1-5|1:5|.15", "C++|C#|C", "A+|A-|A", "$5|£5|5%|5", "2-3|2 -3"],
)
def test_texts_that_differ_in_a_value_are_different_texts(texts):
    assert len({text_key(f"use {text} now") for text in texts.split("|")}) == texts.count("|") + 1


@pytest.mark.parametrize(
    "texts", ["5mg|5 MG", "1,000|1000", "7 p.m.|7pm", "wi-fi|WiFi", "\u22124|-4"]
)
def test_texts_that_differ_in_style_are_one_text(texts):
    assert len({text_key(text) for text in texts.split("|")}) == 1


def test_a_row_shares_its_group_with_those_made_from_it():
    row = marked("Fly to [Oslo](city)!")
    assert replace(marked("fly to oh slow"), source=row.text).group == row.group
    assert marked("fly to oh slow").group != row.group


def test_a_slot_may_end_inside_a_word():
    utterance = marked("a [12](size)oz cup")
    assert (utterance.text, utterance.tokens) == ("a 12oz cup", ("a", "12", "oz", "cup"))
    assert utterance.tags == ("O", "B-size", "O", "O")


def test_identity_ignores_case_spacing_and_punctuation():
    assert text_key("I'd like Moon River!") == text_key("i d like moonriver") != text_key("i like")


@pytest.mark.parametrize(
    ("tokens", "tags", "message"),
    [
        (["a"], ["O", "O"], "1 tokens but 2 tags"),
        (["a"], ["I-x"], "opens with I-"),
        (["a"], ["x"], "BIO"),
    ],
)
def test_an_utterance_is_validated(tokens, tags, message):
    with pytest.raises(NoisyfsError, match=message):
        Utterance("id", "a", tokens, tags, "intent", language=ENGLISH)


@given(st.integers(0, 50), st.integers())
def test_a_stream_of_draws_is_a_permutation(size, seed):
    assert sorted(Draws(seed).stream(range(size))) == list(range(size))


@given(st.text("ab1 .'&$st", max_size=14), st.data())
def test_tagged_words_give_what_their_marked_text_gives(text, data):
    tokens = tokenise(text)
    tags = data.draw(legal_tags(len(tokens)))
    pieces = Utterance("", text, tokens, tags, "any").pieces
    direct = Utterance.from_words(tokens, tags, "any", text, language=ENGLISH)
    by_pieces = Utterance.from_pieces(pieces, "any", language=ENGLISH)
    assert (direct, direct.markup) == (by_pieces, by_pieces.markup)
