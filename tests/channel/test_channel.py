import csv
import json
import re
from collections import Counter
from pathlib import Path

import datasets
import pytest
from hypothesis import given
from hypothesis import strategies as st
from Levenshtein import distance

import noisyfs
from noisyfs.channel.mistakes import steps_between
from noisyfs.channel.variants import variant
from noisyfs.language import ENGLISH
from tests.support.builders import DEMO, read_rows, write, write_rows
from tests.support.models import Overlap

WORDS = st.lists(st.sampled_from(["to", "two", "new", "york", "6:45", "'s", "kiesza", "é"]))


def heard_as(channel, text, draws=200):
    return Counter(channel.hear(text, seed) for seed in range(draws))


def test_it_learns_words_phrases_deletions_and_insertions():
    pairs = [
        ("fly to New York", "fly to Newark"),
        ("check the weather", "check the whether"),
        ("stop it please", "stop it"),
        ("go home", "go uh home"),
    ]
    channel = noisyfs.learn_channel(pairs * 20)
    assert heard_as(channel, "New York")["newark"] > 140
    assert heard_as(channel, "weather")["whether"] > 140
    assert heard_as(channel, "please")[""] > 140
    assert heard_as(channel, "go")["go uh"] > 5


def test_a_perfect_recogniser_gives_a_channel_that_changes_nothing():
    channel = noisyfs.learn_channel([(row.text, row.text) for row in DEMO])
    assert heard_as(channel, "Play Kiesza's 2nd album") == {"play kiesza's 2nd album": 200}


def test_an_unseen_word_becomes_one_that_sounds_like_it():
    channel = noisyfs.learn_channel([("knight", "night"), ("flower", "flour")])
    assert "right" not in channel.seen
    assert "write" in heard_as(channel, "right")


@given(WORDS, WORDS)
def test_the_steps_spell_both_sides(said, heard):
    steps = list(steps_between(tuple(said), tuple(heard), ENGLISH))
    assert [token for step in steps for token in step.said] == said
    assert [token for step in steps for token in step.heard] == heard


@given(st.sampled_from(DEMO), st.integers(0, 99))
def test_a_variant_keeps_its_slots_in_order_and_its_untouched_values(row, seed):
    heard = variant(noisyfs.Channel.load(), row, seed, strength=4)
    assert noisyfs.tokenise(noisyfs.Channel.load().hear(row.text, seed, 4)) == list(heard.tokens)
    remaining = iter(span.label for span in row.spans)
    assert all(span.label in remaining for span in heard.spans)
    assert variant(noisyfs.Channel.load(), row, seed, strength=0).values == row.values


def test_a_symbol_stays_with_its_digits():
    for heard in heard_as(noisyfs.Channel.load(), "send $35 or 40% for 2-3 days", draws=100):
        assert re.search(r"\$\d.*\d%.*\d-\d", heard)


def test_the_shipped_channel_keeps_the_hash_that_stored_benchmarks_name():
    assert noisyfs.Channel.load().sha256.startswith("c306bba7cb380dee8a897c62f807c962")


def test_it_learns_that_errors_come_in_few_utterances_and_in_runs():
    def heard(number, words):
        return words if number % 3 else [words[0], "uh", *words[4:]]

    said = [ENGLISH.tokenise(row.text) for row in DEMO if len(row.tokens) > 4]
    pairs = [(" ".join(words), " ".join(heard(n, words))) for n, words in enumerate(said)]
    noisyfs.learn_channel(pairs).save("bunched.json")
    channel = noisyfs.Channel.load("bunched.json")
    errors = [
        distance(words, channel.mishear(words, seed, 1)) for words in said for seed in range(3)
    ]
    hit = [count for count in errors if count]
    assert len(hit) / len(errors) < 0.55  # errors drawn one by one would reach about two thirds
    assert sum(hit) / len(hit) > 2


def test_the_wer_on_unseen_utterances_is_within_two_points_of_a_real_recogniser(data):
    def texts(folder, split):
        with (data / "asr_snips_spokenvec" / folder / f"{split}.csv").open() as file:
            return [row["text"] for row in csv.DictReader(file)]

    pairs = list(zip(texts("snips_tts", "train"), texts("snips_tts_asr", "train"), strict=True))
    channel, (said, heard) = noisyfs.learn_channel(pairs[:2000]), zip(*pairs[-2000:], strict=True)
    simulated = ENGLISH.normalised_wer(said, map(channel.hear, said))
    assert simulated == pytest.approx(ENGLISH.normalised_wer(said, heard), abs=2)


def test_a_saved_channel_is_the_same_in_any_row_order_and_format(cli):
    rows = [{"reference": r.text, "hypothesis": r.text.replace("o", "a")} for r in DEMO[:120]]
    write_rows("pairs.jsonl", rows)
    with Path("pairs.csv").open("w", newline="") as file:
        file.write("Logs of May\n\nReference;Hypothesis\n")
        csv.writer(file, delimiter=";").writerows(row.values() for row in rows[::-1])
    cli("learn-channel pairs.jsonl --out a.json")
    cli("learn-channel pairs.csv --out b.json")
    assert Path("a.json").read_bytes() == Path("b.json").read_bytes()
    heard = read_rows(cli("transcribe demo --asr simulated --asr-model a.json").stdout)
    learned = noisyfs.learn_channel("pairs.jsonl")
    assert [row["hypothesis"] for row in heard] == [learned.hear(row.text) for row in DEMO]


def test_simulated_data_is_marked_everywhere(bench, cli):
    assert "simulated" in cli("build-asr --asr simulated --name fake").stdout
    cli("perturb --mode typo --on fake")
    rows = datasets.load_dataset(str(bench.folder), "fake_hypotheses", split="test")
    assert set(rows["recogniser"]) == {"simulated"}
    card = (bench.folder / "README.md").read_text().splitlines()
    marked = [line.split("`")[1] for line in card if line.startswith("- `") and "simulated" in line]
    assert marked == ["fake", "fake_typo_query_10"]
    result = noisyfs.Result.load(noisyfs.evaluate(Overlap(), bench).path)
    assert [name for name, scores in result.conditions.items() if scores.simulated] == marked
    assert "fake (simulated)" in cli("evaluate --model tests.support.models:Overlap").stdout
    assert "simulated" in (noisyfs.write_report(bench) / "table3.md").read_text()
    assert "fake (simulated)" in noisyfs.write_review(bench, "fake").read_text()
    noisyfs.verify(bench)


def test_a_target_wer_scales_the_channel(bench):
    built = noisyfs.build_asr(bench, noisyfs.Speech(asr="simulated"), name="hard", target_wer=40)
    summary = built.manifest["conditions"]["hard"]["summary"][0]
    assert summary["normalised_wer"] == pytest.approx(40, abs=1.5)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("transcribe demo --asr simulated --preset cafe", "voices and acoustics do not apply"),
        ("learn-channel half.jsonl", "half.jsonl, line 1: a row needs"),
        ("learn-channel fake.jsonl", "this row is simulated"),
        ("learn-channel half.jsonl --out half.jsonl", "is an input"),
        ("transcribe demo --asr simulated --asr-model half.jsonl", "is not a channel"),
        ("transcribe demo --asr simulated --asr-model broken.json", "is damaged"),
    ],
)
def test_mistakes_are_named(cli, line, message):
    write_rows("half.jsonl", [{"reference": "hello"}])
    write_rows("fake.jsonl", [{"reference": "a", "hypothesis": "b", "recogniser": "simulated"}])
    write("broken.json", json.dumps({"format": "noisyfs-channel", "format_version": 1}))
    assert message in cli(line, code=1).stderr
