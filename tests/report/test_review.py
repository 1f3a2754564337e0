import json
import random
import shutil
from pathlib import Path

import pytest

import noisyfs
from noisyfs.benchmark.correction_log import former_key
from noisyfs.core.hashing import content_hash
from tests.support.builders import marked, numbered_corpus, read_rows, wait_until, write, write_rows
from tests.support.review import (
    flights,
    rebuilt_from_file,
    released_review,
    stored_tags,
    with_hypotheses,
)
from tests.support.speech import scripted

HOSTILE = "</script><script>alert(1)</script><img src=x onerror=alert(2)>"
PAGE = "trips/review-asr.html"
# The first row is "fly to sand dream oh at noon", with the cursor on "sand".
PROJECTED = "O O B-city I-city I-city O B-time"
NO_SAND, SAND_AS_TIME = "O O O B-city I-city O B-time", "O O B-time B-city I-city O B-time"


@pytest.fixture
def review(cli):
    noisyfs.write_review(with_hypotheses())
    return lambda *arguments, code=0: cli("review --out trips", *arguments, code=code)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def export(page, key="e"):
    with page.expect_download() as download:
        press(page, key)
    return download.value.path()


def ids(path):
    return [row["id"] for row in read_rows(path.read_text())]


def is_in_reach(page, part):
    """Whether the lower edge of a part is in the window, with nothing over it."""
    box = page.locator(part).first.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] - 2
    return page.evaluate(f"Boolean(document.elementFromPoint({x}, {y})?.closest('{part}'))")


def slots_shown(page):
    return " ".join(page.locator(".heard .slot small").all_inner_texts()).split()


def test_keyboard_edits_survive_a_reload_and_reach_the_benchmark(visit, review):
    page = visit(PAGE)
    assert page.inner_text("#heard") == "fly to sand dream oh at noon"  # the doubtful row is first
    press(page, "ArrowRight", "0", "ArrowRight", "ArrowRight", "Shift+ArrowRight", "2", "Enter")
    press(page, "0", "u")
    page.reload()
    assert page.inner_text("#progress") == "1 of 3 reviewed"
    review("--apply", export(page))
    assert stored_tags("remo") == "O O B-city O B-city B-time I-time"
    page.reload()
    assert page.inner_text("#progress") == "1 of 3 reviewed"
    assert page.inner_text("#export") == "Export 0 new edits"


def test_two_benchmarks_of_one_corpus_are_kept_apart(visit, review, cli):
    first = visit(PAGE)
    press(first, "0")
    second = visit(noisyfs.write_review(shutil.copytree("trips", "copy")))
    assert second.inner_text("#progress") == "0 of 3 reviewed"
    press(second, "2", "u")
    first.reload()
    file = export(first)
    assert "in the benchmark 'trips'" in cli("review --out copy --apply", file, code=1).stderr
    press(first, "Enter")
    moved = visit(noisyfs.write_review(shutil.move("trips", "moved")))
    assert moved.inner_text("#progress") == "2 of 3 reviewed"
    cli("review --out moved --apply", file)
    assert stored_tags("remo", "moved") == NO_SAND


@pytest.mark.parametrize("is_rewritten", [False, True])
def test_a_moved_benchmark_keeps_its_work_from_one_built_in_its_place(visit, review, is_rewritten):
    press(visit(PAGE), "0")
    shutil.move("trips", "moved")
    new = visit(noisyfs.write_review(with_hypotheses()))
    assert new.inner_text("#progress") == "0 of 3 reviewed"
    press(new, "2")
    moved = visit(noisyfs.write_review("moved") if is_rewritten else "moved/review-asr.html")
    noisyfs.apply_corrections(export(moved), "moved")
    new.reload()
    noisyfs.apply_corrections(export(new), "trips")
    assert (stored_tags("remo", "moved"), stored_tags("remo")) == (NO_SAND, SAND_AS_TIME)


