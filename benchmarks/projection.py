"""Scores the aligners on labelled pairs, and counts their flags on an outside recogniser's output.

NOISYFS_DATA_DIR=... python -m benchmarks.projection [--show 40]
"""

import argparse
import csv
import os
import time
from collections import Counter
from pathlib import Path

from noisyfs import project
from noisyfs.core.hashing import Draws
from noisyfs.core.spans import spans_of
from noisyfs.corpus.read import read_corpus

DATA = Path(os.environ.get("NOISYFS_DATA_DIR", "data"))


def words(path):
    return [line.split() for line in path.read_text().splitlines()]


def noise_sf(data=DATA):
    """Reference tokens and tags, and heard tokens and tags."""
    names = "clean_test/seq.in", "clean_test/seq.out", "speech/seq.in", "speech/seq.out"
    return list(zip(*(words(data / "noise_sf" / name) for name in names), strict=True))


def misspelt_atis():
    """Typing errors with labels on both sides. Nothing was tuned on these."""
    clean = read_corpus(DATA / "atis/test")
    path = DATA / "real_world_noise/atis/misspellings/treatment_test.tsv"
    rows = [int(line[0].removeprefix("test-")) for line in words(path)[1:]]
    pairs = zip((clean[row] for row in rows), read_corpus(path), strict=True)
    return [(said.tokens, said.tags, typed.tokens, typed.tags) for said, typed in pairs]


def span_f1(pairs, aligner):
    right = total = 0
    for tokens, tags, heard, gold_tags in pairs:
        gold = spans_of(gold_tags)
        found = spans_of(project(tokens, tags, heard, aligner).tags)
        right += len(set(gold) & set(found))
        total += len(gold) + len(found)
    return 200 * right / total


def marked(tokens, tags):
    tokens = list(tokens)
    for label, start, end in spans_of(tags):
        tokens[start] = "[" + tokens[start]
        tokens[end - 1] += f"]({label})"
    return " ".join(tokens)


def outside_hypotheses(show):
    pairs = []
    for split, name in ("train", "train"), ("dev", "valid"), ("test", "test"):
        with (DATA / f"asr_snips_spokenvec/snips_tts_asr/{name}.csv").open() as file:
            heard = [row["text"] for row in csv.DictReader(file)]
        pairs += zip(read_corpus(DATA / "snips" / split), heard, strict=True)
    start = time.perf_counter()
    results = [project(said.tokens, said.tags, heard) for said, heard in pairs]
    milliseconds = 1000 * (time.perf_counter() - start) / len(pairs)
    flags = Counter(flag for result in results for flag in result.flags)
    print(f"{len(pairs):,} outside hypotheses, {milliseconds:.2f} ms each: {dict(flags)}")
    for index in Draws(show).sample(range(len(pairs)), show):
        said, result = pairs[index][0], results[index]
        print(marked(said.tokens, said.tags))
        print("  ", marked(result.tokens, result.tags), result.flags)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--show", type=int, default=0, help="print a sample of the projections")
    options = parser.parse_args()
    for title, pairs in ("Noise-SF", noise_sf()), ("Misspelt ATIS", misspelt_atis()):
        scores = ", ".join(f"{name} {span_f1(pairs, name):.1f}" for name in ("word", "sound"))
        print(f"{title}, {len(pairs)} pairs, span F1: {scores}")
    outside_hypotheses(options.show)
