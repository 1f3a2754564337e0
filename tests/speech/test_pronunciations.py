import pytest

from noisyfs import NoisyfsError, Speech
from noisyfs.language import ENGLISH
from noisyfs.speech.engines import round_trip
from tests.support.builders import write
from tests.support.speech import Scripted, Silence


def test_pronunciations_change_what_is_said_and_not_the_reference():
    write("say.csv", "Word;Say\r\nSiobhan;/ʃɪvˈɔːn/\r\nSQL;sequel\r\nZoe\u0308;zoey\r\n")  # noqa: RUF001
    trip = round_trip(Speech(pronunciations="say.csv", asr=Scripted({})), ENGLISH)
    request = trip.request("ask siobhan about SQL, not MySQL")
    assert request.script == "ask [[ʃɪvˈɔːn]] about sequel, not MySQL"  # noqa: RUF001
    assert request.text == "ask siobhan about SQL, not MySQL"
    assert trip.request("call Zoë").script == "call zoey"
    assert trip.pronounce("Siobhan") == ("ʃɪvˈɔːn", "given")  # noqa: RUF001
    assert [trip.pronounce(t).origin for t in ("dark roast", "Xochiqual")] == [
        "dictionary",
        "guessed",
    ]
    with pytest.raises(NoisyfsError, match="only Piper reads IPA"):
        round_trip(Speech(tts=Silence(), pronunciations="say.csv"), ENGLISH)
    with pytest.raises(NoisyfsError, match="line 2: a row needs `word` and `say`"):
        round_trip(Speech(pronunciations=write("bad.csv", "word,say\nSQL,\n")), ENGLISH)