def test_edits_in_a_copied_page_stay_there_until_they_are_asked_for(visit, review, cli):
    copy = visit(shutil.copytree("trips", "copy") + "/review-asr.html")
    press(copy, "2")
    original = visit(PAGE)
    assert original.inner_text("#progress") == "0 of 3 reviewed"
    press(original, "0")
    assert not cli("review --out copy --apply", export(copy)).stderr
    press(copy, "j", "End", "0")
    copy.reload()  # it now has an id of its own
    assert copy.inner_text("#progress") == "2 of 3 reviewed"
    original.reload()
    assert "1 unexported edit" in original.inner_text("#notices")
    press(original, "t")
    review("--apply", export(original))
    assert (stored_tags("remo"), stored_tags("remo", "copy")) == (NO_SAND, SAND_AS_TIME)
    assert stored_tags("lima") == "O O B-city O O"


def test_work_that_release_two_saved_is_taken_up_and_outlives_a_rename(visit):
    released_review()
    page = visit(write(PAGE, ""))
    page.evaluate(f"() => {{ Object.assign(localStorage, {Path('browser.json').read_text()}) }}")
    noisyfs.write_review("trips")
    page.reload()
    noisyfs.write_review(rebuilt_from_file("intent: fly", "intent: book_flight"))
    page.reload()
    assert page.inner_text("#progress") == "3 of 4 reviewed"
    noisyfs.apply_corrections(export(page), "trips")
    found = [stored_tags(city) for city in ("San Remo", "Lima", "Oslo")]
    assert found == [SAND_AS_TIME, "O O B-city O O", "B-city O B-city O B-time"]


def test_apply_rewrites_a_page_that_was_written_elsewhere(visit, review):
    review("--page", "desk/mine.html")
    page = visit("desk/mine.html")
    press(page, "0")
    assert "desk/mine.html: reload it" in review("--apply", export(page)).stdout
    assert visit("desk/mine.html", profile="second").inner_text("#progress") == "1 of 3 reviewed"


@pytest.mark.parametrize("seed", range(2))
def test_any_order_of_edits_exports_rebuilds_and_applications_gives_the_same_labels(visit, seed):
    """Two reviewers edit a row each, and the first word of a third, where they disagree."""
    corpora = [
        [marked(f"fly to [{city}](city) at [noon](time)", intent) for city in cities]
        for intent, cities in (
            ("fly", ["Oslo", "Lima", "Rome"]),
            ("go", ["Oslo", "Lima", "Rome"]),
            ("fly", ["Oslo", "Bonn", "Pisa"]),
        )
    ]
    draws, files = random.Random(seed), []
    noisyfs.write_review(with_hypotheses(corpora[0]))
    pages = [visit(PAGE, profile=name) for name in ("first", "second")]
    edits = [(0, "Oslo", "Home 1"), (0, "Oslo", "End 0"), (0, "Rome", "Home 1")]
    edits += [(1, "Lima", "End 1"), (1, "Rome", "End 0")]
    draws.shuffle(edits)
    for reviewer, city, keys in edits:
        page = pages[reviewer]
        page.fill("#search", city)
        press(page, "Escape", *keys.split())
        corpus = draws.choice(corpora)
        noisyfs.write_review(with_hypotheses(corpus))
        page.reload()
        if draws.random() < 0.6:
            files.append(shutil.copy(export(page, "Shift+E"), f"{len(files)}.jsonl"))
        if files and draws.random() < 0.6:
            # Only after both have edited Rome, or one edit would build on the other.
            own = [
                row
                for row in read_rows(Path(draws.choice(files)).read_text())
                if "Rome" not in row["reference"]
            ]
            if own:
                noisyfs.apply_corrections(write_rows("some.jsonl", own), "trips")
        noisyfs.write_review(with_hypotheses(draws.choice(corpora[:2])))
        page.reload()
    files += [export(page, "Shift+E") for page in pages]
    for file in draws.sample(files, len(files)):
        with_hypotheses(draws.choice(corpora))
        noisyfs.apply_corrections(file, "trips")
    (rome,) = [
        c
        for c in with_hypotheses(corpora[1]).manifest["corrections"]["asr"].values()
        if len(c["edits"]) > 1
    ]
    kept = [" ".join(edit["revisions"][-1]) for edit in rome["edits"]]
    assert kept == ["B-city O B-city O B-time", "O O B-city O O"]
    found = [stored_tags(city) for city in ("Oslo", "Lima", "Rome")]
    assert found == ["B-city O B-city O O", "O O B-city O B-city", kept[0]]


