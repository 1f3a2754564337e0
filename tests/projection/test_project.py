import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.projection import noise_sf, span_f1
from benchmarks.values import score
from noisyfs import NoisyfsError, project, tokenise
from noisyfs.core.spans import spans_of, tags_of
from noisyfs.language import ENGLISH, stored_language
from noisyfs.language.values import same_value
from noisyfs.projection.differences import line_up
from tests.support.builders import legal_tags, marked

VOCABULARY = (
    "to two the reno rino new york uh 42 6:45 $5 's . <unk> moon river é 東京 $ - -5 % minus"
)
WORDS = st.sampled_from(VOCABULARY.split())
SENTENCES = st.lists(WORDS, max_size=12)
LABELLED = SENTENCES.flatmap(lambda tokens: st.tuples(st.just(tokens), legal_tags(len(tokens))))


@pytest.mark.parametrize(
    ("said", "heard", "flags"),
    [
        ("play [moonriver](track) now", "play [moon river](track) now", []),
        ("go to [new port](city)", "go to [newport](city)", []),
        ("to [san remo](city)", "to [remo](city)", ["value_changed"]),
        ("set it to [forty two](level)", " Set it to [42](level).", []),
        ("from [reno](from) to [reno](to)", "from [rino](from) to [reno](to)", ["value_changed"]),
        ("play [salt & vinegar](album) live", "play [salt and vinegar](album) live", []),
        (
            "on [May 21st](date) at [6:45](time)",
            "on [may twenty first](date) at [six forty five](time)",
            [],
        ),
        ("at [quarter to seven](time) [today](date)", "at [6:45](time) [today](date)", []),
        (
            "send [four dollars and twenty cents](sum) to [Al](who)",
            "send [$4.20](sum) to [Al](who)",
            [],
        ),
        ("turn on [BBC](channel) [one](number)", "turn on [b b c](channel) [1](number)", []),
        ("at [7 pm](time) call [Dr. Lee](who)", "at [seven p.m.](time) call [doctor lee](who)", []),
        ("the [1980s](year) hits", "the [nineteen eighties](year) hits", []),
        ("table for [eight](size) please", "table for [ate](size) please", ["value_changed"]),
        ("fly to [Oslo](city) [today](date)", "fly to uh [Oslo](city) um [today](date)", []),
        ("some [best](sort) selling songs", "some [best](sort)-selling songs", []),
        ("play [pop](genre) music", "[playpop](genre) music", ["boundary_unsure", "value_changed"]),
        ("wait [fifteen](count) minutes", "wait [50](count) minutes", ["value_changed"]),
        ("play some [jazz](genre) right now", "play some right now", ["slot_lost"]),
        ("turn on the [kitchen](room) lights", "turn on the lights", ["slot_lost"]),
        ("turn the [lights](device) off", "", ["slot_lost", "empty"]),
    ],
)
def test_projection(said, heard, flags):
    reference, expected = marked(said), marked(heard)
    found = project(reference.tokens, reference.tags, expected.text)
    assert (found.tokens, found.tags, found.flags) == (
        list(expected.tokens),
        list(expected.tags),
        flags,
    )


