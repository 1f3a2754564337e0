"""How synthetic speech and a learned channel differ from people in SLURP, and what they cost.

    python -m benchmarks.people errors
    python -m benchmarks.people share
    python -m benchmarks.people cost

Every other intent of SLURP-fs is for development: the channel's method was chosen on those,
`errors` describes them, and `share` chooses `WER_SHARE` on them. `cost` learns a channel there, and
scores episodes of the other intents.
"""

import argparse
import json
import statistics
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

import noisyfs
from noisyfs.channel.mistakes import steps_between
from noisyfs.core.hashing import Draws
from noisyfs.core.markdown import table
from noisyfs.corpus.builtin import builtin_corpora
from noisyfs.corpus.slurp import published_hypotheses
from noisyfs.language import ENGLISH

INTENTS = sorted(builtin_corpora()["slurp"]["intents"]["test"])
DEVELOPMENT, HELD_OUT = INTENTS[::2], INTENTS[1::2]
SPOKEN, DRAWS = 700, 3
SNR_DB = 2.5  # what `--target-wer 18` finds on SLURP-fs
WER_SHARE = 0.69  # of people's WER, at which the channel costs what they do
COMMON = 5.5  # the Zipf frequency of function words
METRICS = ("intent_accuracy", "slot_f1")


def rows_of(intents):
    return sorted(
        (r for r in noisyfs.read_corpus("slurp") if r.intent in intents), key=lambda r: r.id
    )


def learned_from(intents):
    recordings = published_hypotheses()
    pairs = [(row.text, heard.text) for row in rows_of(intents) for heard in recordings[row.id]]
    return noisyfs.learn_channel(pairs, "en")


def by_people(rows, seed):
    recordings = published_hypotheses()
    return [Draws("recording", seed, row.id).choice(recordings[row.id]).text for row in rows]


def describe(rows, hypotheses):
    """The WER, and shares in percent: of utterances, of each kind of word, and of the mistakes."""
    hits, totals = Counter(), Counter()

    def count(name, is_hit):
        hits[name] += is_hit
        totals[name] += 1

    for row, text in zip(rows, hypotheses, strict=True):
        tags, was_wrong, is_faultless = iter(row.tags), False, True
        for said, heard in steps_between(row.tokens, tuple(ENGLISH.tokenise(text)), ENGLISH):
            is_wrong = said != heard and not (said and heard and ENGLISH.same_value(said, heard))
            for word, tag in zip(said, tags, strict=False):
                is_common = ENGLISH.zipf_frequency(word) >= COMMON
                count("Values" if tag != "O" else "Common" if is_common else "Other", is_wrong)
                if was_wrong:
                    count("After an error", is_wrong)
            if is_wrong and said:
                count("Deletions", not heard)
            was_wrong, is_faultless = is_wrong, is_faultless and not is_wrong
        count("No error", is_faultless)
    names = ("No error", "After an error", "Values", "Other", "Common", "Deletions")
    wer = ENGLISH.normalised_wer([row.text for row in rows], hypotheses)
    return {"WER": f"{wer:.1f}"} | {
        name: f"{100 * hits[name] / totals[name]:.0f}" for name in names
    }


def errors(_):
    rows, halves = (
        Draws("sample").sample(rows_of(DEVELOPMENT), SPOKEN),
        (DEVELOPMENT[::2], DEVELOPMENT[1::2]),
    )
    channels = [learned_from(half) for half in halves]
    spoken = noisyfs.transcribe(rows, noisyfs.Speech(snr_db=SNR_DB))
    simulated = [
        channels[row.intent in halves[0]].hear(row.text, seed)
        for seed in range(DRAWS)
        for row in rows
    ]
    found = {
        "People": describe(
            rows * DRAWS, [t for seed in range(DRAWS) for t in by_people(rows, seed)]
        ),
        "Synthetic speech": describe(rows, [row["hypothesis"] for row in spoken]),
        "Channel, from other intents": describe(rows * DRAWS, simulated),
    }
    print(table(["Hypotheses", *found["People"]], [[n, *s.values()] for n, s in found.items()]))


def losses(learned_on, scored_on, shares, episodes):
    """WER, accuracy lost and slot F1 lost in each draw: by people, and by a channel at each share.

    A share is of people's WER; None leaves the channel's own.
    """
    folder, rows = Path(tempfile.mkdtemp()), rows_of(scored_on)
    sizes = {"ways": 5, "k_support": 10, "k_query": 10, "episodes": episodes, "seeds": [0]}
    benchmark = noisyfs.build(rows, folder / "benchmark", **sizes)
    learned_from(learned_on).save(channel := folder / "channel.json")
    for seed in range(DRAWS):
        file = folder / "people.jsonl"
        lines = zip(rows, by_people(rows, seed), strict=True)
        file.write_text("".join(json.dumps({"id": r.id, "hypothesis": t}) + "\n" for r, t in lines))
        built = noisyfs.build_asr(benchmark, name=f"people_{seed}", hypotheses=file)
        wer = built.manifest["conditions"][f"people_{seed}"]["summary"][0]["normalised_wer"]
        speech = noisyfs.Speech(asr="simulated", asr_model=str(channel), speech_seed=seed)
        for name, share in shares.items():
            noisyfs.build_asr(
                benchmark, speech, name=f"{name}_{seed}", target_wer=share and share * wer
            )
    scores = noisyfs.evaluate("recommended", benchmark).summary()["conditions"]
    return {
        name: [
            [each["normalised_wer"], *(-each[m]["from_clean"]["signed"] for m in METRICS)]
            for each in (scores[f"{name}_{seed}"] for seed in range(DRAWS))
        ]
        for name in ("people", *shares)
    }


def show(found):
    lines = [
        [name, *(f"{np.mean(c):.2f} ± {np.std(c, ddof=1):.2f}" for c in np.transpose(draws))]
        for name, draws in found.items()
    ]
    print(table(["Hypotheses", "WER", "Accuracy lost", "Slot F1 lost"], lines))


def share(options):
    """Each half of the development intents is scored with a channel learned from the other."""
    halves = DEVELOPMENT[::2], DEVELOPMENT[1::2]
    first, second = (
        losses(*pair, {"same_wer": 1}, options.episodes // 2) for pair in (halves, halves[::-1])
    )
    show(found := {name: first[name] + second[name] for name in first})
    wer, *costs = np.mean(found["same_wer"], axis=0) / np.mean(found["people"], axis=0)
    print(f"WER_SHARE = {wer / statistics.geometric_mean(costs):.2f}")


def cost(options):
    shares = {"channel": None, "same_wer": 1, "lower_wer": WER_SHARE}
    show(losses(DEVELOPMENT, HELD_OUT, shares, options.episodes))


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (errors, share, cost)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--episodes", type=int, default=60)
    arguments = parser.parse_args()
    jobs[arguments.job](arguments)