def test_a_double_click_in_the_list_of_slots_saves_that_slot(visit, review):
    page = visit(PAGE)
    press(page, "s", "t", "i", "m")
    page.dblclick("#labels button")
    review("--apply", export(page))
    assert stored_tags("remo") == SAND_AS_TIME


def test_in_a_small_window_nothing_covers_a_button(visit, review):
    page = visit(PAGE)
    page.set_viewport_size({"width": 683, "height": 650})
    for part in ("#accept", "#reset", "#slot", "#export", "#labels button"):
        assert is_in_reach(page, part)


def test_arabic_runs_from_right_to_left(visit):
    rows = [marked(f"سافر إلى [{city}](city) الآن", "fly") for city in ("دبي", "عمان", "تونس")]
    page = visit(noisyfs.write_review(with_hypotheses(rows, language="ar")))
    lefts = [token.bounding_box()["x"] for token in page.locator(".heard .token").all()]
    assert lefts == sorted(lefts, reverse=True)
    press(page, "ArrowLeft")
    assert page.inner_text(".cursor") == "إلى"


def test_work_outlives_a_rebuild_and_what_no_longer_matches_is_counted(visit, review):
    page = visit(PAGE)
    press(page, "0", "Enter", "Enter", "Enter")
    noisyfs.write_review(with_hypotheses(flights(rome="Rome", lima="La Paz")))
    page.reload()
    assert page.inner_text("#progress") == "2 of 4 reviewed"
    assert "1 saved edit no longer matches" in page.inner_text("#notices")
    file = export(page)
    assert sorted(ids(file)) == ["lima", "oslo", "remo"]
    assert "(lima). They are stale" in review("--apply", file).stderr
    assert with_hypotheses().manifest["conditions"]["asr"]["reviewed"] == 3
    press(page, "ArrowUp", "ArrowUp", "ArrowUp", "2")
    noisyfs.write_review(with_hypotheses(flights("town")))
    page.reload()
    assert "1 saved edit no longer matches" in page.inner_text("#notices")


@pytest.mark.parametrize("reloads", [False, True])
def test_a_newer_correction_from_another_browser_is_not_reverted(visit, review, reloads):
    first = visit(PAGE)
    press(first, "0")
    review("--apply", export(first))
    second = visit(PAGE, profile="second")
    press(second, "ArrowUp", "2")
    review("--apply", export(second))
    if reloads:
        first.reload()
    press(first, "j", "Enter")
    file = export(first)
    assert "remo" not in ids(file)
    review("--apply", file, "--apply", export(first, "Shift+E"))
    assert stored_tags("remo") == SAND_AS_TIME


@pytest.mark.parametrize("is_exported", [False, True])
def test_a_clash_is_shown_and_its_settlement_can_be_undone(visit, review, is_exported):
    first, second = visit(PAGE), visit(PAGE, profile="second")
    press(first, "0")
    press(second, "2")
    review("--apply", export(second))
    if is_exported:
        assert "clash on remo" in review("--apply", export(first)).stderr
    first.reload()
    assert "1 edit clashes" in first.inner_text("#notices")
    assert slots_shown(first) == ["time", "city", "time"]
    press(first, "Enter")
    assert "clash" not in first.inner_text("#notices")
    first.reload()
    press(first, "k", "u")
    assert "Yours is “fly to sand [dream oh](city)" in first.inner_text("#decision")
    press(first, "j", "c", "m")
    assert "clash" not in review("--apply", export(first)).stderr
    assert stored_tags("remo") == NO_SAND


