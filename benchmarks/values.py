"""Scores projection and `same_value` on spoken commands that are full of numbers and units.

    python -m benchmarks.values           # score the labelled hypotheses, and list each miss
    python -m benchmarks.values --speak   # speak the commands again, and print what has changed

The commands in `spoken_values/` are model-written, and were spoken by Piper and recognised by
Whisper. The hypotheses are model-labelled: a slot is marked where its value was heard right, and
left out where it was not.
"""

import argparse
from collections import Counter
from pathlib import Path

import noisyfs
from noisyfs.corpus.formats.markup import parse_rasa
from noisyfs.language import ENGLISH
from noisyfs.language.values import same_value

FOLDER = Path(__file__).with_name("spoken_values")


def labelled(name):
    """Each reference, and its hypothesis with the right values marked."""
    lines = (FOLDER / f"{name}.tsv").read_text(encoding="utf-8").splitlines()[1:]
    return [
        [
            noisyfs.Utterance.from_pieces(parse_rasa(text), "command", language=ENGLISH)
            for text in line.split("\t")
        ]
        for line in lines
    ]


def kept(said, heard_text):
    """The values that noisyfs counts as kept, each with the tokens that it finds them on."""
    found = noisyfs.project(said.tokens, said.tags, heard_text)
    values = [span and tuple(found.tokens[span.start : span.end]) for span in found.spans]
    pairs = zip(said.values, values, strict=True)
    return Counter((label, new) for (label, old), new in pairs if new and same_value(old, new))


def score(name):
    """Counts of hypotheses, and those on which noisyfs and the labels disagree."""
    counts, misses = Counter(), []
    for said, heard in labelled(name):
        found, right = kept(said, heard.text), Counter(heard.values)
        if right.total() == len(said.spans):
            counts.update(right=1, right_and_kept=found == right)
        else:
            labels = Counter(label for label, _ in found.elements())
            is_flattered = bool(labels - Counter(label for label, _ in heard.values))
            counts.update(wrong=1, wrong_but_kept=is_flattered)
        if found != right:
            misses.append(f"{said.text} | {heard.text} | kept: {list(found)}")
    return counts, misses


def speak(name):
    pairs = labelled(name)
    for (said, heard), row in zip(
        pairs, noisyfs.transcribe([said for said, _ in pairs]), strict=True
    ):
        if row["hypothesis"].strip() != heard.text:
            print(f"{said.text} | was: {heard.text} | now: {row['hypothesis'].strip()}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--speak", action="store_true")
    options = parser.parse_args()
    for path in sorted(FOLDER.glob("*.tsv")):
        if options.speak:
            speak(path.stem)
        else:
            counts, misses = score(path.stem)
            print(f"{path.stem}: {dict(counts)}", *misses, sep="\n  ")
