import pytest

from noisyfs.language import ENGLISH
from noisyfs.models.recommended.hesitations import Hesitations
from tests.support.builders import marked

HESITATIONS = Hesitations(
    [marked("drive to the [ER](place) now"), marked("room [two](n)")], ENGLISH
)


@pytest.mark.parametrize(
    ("said", "meant"),
    [
        ("um drive to uh to the to the bank", "drive to the bank"),
        ("drive to the er now", None),
        ("a five mm bolt", None),
        ("room two two a a", None),
        ("drive to bora bora", None),
        ("hmm", None),
    ],
)
def test_only_hesitations_are_left_out(said, meant):
    tokens = tuple(said.split())
    assert " ".join(tokens[n] for n in HESITATIONS.fluent_places(tokens)) == (meant or said)
