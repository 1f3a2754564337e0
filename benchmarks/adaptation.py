"""The poster's table, on SNIPS with an outside recogniser's hypotheses.

    python -m benchmarks.adaptation                      # the table, on the test split
    python -m benchmarks.adaptation --split valid --rows "Poster" --seeds 1 --set size=96

Each run is added to `--log` as it ends, and is not repeated. The hypotheses have no labels of their
own, so the oracles' labels and those of the heard test rows are projected.
"""

import argparse
import json
import statistics
import time
from functools import cache
from pathlib import Path

import noisyfs
from benchmarks.outside import DATA, outside_pairs
from noisyfs.core.hashing import Draws
from noisyfs.core.markdown import table
from noisyfs.models.adaptation.training import train_tagger
from noisyfs.models.settings import AdaptSettings
from noisyfs.scoring.rows import answers_for, score_rows

TRAINING_ROWS = 7_205  # as many as the poster had
MAIN_ROWS = ("Transcripts", "Poster")
PLAIN = {"adversarial": False}
ROWS = {
    "Oracle: labelled ASR output": {"system": "oracle-asr"},
    "Oracle: labelled transcripts and ASR output": {"system": "oracle-both"},
    "Transcripts only": {"system": "transcripts"},
    "Transcripts and projected labels": {"system": "projected"},
    "Tied encoders, S2S": {"system": "tied", "reconstruction": "s2s"},
    "W2W": {"reconstruction": "w2w", **PLAIN},
    "S2S": {"reconstruction": "s2s", **PLAIN},
    "BLM": PLAIN,
    "BLM, separate networks": {"system": "separate"},
    "Poster's method: BLM and adversary": {},
}


@cache
def rows_of(split, aligner="sound"):
    """The split as said, and as heard with projected labels."""
    said = list(noisyfs.read_corpus(DATA / "snips" / {"valid": "dev"}.get(split, split)))
    pairs = list(zip(said, outside_pairs(split), strict=True))
    pairs = Draws("adaptation").sample(pairs, TRAINING_ROWS)
    heard = []
    for row, (_, hypothesis) in pairs:
        found = noisyfs.project(row.tokens, row.tags, hypothesis, aligner)
        heard.append(noisyfs.Utterance(row.id, hypothesis, found.tokens, found.tags, row.intent))
    return [row for row, _ in pairs], heard


def run(settings, split):
    # The poster's second baseline aligns by words; the oracles have the test labels' aligner.
    said, heard = rows_of("train", "sound" if "oracle" in settings.system else "word")
    labelled = {"oracle-asr": heard, "oracle-both": said + heard, "projected": said + heard}
    unlabelled = [[row.tokens for row in rows if settings.reconstructs] for rows in (said, heard)]
    start = time.process_time()
    model = train_tagger(settings, labelled.get(settings.system, said), *unlabelled)
    found = {"cpu_seconds": round(time.process_time() - start)}
    for name, rows in zip(("said", "heard"), rows_of(split), strict=True):
        found[name] = score_rows(rows_of(split)[0], rows, answers_for(model, rows))
    return found


def spread(values):
    deviation = f" ± {statistics.stdev(values):.1f}" if len(values) > 1 else ""
    return f"{statistics.mean(values):.1f}{deviation}"


def main(options):
    log, changes = Path(options.log), dict(part.split("=") for part in options.set)
    done = dict(map(json.loads, log.read_text().splitlines())) if log.exists() else {}
    lines = []
    for title in (title for title in ROWS if any(map(title.startswith, options.rows))):
        runs = []
        for seed in range(options.seeds or (3 if title.startswith(MAIN_ROWS) else 1)):
            given = ROWS[title] | {name: json.loads(value) for name, value in changes.items()}
            settings = AdaptSettings(**given, seed=seed)
            if (key := f"{options.split} {settings}") not in done:
                done[key] = run(settings, options.split)
                with log.open("a") as file:
                    file.write(json.dumps([key, done[key]]) + "\n")
            runs.append(done[key])
        scores = (spread([r[side]["plain_slot_f1"] for r in runs]) for side in ("heard", "said"))
        lines.append([title, *scores, len(runs), runs[0]["cpu_seconds"]])
    print(table(["System", "F1, ASR output", "F1, transcripts", "Seeds", "CPU seconds"], lines))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=["valid", "test"], default="test")
    parser.add_argument(
        "--rows", nargs="+", default=[""], help="How the wanted rows' titles begin."
    )
    parser.add_argument("--seeds", type=int, help="[default: 3 for the main rows, else 1]")
    parser.add_argument("--set", nargs="*", default=[], metavar="SETTING=VALUE")
    parser.add_argument("--log", default="adaptation.jsonl")
    main(parser.parse_args())
