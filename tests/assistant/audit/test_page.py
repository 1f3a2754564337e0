import json
from pathlib import Path

import numpy as np
import yaml

import noisyfs
from tests.support.audits import BANK, audit, bank_repair, bot
from tests.support.builders import marked, write
from tests.support.speech import Scripted, Silence, scripted

PLAYING = "[...document.querySelectorAll('audio')].filter(clip => !clip.paused).length"


class LongSilence(Silence):
    settings = property(lambda _: {"engine": "long silence"})

    def speak(self, text, voice, rate):
        return np.zeros(16_000 * 8)


def test_every_misheard_value_plays_its_clip_and_one_plays_at_a_time(visit):
    names = [f"Name{letter}" for letter in "abcdefghijklmnop"]
    rows = [marked(f"send [ten](amount) to [{name}](payee)", "send_money") for name in names]
    script = dict.fromkeys(names, "nobody") | {"ten": "tin"}
    speech = noisyfs.Speech(tts=LongSilence(), asr=Scripted(script))
    found = audit(rows, "audit.html", speech)
    page = visit("audit.html")
    table = page.locator("#values ~ .card").first
    assert table.locator("td .play").count() == len(found["misheard_values"]) == 17
    assert Path("audit.html").read_text().count("data:audio") == 16  # none is embedded twice
    for button in (table.locator(".play").first, page.locator("#examples ~ .card .play").first):
        button.click()
        clip = button.locator("+ audio").element_handle()
        page.wait_for_function("clip => clip.currentTime > 0", arg=clip)
        assert page.evaluate(PLAYING) == page.locator("[aria-pressed=true]").count() == 1
    button.press("Enter")
    assert page.evaluate(PLAYING) == 0


def test_users_text_stays_text_and_fits_a_phone(visit):
    markup = "<script>alert(1)</script>"
    rows = [marked(f"open [{markup}](=SUM) {'long' * 30} {n}", '<i>"wait</i>') for n in "ab"]
    scripts = [{"Katy": f"Kat{end}", "Amex": "Amecks"} for end in ("o", "u", "z", "ja", "ka", "ri")]
    old = write("old.json", json.dumps(audit(rows + BANK, speech=scripted(*scripts))))
    audit(rows + BANK, "audit.html", scripted(*scripts), baseline=old, model=bot(without="agent"))
    page = visit("audit.html")
    page.set_viewport_size({"width": 360, "height": 700})
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    text = page.inner_text("main")
    assert all(part in text for part in (markup, '<i>"wait</i>', "and 1 more", "The gate fails"))
    assert page.locator("i, main script").count() == 0
    wide = (
        "[...document.querySelectorAll('html, .card')].filter(e => e.scrollWidth > e.clientWidth)"
    )
    assert page.evaluate(f"{wide}.map(each => each.innerText)") == []
    with page.expect_download() as download:
        page.click("text=Download synonyms.yml")
    blocks = yaml.safe_load(Path(download.value.path()).read_text())["nlu"]
    assert {"synonym": "Amex", "examples": "- amecks\n"} in blocks


def test_a_repair_shows_before_and_after_and_intents_alone_need_no_slots(visit):
    audit(page="audit.html", repair=bank_repair())
    page = visit("audit.html")
    assert "73.7 → 92.1%" in page.inner_text("#command_acceptance")
    assert "Heard before as" in page.inner_text("main")
    audit(BANK[-3:], "audit.html", scripted({"agent": "freeze"}))
    text = visit("audit.html").inner_text("main")
    assert ("taken for freeze_card" in text, "Value recall\n" in text) == (True, False)
