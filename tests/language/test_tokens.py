import pytest
from hypothesis import given
from hypothesis import strategies as st

from noisyfs import NoisyfsError, Utterance, tokenise
from noisyfs.core.hashing import Draws
from noisyfs.language.tokens import locate, text_key
from tests.support.builders import legal_tags, marked

TEXTS = st.text("abnstd'’ .,-&$%5:?İßé\u0301\n[]", max_size=30) | st.text(max_size=20)


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("What's on at 6:45, Dr. Lee?", "what 's on at 6:45 dr lee"),
        ("I’d go, but I CAN'T", "i 'd go but i ca n't"),
        ("i 'd say do n't", "i 'd say do n't"),
        ("salt & vinegar <live> [[now]]", "salt & vinegar live now"),
        ("R&B at ten o'clock, 'sweet'", "r&b at ten o'clock sweet"),
        ("$4.20 (or 15%)", "$4.20 or 15%"),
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
    utterance = Utterance.from_words(text.split(), ["O"] * len(text.split()), "intent")
    assert locate(utterance.text, utterance.tokens) is not None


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
        Utterance("id", "a", tokens, tags, "intent")


@given(st.integers(0, 50), st.integers())
def test_a_stream_of_draws_is_a_permutation(size, seed):
    assert sorted(Draws(seed).stream(range(size))) == list(range(size))


@given(st.text("ab1 .'&$st", max_size=14), st.data())
def test_tagged_words_give_what_their_marked_text_gives(text, data):
    tokens = tokenise(text)
    tags = data.draw(legal_tags(len(tokens)))
    pieces = Utterance("", text, tokens, tags, "any").pieces
    direct = Utterance.from_words(tokens, tags, "any", text)
    by_pieces = Utterance.from_pieces(pieces, "any")
    assert (direct, direct.markup) == (by_pieces, by_pieces.markup)