@pytest.mark.parametrize("reloads", [False, True])
def test_undo_withdraws_an_applied_correction(visit, review, reloads):
    page = visit(PAGE)
    press(page, "0")
    review("--apply", export(page))
    if reloads:
        page.reload()
    press(page, "k", "u")
    assert "withdrawn" in page.inner_text("#facts")
    review("--apply", export(page))
    assert stored_tags("remo") == PROJECTED
    assert noisyfs.verify("trips").manifest["conditions"]["asr"]["reviewed"] == 0


def test_a_stale_correction_is_shown_and_can_be_reviewed_again(visit, review):
    page = visit(PAGE)
    press(page, "0")
    review("--apply", export(page))
    noisyfs.write_review(with_hypotheses(flights("town")))
    page.reload()
    assert "[dream oh](city)" in page.inner_text("#decision")
    assert slots_shown(page) == ["town", "time"]
    press(page, "0")
    review("--apply", export(page))
    assert noisyfs.verify("trips").manifest["conditions"]["asr"]["reviewed"] == 1


def test_work_that_the_first_release_saved_is_taken_up(visit):
    benchmark = with_hypotheses()
    storage = content_hash(benchmark.entry("utterances", "test")["sha256"], "asr")[:16]
    rows = {row["id"]: former_key(row) for row in benchmark.rows("asr_hypotheses")}
    saved = {
        f"noisyfs:{storage}:{rows['remo']}": json.dumps(NO_SAND.split()),
        f"noisyfs:{'0' * 16}:{rows['oslo']}": json.dumps(["O"] * 5),  # from before a rebuild
        f"noisyfs:{storage}:{rows['lima']}": "{damaged",
    }
    page = visit(write(PAGE, '<meta name="generator" content="noisyfs 0.1.0">'))
    page.evaluate("saved => { Object.assign(localStorage, saved) }", saved)
    noisyfs.write_review(benchmark, overwrite=True)
    page.reload()
    assert page.inner_text("#progress") == "2 of 3 reviewed"
    press(page, "j", "u")
    page.reload()
    noisyfs.apply_corrections(export(page), benchmark)
    assert (stored_tags("remo"), stored_tags("oslo")) == (NO_SAND, "O O B-city O B-time")
    assert saved.items() < page.evaluate("({...localStorage})").items()


def test_enter_works_a_focused_button_and_a_click_leaves_no_focus(visit, review):
    page = visit(PAGE)
    press(page, "0")
    page.focus("#reset")
    press(page, "Enter")
    assert page.inner_text("#progress") == "0 of 3 reviewed"
    page.click("#labels button:has-text('time')")
    press(page, "Enter", "f", "f")
    assert page.inner_text("#progress") == "1 of 3 reviewed"
    assert "row 1 of 2" in page.inner_text("#facts")
    press(page, "/", "o", "s", "l", "o", "Enter", "Enter")
    assert page.inner_text("#progress") == "2 of 3 reviewed"


def spoken(rows, keep_audio):
    sizes = {"k_support": 1, "k_query": 2, "episodes": 12, "seeds": [0]}
    benchmark = noisyfs.build(rows, "trips", overwrite=True, **sizes)
    return noisyfs.write_review(noisyfs.build_asr(benchmark, scripted({}), keep_audio=keep_audio))


def test_audio_plays_leaves_the_keys_alive_and_belongs_to_the_rows_text(visit):
    page = visit(spoken(flights(), keep_audio=True))
    for x in (20, 150):  # the play button, and the time line
        page.click("#audio", position={"x": x, "y": 15})
        press(page, "Enter")
    assert page.inner_text("#progress") == "2 of 3 reviewed"
    press(page, "p")
    page.wait_for_function("() => document.getElementById('audio').played.length")
    for keep_audio in (False, True):
        spoken(flights(oslo="Bergen"), keep_audio)
        page.reload()
        page.fill("#search", "Bergen")
        assert page.is_visible("#audio") == keep_audio


