"""Scores the recommended model on other people's few-shot protocols.

    python -m benchmarks.protocols intents [--split valid]   BANKING77 and CLINC150, 10-shot
    python -m benchmarks.protocols slots [--episodes 100]    the SNIPS episodes of Hou et al. 2020

Both read `NOISYFS_DATA_DIR`. Make design choices on `--split valid` only; `slots` has test
episodes alone.
"""

import argparse
import gzip
import json
import resource
import statistics
import time

import numpy as np
from scipy.stats import mannwhitneyu

import noisyfs
from benchmarks.outside import DATA
from noisyfs.core.markdown import table
from noisyfs.core.spans import spans_of
from noisyfs.language import ENGLISH

INTENTS = DATA / "few_shot_intents"


def read(folder):
    texts, labels = ((folder / name).read_text().splitlines() for name in ("seq.in", "label"))
    return [
        {"tokens": noisyfs.tokenise(text), "intent": label}
        for text, label in zip(texts, labels, strict=True)
    ]


def calibration_error(confidences, is_right):
    """The expected calibration error, in ten bins of equal width."""
    bins = np.minimum((10 * confidences).astype(int), 9)
    return np.abs(np.bincount(bins, confidences - is_right)).sum() / len(bins)


def intents(arguments):
    for name in ("BANKING77", "CLINC150"):
        rows, model = read(INTENTS / name / arguments.split), noisyfs.load_model()
        start = time.perf_counter()
        model.fit(read(INTENTS / name / "train_10"))
        found = model.predict(queries := [row["tokens"] for row in rows])
        seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF)[2]
        is_right = np.array([p.intent == r["intent"] for p, r in zip(found, rows, strict=True)])
        error = calibration_error(np.array([p.confidence for p in found]), is_right)
        print(
            f"{name}: accuracy {is_right.mean():.1%} of {len(rows)}, calibration error {error:.1%},"
            f" {np.mean([p.in_scope for p in found]):.1%} in scope;"
            f" {seconds:.1f} s, {peak / 1e6:.2f} GB"
        )
    others = [row["tokens"] for row in read(INTENTS / "CLINC150/oos" / arguments.split)]
    inside, outside = (
        model._classifier.classify(model.embedder, list(map(tuple, each)))[1]
        for each in (queries, others)
    )
    area = mannwhitneyu(inside, outside).statistic / len(inside) / len(outside)
    refused = np.mean([not p.in_scope for p in model.predict(others)])
    print(f"CLINC150 out of scope: AUROC {area:.1%}, {refused:.1%} of {len(others)} refused")


def episode_f1(model, episode):
    def rows(part):
        columns = zip(part["seq_ins"], part["seq_outs"], part["labels"], strict=True)
        return [
            noisyfs.Utterance.coerce({"tokens": tokens, "tags": tags, "intent": "request"}, ENGLISH)
            for tokens, tags, _ in columns
        ]

    support, queries = rows(episode["support"]), rows(episode["query"])
    model.prepare(support, queries)
    found = model.fit(support).predict([row.tokens for row in queries])
    guessed = {(n, span) for n, each in enumerate(found) for span in spans_of(each.tags)}
    gold = {(n, span) for n, row in enumerate(queries) for span in row.spans}
    return 200 * len(guessed & gold) / (len(guessed) + len(gold))


def slots(arguments):
    """The mean of the episodes' span F1 in each domain, as Hou et al. give it."""
    model, lines = noisyfs.load_model(), []
    for shots, folder in ((1, "xval_snips"), (5, "xval_snips_shot_5")):
        scores = {}
        for path in sorted((DATA / "snips_episodes" / folder).glob("*.json.gz")):
            for domain, episodes in json.loads(gzip.decompress(path.read_bytes())).items():
                chosen = episodes[: arguments.episodes]
                scores[domain] = statistics.mean(episode_f1(model, each) for each in chosen)
        scores["Mean"] = statistics.mean(scores.values())
        lines.append([shots, *(f"{score:.1f}" for score in scores.values())])
    print(table(["Shots", *scores], lines))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["intents", "slots"])
    parser.add_argument("--split", choices=["valid", "test"], default="valid")
    parser.add_argument("--episodes", type=int, default=100)
    arguments = parser.parse_args()
    {"intents": intents, "slots": slots}[arguments.job](arguments)
