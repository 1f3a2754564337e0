"""Our text noise beside the real noisy sets of Sengupta, Krone and Mansour (2021).

    python -m benchmarks.text_noise

Our noise is put on the same utterances, at the rate that changes as many words. The recommended
model is fitted to ten training rows of each intent, five times over.
"""

import statistics

from Levenshtein import editops
from rapidfuzz.fuzz import ratio
from rapidfuzz.process import extractOne

import noisyfs
from benchmarks.outside import DATA
from noisyfs.core.groups import grouped
from noisyfs.core.hashing import Draws
from noisyfs.core.markdown import table
from noisyfs.episodes.textnoise import TextNoise
from noisyfs.scoring.rows import answers_for, score_rows

SETS = {
    "atis/misspellings": "typo",
    "snips/abbreviations": "abbreviation",
    "atis/allcaps": "case",
    "snips/allcaps": "case",
}
METRICS = ("intent_accuracy", "slot_f1")
SHOTS, SUPPORTS = 10, 5


def paired(name, intents):
    """The originals, found by their text, and the noisy rows."""
    corpus = name.partition("/")[0]
    originals = [row for s in ("dev", "test") for row in noisyfs.read_corpus(DATA / corpus / s)]
    texts = [" ".join(row.tokens) for row in originals]
    noisy = noisyfs.read_corpus(DATA / "real_world_noise" / name / "treatment_test.tsv")
    pairs = [(originals[nearest(row, texts)], row) for row in noisy]
    return zip(*((a, b) for a, b in pairs if a.intent == b.intent in intents), strict=True)


def nearest(row, texts):
    return extractOne(" ".join(row.tokens), texts, scorer=ratio)[2]


def changed(clean, noisy):
    edits = sum(len(editops(a.tokens, b.tokens)) for a, b in zip(clean, noisy, strict=True))
    return edits / sum(len(row.tokens) for row in clean)


def main():
    model, lines = noisyfs.load_model(), []
    for name, mode in SETS.items():
        train = noisyfs.read_corpus(DATA / name.partition("/")[0] / "train")
        pool = {i: g for i, g in grouped(train, lambda r: r.intent).items() if len(g) >= 2 * SHOTS}
        clean, real = paired(name, pool)
        most = changed(clean, list(map(TextNoise(mode, 1), clean)))
        share = 1 if mode == "case" else changed(clean, real)
        rate = min(1, round(share / most, 2))
        versions = {"clean": clean, "real": real, "ours": list(map(TextNoise(mode, rate), clean))}
        scores = {version: [] for version in versions}
        for seed in range(SUPPORTS):
            model.fit([r for i, rows in pool.items() for r in Draws(seed, i).sample(rows, SHOTS)])
            for version, rows in versions.items():
                scores[version].append(score_rows(clean, rows, answers_for(model, rows)))
        mean = {(v, m): statistics.mean(s[m] for s in scores[v]) for v in versions for m in METRICS}
        cells = [
            " / ".join(f"{mean[version, m] - mean['clean', m]:+.1f}" for m in METRICS)
            for version in ("real", "ours")
        ]
        lines.append([name, len(clean), f"{share:.0%}", f"{mode} at {rate:g}", *cells])
    print(table(["Real set", "Rows", "Words changed", "Ours", "Real change", "Our change"], lines))


if __name__ == "__main__":
    main()