@pytest.mark.parametrize(
    ("said", "heard"),
    [
        ("set it to [-18 degrees](t)", "set it to [minus 18 degrees](t)"),
        ("take [0.5](dose) mg", "take [.5](dose) mg"),
        ("call [five five five zero one four two](phone)", "Call [555-0142](phone)."),
        ("wake me at [6:45 am](time)", "Wake me at [6.45 AM](time)."),
        ("dim it to [forty](level) percent", "Dim it to [40](level)%."),
        ("a [five](n) [minute](unit) timer", "a [5](n)-[minute](unit) timer"),
        ("send [twenty](sum) [dollars](currency) to Pat", "send [$](currency)[20](sum) to Pat"),
        ("send [$](currency)[20](sum) to Pat", "send [twenty](sum) [dollars](currency) to Pat"),
        ("send [twenty](sum) dollars to [Pat](who)", "send $[20](sum) to [Pat](who)"),
        ("[two million](sum) [euros](currency)", "[€](currency)[2 million](sum)"),
        ("take [5](n)[mg](unit)", "take [5](n)[mg](unit)"),
        ("add [500](n) [grams](unit) now", "add [500](n)[g](unit) now"),
        ("from [two](from) to [four](to) pm", "from [2](from)-[4](to)pm"),
        ("at [six](hour) [forty five](minute)", "at [6](hour):[45](minute)"),
        ("on [May](month) [3](day)", "on [May](month) [3rd](day)"),
        ("on [5](month) [21](day) [2024](year)", "on [5](month)/[21](day)/[2024](year)"),
        ("is [UA](airline) [one two three](flight) late", "is [UA](airline)[123](flight) late"),
        ('order a [14"](size) pizza', "Order A[14-inch](size) pizza"),
        ("from [two](from) to three days", "from [2](from)-3 days"),
        ("what is [seven](a) minus [nine](b)", "what is [7](a) - [9](b)"),
    ],
)
def test_each_slot_keeps_its_own_part_of_a_quantity(said, heard):
    reference, expected = marked(said), marked(heard)
    found = project(reference.tokens, reference.tags, expected.text)
    assert (tuple(found.tokens), tuple(found.tags)) == (expected.tokens, expected.tags)
    assert found.flags == []


@pytest.mark.parametrize(
    ("said", "heard"),
    [
        *[("-18", "18"), (".5", "5"), ("2.50", "250"), ("1/2", "12"), ("2-3", "23")],
        *[
            ("A+", "A-"),
            ("18:30", "6:30"),
            ("18", "minus 18"),
            ("18", "-18"),
            ("five", "point five"),
        ],
        *[("twenty", "twenty five"), ("2", "2 million"), ("2", "2 1/2"), ("5", "5-6")],
        *[("5", "5:30"), ("two", "two and a half"), ("4711", "4 7 1 1 1"), ("$20", "20")],
    ],
)
def test_a_wrong_number_is_labelled_whole_and_flagged(said, heard):
    reference, expected = (marked(f"change it to [{value}](x) now") for value in (said, heard))
    found = project(reference.tokens, reference.tags, expected.text)
    assert tuple(found.tags) == expected.tags
    assert "value_changed" in found.flags


@pytest.mark.parametrize(
    "heard", ["Thanks for watching!", "I don't know what you mean.", "Book a table. See you soon."]
)
def test_no_slot_goes_on_unrelated_words(heard):
    said = marked("book a table somewhere in [Kings Lynn](city) for [four](people)")
    found = project(said.tokens, said.tags, heard)
    assert found.spans == [None, None]
    assert "slot_lost" in found.flags


@pytest.mark.parametrize(
    ("said", "heard", "values"),
    [
        ("rate it [four](stars) out of [five](best)", "Rate it 4/5.", ["4", "5"]),
        ("it is [one twenty](high) over [eighty](low)", "It is 120/80.", ["120", "80"]),
        ("set it to minus [five](degrees)", "Set it to -5.", ["5"]),
    ],
)
def test_a_mark_that_was_said_outside_the_slots_stays_outside(said, heard, values):
    reference = marked(said)
    found = project(reference.tokens, reference.tags, heard)
    assert [found.tokens[span.start : span.end] for span in found.spans] == [[v] for v in values]
    assert "value_changed" not in found.flags


def test_a_slot_on_part_of_a_time_is_not_kept_by_another_time():
    said = marked("wake me at [seven](hour) pm")
    assert "value_changed" in project(said.tokens, said.tags, "wake me at seven thirty pm").flags
    assert project(said.tokens, said.tags, "wake me at 7 p.m.").flags == []


def test_a_garbled_value_between_the_right_words_keeps_its_slot():
    said = marked("play something by [Xiu Xiu](artist) in the kitchen")
    found = project(said.tokens, said.tags, "play something by Robert in the kitchen")
    assert found.tags == list(marked("play something by [Robert](artist) in the kitchen").tags)


