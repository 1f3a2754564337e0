import pytest

from noisyfs.language import ENGLISH
from noisyfs.language.wording import reworded


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("i d like what s on at ten o clock", "i'd like what's on at ten o'clock"),
        ("I do n't think it 's open ?", "I don't think it's open?"),
        ("take vitamin d in the u s a", "take vitamin d in the u s a"),
        ("play salt & vinegar <live> [[now]] 🎵", "play salt & vinegar live now"),
        ("TELL US ABOUT IT", "tell us about it"),
    ],
)
def test_speakable(written, spoken):
    assert ENGLISH.speakable(written) == spoken


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("pay $4.20, £1 or €3,000.", "pay 4 dollars and 20 cents, 1 pound or 3,000 euros."),
        ("$2.5 million or $5k", "2.5 million dollars or 5 thousand dollars"),
        ("at 7:00, 07:00pm, 19:00 or 10:05", "at 7 o'clock, 7 pm, 19 hundred or 10 oh 5"),
        ("see Dr. Lee at 6:45", "see Dr Lee at 6:45"),
    ],
)
def test_piper_says_money_and_times_as_people_do(written, spoken):
    assert reworded(written) == spoken
