"""The error channel beside the speech that it stands in for.

    python benchmarks/channel.py speed
    python benchmarks/channel.py errors --out noisyfs-out/snips --episodes 30
    python benchmarks/channel.py default    # learn the shipped channel again

`errors` needs the benchmark's `asr` condition, and changes nothing in its folder.
"""

import argparse
import os
import tempfile
import time

from outside import all_outside_pairs, scratch_copy, with_outside_hypotheses

import noisyfs
from noisyfs.channel.model import DEFAULT_FILE
from noisyfs.core.hashing import Draws
from noisyfs.core.markdown import table
from noisyfs.language.tokens import text_key
from noisyfs.models.recommended.practice import practice_corpus
from noisyfs.speech.engines import round_trip

SPOKEN, SIMULATED = 100, 3_000


def default(_):
    """In one voice, which leaves the other default voice unseen for measurements."""
    rows = [row for group in practice_corpus().values() for r in group.values() for row in r[:32]]
    heard = noisyfs.transcribe(rows, noisyfs.Speech(voices=["en_US-john-medium"]))
    noisyfs.learn_channel((row["reference"], row["hypothesis"]) for row in heard).save(
        DEFAULT_FILE, overwrite=True
    )


def speed(_):
    """Models and word lists are loaded first on both sides; no text has been seen by either."""
    texts = sorted({row.text for row in noisyfs.read_corpus("snips")})
    texts = Draws("speed").sample(texts, SPOKEN + SIMULATED)
    with tempfile.TemporaryDirectory() as cache:
        os.environ["NOISYFS_CACHE_DIR"] = cache
        trip, channel = round_trip(noisyfs.Speech()), noisyfs.Channel.load()
        trip.hear([trip.request("warming up")])
        channel.hear("warming zorblat quuxes", strength=30)
        start = time.perf_counter()
        trip.hear([trip.request(text) for text in texts[:SPOKEN]])
        real, start = SPOKEN / (time.perf_counter() - start), time.perf_counter()
        for text in texts[SPOKEN:]:
            channel.hear(text)
        simulated = SIMULATED / (time.perf_counter() - start)
    print(f"Speech on all cores: {real:.2f}/s. The channel on one: {simulated:,.0f}/s.")
    print(f"The channel is {simulated / real:,.0f}x")


def errors(options):
    with scratch_copy(options.out) as benchmark:
        # A learned channel hears only texts that it has not seen.
        rows = benchmark.rows("asr_hypotheses")
        asked = {text_key(row.text) for e in first(benchmark, options) for row in e.query}
        sources = {"own": [(row["reference"], row["hypothesis"]) for row in rows]}
        channels = {"asr": None, "shipped": ""}
        if benchmark.manifest["dataset"] == "snips":
            sources["outside"] = all_outside_pairs()
            with_outside_hypotheses(benchmark, "outside")
            channels["outside"] = None
        for name, pairs in sources.items():
            path = benchmark.folder / f"{name}.json"
            noisyfs.learn_channel([p for p in pairs if text_key(p[0]) not in asked]).save(path)
            channels[f"learned_from_{name}"] = str(path)
        for name, path in channels.items():
            if path is not None:
                speech = noisyfs.Speech(asr="simulated", asr_model=path or None)
                benchmark = noisyfs.build_asr(benchmark, speech, name=name)
        chosen = {"seeds": [0], "episodes": options.episodes, "conditions": ["clean", *channels]}
        result = noisyfs.evaluate("recommended", benchmark, **chosen, noise_aware=False)
        lines = [[name, *mix(benchmark, name, asked), *losses(result, name)] for name in channels]
    header = "Hypotheses|Normalised WER|WER|Substitutions|Deletions|Insertions|Accuracy|Slot F1"
    print(f"{len(asked):,} utterances")
    print(table([*header.split("|"), "Value recall"], lines))


def first(benchmark, options):
    return [episode for episode in benchmark.episodes() if episode.seed == 0][: options.episodes]


def mix(benchmark, name, asked):
    rows = [r for r in benchmark.rows(f"{name}_hypotheses") if text_key(r["reference"]) in asked]

    def rate(columns, of="words"):
        return f"{100 * sum(r[c] for r in rows for c in columns) / sum(r[of] for r in rows):.1f}"

    kinds = ["substitutions", "deletions", "insertions"]
    return [
        rate(["normalised_errors"], "normalised_words"),
        rate(kinds),
        *(rate([k]) for k in kinds),
    ]


def losses(result, name):
    metrics = ("intent_accuracy", "slot_f1", "value_recall")
    return [f"{result.scores(name)[metric]['from_clean']['signed']:+.1f}" for metric in metrics]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["speed", "errors", "default"])
    parser.add_argument("--out")
    parser.add_argument("--episodes", type=int, default=30)
    arguments = parser.parse_args()
    {"speed": speed, "errors": errors, "default": default}[arguments.what](arguments)
