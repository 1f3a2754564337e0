"""Right text that sounds like a known value. All of it is model-written."""

from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from noisyfs import Repair
from noisyfs.language import ENGLISH, language_named
from tests.support.builders import marked
from tests.support.repairs import CAFE, catalogue_of, repair_of


def repairs(template, known, language=ENGLISH):
    """The values in a closed slot, in three examples each, and as a bare list."""
    rows = [marked(template.format(f"[{v}](thing)"), language=language) for v in known] * 3
    yield Repair.from_corpus(rows, catalogue_of({"thing": known}, closed=True))
    yield Repair.from_corpus(rows)
    yield Repair.from_values({"thing": known}, language)


@pytest.mark.parametrize(
    ("template", "known", "said"),
    [
        ("refill my levothyroxine {}", "25 mg", "25 mcg"),
        ("a {} latte", "triple shot", "quadruple shot|double shot"),
        ("turn on the {}", "indoor camera|upstairs fan", "outdoor camera|downstairs fan"),
        ("turn on the {}", "front lock", "front light"),
        ("leave it {}", "enabled|locked doors", "disabled|unlocked doors"),
        ("I take {} daily", "clonidine|prednisone", "quinidine|prednisolone"),
        ("call {}", "Stephen|Manny|Doctor Abara", "Stephanie|Danny|Dr Obara"),
        ("fly to {}", "Washington", "Lexington"),
        ("write to {}", "john@gmail.com", "jack@gmail.com|joan@gmail.com"),
        ("look up {}", "BD472|BA117|USB", "PD472|AA117|USP"),
        ("tell me about {}", "hypotonia|millilitres", "hypertonia|microlitres"),
        ("set {} now", "-18 degrees|2.50 dollars", "18 degrees|250 dollars"),
        ("set {} now", "fifteen minutes|seven am|five", "fifty minutes|seven pm|fine"),
        ("set {} now", "next tuesday|plan b|grade a+", "next thursday|plan d|grade a-"),
        ("set {} now", "c++ course|lights on|with cheese", "c# course|lights off|without cheese"),
        ("pay it from the {}", "Ethan's account", "joint account|business account"),
        ("show the {}", "movie", "movies"),
    ],
)
def test_a_neighbour_is_at_most_suggested(template, known, said):
    for repair in repairs(template, known.split("|")):
        for words in said.split("|"):
            text, start = template.format(words), template.index("{")
            bold = repair.with_strengths(resolve=5)
            assert bold.fix(text) == text
            assert bold.find(text, slot="thing", prefer={"thing": known.split("|")}) == []
            assert repair.resolve(text, start, start + len(words), "thing") is None


@pytest.mark.parametrize(
    ("code", "template", "known", "said", "allowed"),
    [
        ("de", "ich will mich {}", "anmelden", "ich will mich abmelden", None),
        ("it", "voglio {} la carta", "bloccare", "voglio sbloccare la carta", None),
        ("de", "{} an", "Heizung", "Heizungan.", "Heizung an."),
        ("de", "{} an", "Heizung", "Heizungaus.", "Heizung aus."),
        ("de", "zeig die {}", "Innenkamera", "zeig die Außenkamera", None),
        ("fr", "éteins l'{}", "atelier", "Éteins la telier", "Éteins l'atelier"),
        ("sw", "tafadhali {} mlango", "funga", "tafadhali fungua mlango", None),
        ("tr", "evi {}", "kilitle", "evi kilitleme", None),
    ],
)
def test_no_sound_or_opposite_is_lost_in_any_language(code, template, known, said, allowed):
    for repair in repairs(template, [known], language_named(code)):
        assert repair.fix(said) in (said, allowed)


def test_the_words_around_a_value_stay():
    for repair in repairs("call {}", ["Manny", "Dean"]):
        assert repair.fix("send money to Dean") == "send money to Dean"
    for repair in repairs("please use {} right away", ["thyme", "sundae"]):
        for text in ("what time is it", "see you on Sunday"):
            assert repair.fix(text) == text


def test_a_spelling_overrules_a_known_value():
    for repair in repairs("my last name is {}", ["Gray", "Smyth"]):
        text = "my last name is Grey, that's G-R-E-Y"
        assert repair.fix(text) == text
        assert "Gray" not in [each.value for each in repair.find(text.replace("Grey", "Gray"))]


@pytest.mark.parametrize(
    "text",
    [
        "Can I get a sixty ounce latte?",
        "Can I get a 60-ounce latte?",
        "Can I get a twenty eight ounce latte?",
        "Can I get a -12 ounce latte?",
        "Can I get a 1.2 ounce latte?",
        "Brew a latte with no milk.",
        "Brew a latte without milk.",
        "Brew a latte with oat milk.",
        "Brew a latte with a bit of ice.",
        "Can I have two lattes?",
        "Can I have an iced latte?",
        "Can I have a hot chocolate?",
        "The light rose over the hill at dawn.",
        "Turn off the kitchen light.",
        "",
        " ?! ",
        "来一杯咖啡",
    ],
)
def test_right_orders_stay_right(text):
    assert CAFE.fix(text) == text


def test_a_part_of_a_number_is_not_resolved():
    text = "Can I get a twenty eight ounce latte?"
    assert [each.value for each in CAFE.find(text)] == ["latte"]
    assert CAFE.resolve(text, text.index("eight"), text.index(" latte"), "size") is None


def test_another_hypothesis_changes_no_number():
    sixty = "can I get a sixty ounce latte"
    assert CAFE.fix(sixty, [sixty.replace("sixty", "sixteen"), ""], slot="size") == sixty


@settings(max_examples=40)
@given(st.lists(st.integers(-99, 999), min_size=2, max_size=2, unique=True))
def test_no_quantity_is_resolved_to_another(numbers):
    known, said = numbers
    repair = repair_of(["set it to {heat}"], {"heat": [f"{known} degrees"]})
    assert repair.find(f"set it to {said} degrees") == []
    assert [each.value for each in repair.find(f"set it to {known} degree")] == [f"{known} degrees"]


def test_a_listed_value_is_found_beside_its_nearest_neighbours():
    names = ["Marian", "Marion", "Alan", "Ellen", "Sean", "Shaun", "clonidine", "quinidine"]
    for repair in repairs("ask for {}", names):
        for name in names:
            for prefer in (None, {"thing": [other for other in names if other != name]}):
                found = repair.find(f"ask for {name}", prefer=prefer)
                assert [each.value for each in found] == [name]


@settings(max_examples=60)
@given(
    st.sampled_from(["en", "de", "fr", "zh", "ar"]),
    st.lists(
        st.sampled_from(["Köln ", "l'", "北京", "b 4 ", "12", "İ", "<unk>", ". "])
        | st.text(max_size=3)
    ),
)
def test_any_text_in_any_language_gives_values_within_it(code, parts):
    repair, text = _mixed(code), "".join(parts)
    rewriting = repair.rewrite(text, [text[1:]], slot="thing")
    for each in (*rewriting.found, *rewriting.suggested):
        assert 0 <= each.start < each.end <= len(text)
        assert 0 < each.probability <= 1
    assert bool(rewriting.edits) == (rewriting.text != text)


@cache
def _mixed(code):
    return Repair.from_values({"thing": ["Köln", "北京", "B4", "12 mg", "l'eau"]}, code)
