"""How synthetic speech and a learned channel differ from people in SLURP, and what they cost.

    python -m benchmarks.people errors
    python -m benchmarks.people cost [--channel OTHER.json]

Every other intent of SLURP-fs is for development: the channel's method was chosen on those, and
`errors` describes them. `cost` learns a channel there, and scores episodes of the other intents.
"""

import argparse
import json
import statistics
import tempfile
from collections import Counter
from pathlib import Path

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
# On the development intents, a point of the channel's WER cost 1.15 times a point of people's.
WER_SHARE = 0.87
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


def cost(options):
    folder, rows = Path(options.out or tempfile.mkdtemp()), rows_of(HELD_OUT)
    sizes = {"ways": 5, "k_support": 10, "k_query": 10, "episodes": options.episodes, "seeds": [0]}
    benchmark = noisyfs.build(rows, folder / "held-out", **sizes)
    learned_from(DEVELOPMENT).save(folder / "channel.json")
    # Each way of making noise: a channel, and the share of people's WER that it aims at.
    ways = {"channel": None, "same_wer": 1, "lower_wer": WER_SHARE}
    channels = {name: (folder / "channel.json", share) for name, share in ways.items()}
    channels |= {"other": (options.channel, None)} if options.channel else {}
    for seed in range(DRAWS):
        file = folder / "people.jsonl"
        lines = zip(rows, by_people(rows, seed), strict=True)
        file.write_text("".join(json.dumps({"id": r.id, "hypothesis": t}) + "\n" for r, t in lines))
        built = noisyfs.build_asr(benchmark, name=f"people_{seed}", hypotheses=file)
        wer = built.manifest["conditions"][f"people_{seed}"]["summary"][0]["normalised_wer"]
        for name, (path, share) in channels.items():
            speech = noisyfs.Speech(asr="simulated", asr_model=str(path), speech_seed=seed)
            noisyfs.build_asr(
                benchmark, speech, name=f"{name}_{seed}", target_wer=share and share * wer
            )
    scores, lines = noisyfs.evaluate("recommended", benchmark).summary()["conditions"], []
    for name in ("people", *channels):
        draws = [scores[f"{name}_{seed}"] for seed in range(DRAWS)]
        columns = [[each["normalised_wer"] for each in draws]]
        columns += [[-each[metric]["from_clean"]["signed"] for each in draws] for metric in METRICS]
        cells = (f"{statistics.mean(c):.2f} ± {statistics.stdev(c):.2f}" for c in columns)
        lines.append([name, *cells])
    print(table(["Hypotheses", "WER", "Accuracy lost", "Slot F1 lost"], lines))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["errors", "cost"])
    parser.add_argument("--episodes", type=int, default=60)
    parser.add_argument("--channel", help="Another channel to score, such as an earlier release's.")
    parser.add_argument("--out", help="A folder to keep the work in, so that a rerun resumes.")
    arguments = parser.parse_args()
    {"errors": errors, "cost": cost}[arguments.what](arguments)
