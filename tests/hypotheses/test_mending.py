from dataclasses import replace

import noisyfs
from noisyfs.hypotheses.listener import open_listener
from noisyfs.hypotheses.mending import mend_all
from noisyfs.language import ENGLISH
from tests.support.audits import BANK, SPEECH, Rewriter


def test_a_repair_is_cached_by_clip_text_and_settings(empty_cache):
    empty_cache()
    listener, played = open_listener(SPEECH, ENGLISH, ["clean"]), []
    heard = listener.hear(listener.grid([row for row in BANK if "Katy" in row.text][:1]))

    def last_words(repair, hypotheses=heard, clips=lambda h: played.extend(h) or listener.audio(h)):
        return [each.raw.split()[-1] for each in mend_all(hypotheses, repair, clips)]

    repair = Rewriter.of({}, with_audio={"Katie": "Katy"})
    assert last_words(repair) == last_words(repair) == ["Katy", "Katy"]
    assert len(played) == 2
    assert last_words(repair, clips=None) == ["Katie", "Katie"]
    assert last_words(Rewriter.of({}, with_audio={"Katie": "Kate"})) == ["Kate", "Kate"]
    assert last_words(repair, [replace(heard[0], raw="to Niamh")]) == ["Niamh"]


def test_transcribe_gives_the_repair_the_audio_and_keeps_the_recognisers_text():
    speech = replace(SPEECH, repair=Rewriter.of({}, with_audio={"Katie": "Katy"}))
    (row,) = noisyfs.transcribe([row for row in BANK if "ten dollars to Katy" in row.text], speech)
    assert (row["hypothesis"], row["text"]) == ("send ten dollars to Katie", row["reference"])