def test_a_benchmark_of_version_1_gets_tokens_of_version_1():
    found = project(["pay", "$20"], ["O", "B-sum"], "Pay $20 today", version=1)
    assert (found.tokens, found.tags) == (["pay", "$20", "today"], ["O", "B-sum", "O"])
    assert (
        stored_language("en", 1).error_counts("pay $20", ["pay", "$20"], "Pay $20")["insertions"]
        == 0
    )


@pytest.mark.parametrize("name", ["development", "fresh"])
def test_spoken_commands_keep_their_right_values_and_no_wrong_one(name):
    counts, _ = score(name)
    assert counts["right_and_kept"] >= 0.99 * counts["right"] > 80
    assert counts["wrong_but_kept"] == 0 < counts["wrong"]


def test_doubt_is_flagged():
    said = marked("book a table in [kings lynn](city) [tonight](time)")
    assert "unrelated" in project(said.tokens, said.tags, "Thanks for watching!").flags
    assert (
        "boundary_unsure"
        in project(said.tokens, said.tags, "book a table in kings lynn or tonight yeah so").flags
    )


def test_a_list_is_labelled_as_given():
    found = project(["to", "oslo", "."], ["O", "B-city", "O"], ["To", "OSLO", "!"])
    assert (found.tokens, found.tags) == (["To", "OSLO", "!"], ["O", "B-city", "O"])


def test_the_word_aligner_labels_one_word_for_one():
    said = marked("play [moonriver](track) now")
    assert project(said.tokens, said.tags, "play moon river now", "word").tags.count("O") == 3


@given(LABELLED, SENTENCES, st.sampled_from(["sound", "word"]))
def test_spans_are_legal_and_apart(labelled, heard, aligner):
    tokens, tags = labelled
    found = project(tokens, tags, heard, aligner)
    kept = [span for span in found.spans if span]
    assert found.tokens == heard
    assert spans_of(found.tags) == sorted(kept, key=lambda span: span.start)
    assert found.tags == tags_of(kept, len(heard))
    assert all(
        span is None or span.label == slot.label
        for slot, span in zip(spans_of(tags), found.spans, strict=True)
    )
    assert ("slot_lost" in found.flags) == (len(kept) < len(spans_of(tags)))


@given(LABELLED)
def test_a_perfect_hypothesis_keeps_its_tags(labelled):
    tokens, tags = labelled
    assert project(tokens, tags, tokens).tags == tags


@given(SENTENCES, SENTENCES)
def test_sameness_is_symmetric_and_a_line_up_covers_both_sides(first, second):
    assert same_value(first, second) == same_value(second, first)
    stretches = line_up(first, second, ENGLISH)
    assert [word for s in stretches for word in first[s.start : s.end]] == first
    assert [word for s in stretches for word in second[s.heard_start : s.heard_end]] == second


@pytest.mark.parametrize(
    ("one", "other"), [("1.5", "15"), ("two", "to"), ("7 am", "7 pm"), ("$5", "£5")]
)
def test_different_values_differ(one, other):
    assert not same_value(tokenise(one), tokenise(other))


def test_error_counts():
    counts = ENGLISH.error_counts(
        "set it to forty two", tokenise("set it to forty two"), " Set it to 42."
    )
    assert (counts["normalised_errors"], counts["substitutions"], counts["deletions"]) == (0, 1, 1)
    assert ENGLISH.error_counts("lights off", ["lights", "off"], "")["deletions"] == 2


def test_mismatched_lengths_are_refused():
    with pytest.raises(NoisyfsError, match="2 tokens but 1 tags"):
        project(["a", "b"], ["O"], "a b")


def test_noise_sf(data):
    assert span_f1(noise_sf(data), "sound") >= 97.8
    assert span_f1(noise_sf(data), "word") == pytest.approx(75.0, abs=0.1)
