"""Measures what self-corrections and wrong support labels cost the recommended model.

    python -m benchmarks.robustness [--validation] [--encoder small] [--sets NAME,...]

Each set has 6-way, 10-shot episodes. With `--validation` the sets are those on which constants are
chosen: every other intent of SLURP's development set, and the pre-train and validation intents of
SNIPS, ATIS and TOP. `--without` also scores the model with its defences turned off.
"""

import argparse
import logging
import random
import re
import tempfile
from contextlib import contextmanager
from functools import cache
from unittest.mock import patch

import numpy as np

import noisyfs
from benchmarks.outside import DATA
from noisyfs.core.groups import grouped
from noisyfs.core.hashing import Draws
from noisyfs.core.markdown import table
from noisyfs.episodes.labels import WrongLabels
from noisyfs.episodes.sampler import EpisodeSampler
from noisyfs.episodes.speaking import Disfluencies, SelfCorrections, spoken_words
from noisyfs.models.recommended.practice import expanded
from noisyfs.models.recommended.practice_speech import practice_speech
from noisyfs.scoring.metrics import Metric
from noisyfs.scoring.rows import answers_for
from noisyfs.scoring.tally import layout_of, tally

WAYS, SHOTS, MOST_ROWS = 6, 10, 45
VALIDATION, FINAL = "slurp-even,snips,atis,top", "slurp-odd,slurp"
# Model-written cues that are not in the practice speech. Even ones serve for validation.
FRESH = re.findall(
    r"[^|\n]+",
    """
erase that|bear with me, it is|whoa, no|I stand corrected
that came out wrong|back up, I need|no, I lied|oh gosh, no
belay that|undo that, put|sorry, brain freeze|I got mixed up, it's
let me redo that|hmm, maybe better|not quite, more like|no, amend that to
ah, wrong|wait up, go for|that isn't correct|nix that
I confused them|oh, I misread it|to be precise|rewind, I'd say
""",
)


def pool_of(name):
    """At most 45 distinct rows of each intent that can fill an episode."""
    logging.disable(logging.WARNING)
    if name in ("snips", "atis", "top"):
        with tempfile.TemporaryDirectory() as folder:
            # A benchmark pre-trains and validates on the other two corpora.
            other = "top" if name == "snips" else "snips"
            pools = noisyfs.build(other, f"{folder}/b", episodes=1, seeds=[0]).pools()
        intents = pools["pretrain"] | pools["validation"]
        prefix = {"snips": "[A-Z][a-z]", "atis": "atis", "top": "IN:"}[name]
        rows = [row for intent, own in intents.items() if re.match(prefix, intent) for row in own]
    elif name.startswith("slurp"):
        rows = noisyfs.read_corpus(DATA / "formats/slurp/devel.jsonl")
    else:
        rows = noisyfs.read_corpus(next(DATA.glob(f"massive_dev/{name}-*.jsonl")))
    groups = sorted(grouped({r.tokens: r for r in rows}.values(), lambda r: r.intent).items())
    pool = [(i, Draws("p", i).sample(own, MOST_ROWS)) for i, own in groups if len(own) >= 2 * SHOTS]
    return dict(pool[name.endswith("odd") :: 2] if "-" in name else pool)


@cache
def phrasings(language, are_seen):
    """The generator's words, with only the cues that the model did or did not practise."""
    chance, words = random.Random(0), spoken_words(language)
    lines = practice_speech()[language.iso]["cues"].splitlines()
    seen = {expanded(line, chance) for line in lines for _ in range(1_000)}
    seen = {tuple(language.tokenise(cue)) for cue in seen}

    def is_wanted(phrasing):
        cue = phrasing.partition("{new}")[0].replace("{old}", " OLD ")
        return (tuple(language.tokenise(cue)) in seen) == are_seen

    at_once, at_end = (list(filter(is_wanted, each)) for each in (words.at_once, words.at_end))
    if language == "en" and not are_seen:
        at_once, at_end = (own + fresh(FRESH[1::2]) for own in (at_once, at_end))
    return words._replace(at_once=at_once, at_end=at_end)


def fresh(cues):
    return [f", {cue}, {{new}}" for cue in cues]


def noises(pool, is_validation):
    language = next(iter(pool.values()))[0].language
    seen = phrasings(language, True)
    unseen = phrasings(language, False)
    if is_validation:
        unseen = seen._replace(at_once=fresh(FRESH[::2]), at_end=seen.at_end + fresh(FRESH[::2]))
    return {
        "clean": None,
        "corrections, unseen cues": SelfCorrections(pool, 1, words=unseen),
        "corrections, seen cues": SelfCorrections(pool, 1, words=seen),
        "disfluency": Disfluencies(1),
        "wrong intents": WrongLabels(0.2, kinds=["intent"]),
        "wrong spans": WrongLabels(0.2, kinds=["span"]),
    }


@contextmanager
def defenceless():
    package = "noisyfs.models.recommended"
    with (
        patch(f"{package}.intents.doubted_intents", lambda *_: {}),
        patch(f"{package}.model.doubted_slots", lambda _: ()),
        patch(f"{package}.hesitations.Hesitations.fluent_places", lambda _, t: range(len(t))),
        patch(f"{package}.cues._LEAST_CUE", np.inf),
    ):
        yield


def scores(model, clean, noise):
    """Intent accuracy and slot F1; the share of wrong rows named, and of right ones."""
    episodes = [noise.on_episode(episode) for episode in clean] if noise else clean
    model.prepare({r for e in episodes for r in e.support}, {r for e in episodes for r in e.query})
    answers, marks = [], []
    for episode, truth in zip(episodes, clean, strict=True):
        answers.append(answers_for(model.fit(episode.support), episode.query))
        named = {doubted.row.id for doubted in model.doubted_rows}
        marks += [
            (a != b, a.id in named) for a, b in zip(episode.support, truth.support, strict=True)
        ]
    counts, (is_wrong, is_named) = tally(clean, episodes, answers).counts, np.array(marks).T
    means = [Metric(name, counts, layout_of(clean)).mean for name in ("intent_accuracy", "slot_f1")]
    shares = [100 * is_named[rows].mean() if rows.any() else None for rows in (is_wrong, ~is_wrong)]
    return ["" if figure is None else f"{figure:.1f}" for figure in (*means, *shares)]


def main(arguments):
    model, lines = noisyfs.load_model(encoder=arguments.encoder), []
    for name in (arguments.sets or (VALIDATION if arguments.validation else FINAL)).split(","):
        sampler = EpisodeSampler(pool := pool_of(name), "validation", SHOTS, SHOTS, WAYS)
        clean = [sampler.draw(0, number) for number in range(arguments.episodes)]
        model.follow_language(clean[0].support[0].language)
        for condition, noise in noises(pool, arguments.validation).items():
            if re.search(arguments.conditions, condition):
                lines.append([name, condition, *scores(model, clean, noise)])
                if arguments.without:
                    with defenceless():
                        lines[-1] += scores(model, clean, noise)[:2]
    header = ["Set", "Condition", "Accuracy", "Slot F1", "Wrong rows named", "Right rows named"]
    print(table(header + ["Accuracy, without", "Slot F1, without"] * arguments.without, lines))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--validation", action="store_true")
    parser.add_argument("--without", action="store_true")
    parser.add_argument("--encoder")
    parser.add_argument("--sets", help="Such as slurp, snips, or de for German MASSIVE.")
    parser.add_argument("--conditions", default="", help="Only those that match this pattern.")
    parser.add_argument("--episodes", type=int, default=40)
    main(parser.parse_args())
