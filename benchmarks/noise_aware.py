"""How much of the loss to recognition errors noise-aware fitting wins back, on SNIPS-fs.

    python benchmarks/noise_aware.py --out noisyfs-out/snips

It needs the benchmark's `asr` condition, and changes nothing in its folder.
"""

import argparse

import numpy as np
from outside import scratch_copy, with_outside_hypotheses

import noisyfs
from noisyfs.core.markdown import table
from noisyfs.scoring.bootstrap import difference
from noisyfs.scoring.metrics import METRICS, Metric

UNSEEN_VOICE = "en_US-ljspeech-medium"  # the default channel and the weights learned from another


def lines(title, benchmark, condition, seeds=None, ids=None):
    """With `ids`, only those queries of each episode count."""
    chosen = {"conditions": ["clean", condition], "seeds": seeds}
    plain, aware = (
        noisyfs.evaluate("recommended", benchmark, **chosen, noise_aware=on) for on in (False, True)
    )
    layout = plain.layout
    counted = np.array([not ids or id in ids for id in layout.utterance_ids])[layout.utterance_of]
    for name in ("slot_f1", "value_recall", "intent_accuracy"):
        (clean, aware_clean), (heard, aware_heard) = (
            [
                Metric(name, r.conditions[c].counts * counted[:, None], layout)
                for r in (plain, aware)
            ]
            for c in chosen["conditions"]
        )
        yield [
            title,
            METRICS[name][0],
            f"{clean.mean:.1f}",
            gain(clean, aware_clean),
            f"{heard.mean:.1f}",
            gain(heard, aware_heard),
            f"{(aware_heard.mean - heard.mean) / (clean.mean - heard.mean):.0%}",
        ]


def gain(before, after):
    found = difference(before, after)
    return "{:+.1f} ({:+.1f} to {:+.1f})".format(found["signed"], *found["interval"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out")
    with scratch_copy(parser.parse_args().out) as copy:
        unseen = {row["id"] for row in copy.rows("asr_hypotheses") if row["voice"] == UNSEEN_VOICE}
        rows = [
            *lines("The unseen voice", copy, "asr", ids=unseen),
            *lines("Both voices", copy, "asr"),
            *lines("The outside recogniser", with_outside_hypotheses(copy, "out"), "out", [0]),
        ]
    header = ["Queries", "Metric", "Plain, clean", "Gain", "Plain, heard", "Gain", "Loss won back"]
    print(table(header, rows))
