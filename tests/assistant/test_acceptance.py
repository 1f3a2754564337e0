from hypothesis import given
from hypothesis import strategies as st

from noisyfs import Catalogue
from noisyfs.assistant.acceptance import has_wrong_value, is_accepted, judge
from noisyfs.language import ENGLISH
from noisyfs.models.answers import Answer, SlotValue

VALUES = st.lists(
    st.sampled_from([SlotValue(s, v) for s in "ab" for v in ("ten", 10, "fifty", "Oslo")]),
    max_size=4,
).map(tuple)


@given(VALUES, VALUES)
def test_each_value_is_judged_once_whatever_the_order(labelled, given):
    label, answer = Answer("x", labelled), Answer("x", given)
    judged = judge(label, answer, ENGLISH, Catalogue())
    assert [each.expected for each in judged[: len(labelled)]] == [v.value for v in labelled]
    assert sum(each.got is not None for each in judged) == len(given)
    assert is_accepted(label, answer, ENGLISH) == all(each.outcome == "right" for each in judged)
    backwards = judge(label, Answer("x", given[::-1]), ENGLISH, Catalogue())
    assert [each.outcome for each in backwards] == [each.outcome for each in judged]


def test_an_unlisted_value_is_missing_in_a_closed_slot_and_wrong_in_an_open_one():
    label, answer = (Answer("x", (SlotValue("city", city),)) for city in ("Oslo", "Aslow"))
    catalogue = Catalogue()
    catalogue.add("city", "Oslo")
    assert has_wrong_value(judge(label, answer, ENGLISH, catalogue))
    catalogue.describe("city", closed=True)
    assert [each.outcome for each in judge(label, answer, ENGLISH, catalogue)] == ["missing"]
