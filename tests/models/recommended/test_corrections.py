import pytest
from hypothesis import given
from hypothesis import strategies as st

import noisyfs
from noisyfs.core.spans import spans_of
from noisyfs.models.recommended.corrections import tags_as_said
from tests.support.builders import legal_tags, marked

CITIES = ["Oslo", "Lisbon", "Chicago", "Kyoto", "Austin", "Nairobi", "San Diego", "Glasgow"]
DAYS = ["Monday", "Friday", "Sunday", "Thursday"]
DRINKS = ["latte", "mocha", "cappuccino", "green tea"]
FLIGHTS = [
    "book a flight to [{0}](destination) on [{2}](day)",
    "I need to fly from [{1}](origin) to [{0}](destination)",
    "find flights to [{0}](destination) and [{1}](destination)",
]
ORDERS = ["a [{0}](drink) with [{1}](extra) please", "get me a [{0}](drink) with no [{1}](without)"]
SUPPORT = [
    marked(text.format(CITIES[(n + k) % 8], CITIES[(n + k + 3) % 8], DAYS[n]), "fly")
    for n in range(4)
    for k, text in enumerate(FLIGHTS)
] + [
    marked(text.format(drink, extra), "order")
    for drink, extra in zip(DRINKS, ["milk", "cream", "honey", "ice"], strict=True)
    for text in ORDERS
]


@pytest.fixture(scope="module")
def model(_isolated):
    return noisyfs.load_model().fit(SUPPORT)


def slots(model, text):
    (found,) = noisyfs.parse(model, [text])
    return sorted(f"{slot['slot']}={slot['value']}" for slot in found["slots"])


@pytest.mark.parametrize(
    "text",
    [
        "Book a flight to Boston, no wait, Denver on Tuesday",
        "Book a flight to Boston, sorry, to Denver on Tuesday",
        "Book a flight to Boston on Tuesday, actually make that Denver",
        "Book a flight to Boston on Tuesday. Sorry, Denver, not Boston",
        "Book a a flight to, to um Denver on, uh, Tuesday",
        "Book a flight to Boston, oh, I botched that, Denver on Tuesday",
        "Book a flight to Boston, no wait, Denver on Monday, I mean Tuesday",
    ],
)
def test_only_the_corrected_value_is_given(model, text):
    assert slots(model, text) == ["day=Tuesday", "destination=Denver"]


def test_a_repeated_preposition_says_which_slot_is_corrected(model):
    text = "I need to fly from Boston to Paris, I mean from Denver"
    assert slots(model, text) == ["destination=Paris", "origin=Denver"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Find flights to Boston and Denver", ["destination=Boston", "destination=Denver"]),
        ("A latte with milk, no sugar", ["drink=latte", "extra=milk", "without=sugar"]),
        ("Book a flight to Walla Walla", ["destination=Walla Walla"]),
        ("Book a flight to San um Jose", ["destination=San um Jose"]),
        ("Sorry, book a flight to Boston", ["destination=Boston"]),
        ("Book a flight to Boston, actually", ["destination=Boston"]),
    ],
)
def test_what_only_looks_like_a_correction_is_left_alone(model, text, expected):
    assert slots(model, text) == expected


def test_words_that_hold_a_known_value_are_no_cue():
    texts = [
        "[round trip](kind) fares from [{}](origin)",
        "fares from [{}](origin), [one way](kind)",
    ]
    model = noisyfs.load_model().fit([marked(t.format(c), "fare") for t in texts for c in CITIES])
    found = slots(model, "round trip fares from Boston or round trip fares from Denver")
    assert {"origin=Boston", "origin=Denver"} <= set(found)


@given(
    st.lists(
        st.sampled_from(
            ["no", "wait", "sorry", "not", "to", "boston", "denver", "i", "mean", "fly"]
        ),
        max_size=12,
    )
)
def test_any_jumble_of_cues_gets_a_tag_for_each_token(small, tokens):
    (found,) = small.predict([tokens])
    assert len(found.tags) == len(tokens)
    assert {span.label for span in spans_of(found.tags)} <= {
        "destination",
        "origin",
        "day",
        "drink",
        "extra",
        "without",
    }


@pytest.fixture(scope="module")
def small(_isolated):
    return noisyfs.load_model(encoder="small").fit(SUPPORT)


def test_the_small_encoder_undoes_corrections_and_is_saved_with_the_model(small):
    small.save("small")
    loaded = noisyfs.load_model("small")
    assert "MiniLM" in loaded.describe()["settings"]["encoder"]
    assert slots(loaded, "Book a flight to Boston, no wait, Denver") == ["destination=Denver"]


@given(legal_tags(6), st.permutations(range(9)))
def test_every_span_survives_the_move_to_where_it_was_said(tags, order):
    moved = tags_as_said(tags, order[:6], 9)
    assert sorted(s.label for s in spans_of(moved)) == sorted(s.label for s in spans_of(tags))
    assert {moved[place] for place in order[6:]} == {"O"}