def test_any_of_many_slots_is_typed_and_all_stays_on_a_laptops_screen(visit):
    slots = [f"return_date.a_long_slot_name_{n}" for n in range(36)]
    text = " ".join(f"on [word{n}]({slot})" for n, slot in enumerate(slots))
    rows = [marked(f"{text} {n}", "fly", f"fly{n}") for n in range(3)]
    rows += [marked(f"pay [{n}](fare_amount)", "pay", f"pay{n}") for n in range(3)]
    page = visit(noisyfs.write_review(with_hypotheses(rows)))
    press(page, "End", "s")
    page.keyboard.type("fare am")
    press(page, "Enter", "ArrowLeft", "s")
    page.keyboard.type("name_3")
    press(page, "ArrowDown", "ArrowDown")
    for part in ("#accept", "#export", "#slot", ".chosen", ".selected"):
        assert is_in_reach(page, part)
    press(page, "Enter")
    noisyfs.apply_corrections(export(page), "trips")
    assert stored_tags("fly0").endswith(f"B-{slots[31]} B-fare_amount")


def test_users_text_stays_text(visit):
    rows = [marked(f'say [{HOSTILE} {n}]{{"entity": "<b>slot</b>"}}', HOSTILE) for n in range(3)]
    page = visit(noisyfs.write_review(with_hypotheses(rows, str.upper, episodes=3)))
    assert HOSTILE in page.inner_text("#said")
    assert "<b>slot</b>" in page.inner_text("#labels")
    assert page.locator("img, b").count() == 0


def test_ten_thousand_rows_are_drawn_a_screen_at_a_time(visit):
    benchmark = with_hypotheses(numbered_corpus(2, 5_001), str, k_query=5_000, episodes=1)
    page = visit(noisyfs.write_review(benchmark))
    assert page.inner_text("#progress") == "0 of 10000 reviewed"
    page.locator("#list").evaluate(
        "list => { list.scrollTop = list.scrollHeight; list.onscroll(); }"
    )
    page.locator(".item").last.click()
    assert "row 10000 of 10000" in page.inner_text("#facts")
    assert page.locator("*").count() < 300
    page.fill("#search", "thing 1 with item 499")
    assert "row 1 of 11" in page.inner_text("#facts")


def test_only_its_own_unedited_page_is_replaced(review):
    review()
    mine = write(PAGE, Path(PAGE).read_text() + "<!-- my note -->")
    assert "--overwrite" in review(code=1).stderr
    row = noisyfs.Benchmark.open("trips").rows("asr_hypotheses")[0]
    assert "is out of date" in review("--apply", write_rows("c.jsonl", [row])).stderr
    assert "my note" in mine.read_text()
    review("--overwrite")
    assert "my note" not in mine.read_text()


def test_a_review_in_firefox(firefox, cli):
    from selenium.webdriver import ActionChains, Keys

    def type_keys(*keys):
        ActionChains(firefox).send_keys(*keys).perform()

    def text_of(id):
        return firefox.find_element("id", id).text

    firefox.get(spoken(flights(), keep_audio=True).resolve().as_uri())
    player = firefox.find_element("id", "audio")
    left = 15 - player.size["width"] // 2
    ActionChains(firefox).move_to_element_with_offset(player, left, 0).click().perform()
    type_keys(Keys.ARROW_RIGHT, "s", "tim", Keys.ENTER, Keys.ENTER, "0")
    firefox.find_element("id", "reset").send_keys(Keys.ENTER)
    assert text_of("progress") == "1 of 3 reviewed"
    spoken(flights(rome="Rome"), keep_audio=False)
    firefox.refresh()
    assert text_of("progress") == "1 of 4 reviewed"
    type_keys("e")
    file = Path("corrections-asr.jsonl")
    wait_until(lambda: file.exists() and file.stat().st_size, 30)
    cli("review --out trips --apply", file)
    assert stored_tags("lima") == "O B-time B-city O B-time"
    firefox.refresh()
    type_keys("/", "lima", Keys.ENTER, "u")
    assert "withdrawn, not exported" in text_of("facts")
