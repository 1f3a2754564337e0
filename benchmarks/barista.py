"""Command acceptance on people's coffee orders in kitchen noise, for each way to deploy a repair.

    NOISYFS_DATA_DIR=... python -m benchmarks.barista [--agent 50] [--snrs 6,15] [--off-menu]

The repair and the recommended model both come from one of Picovoice's Dialogflow agents.
`--off-menu` hides a quarter of the values, and counts how many of those are replaced.
"""

import json
import random
import time
from collections import Counter, defaultdict
from functools import cache
from statistics import fmean

import click
import numpy as np

import noisyfs
from benchmarks.learn_repair import is_heard
from benchmarks.outside import DATA
from noisyfs.assistant.statistics import share
from noisyfs.cli.options import numbers
from noisyfs.core.hashing import Draws
from noisyfs.speech.audio import read_audio

LABELS = json.loads((DATA / "barista/labels.json").read_text())
SNRS_DB = (6, 9, 12, 15, 18, 21, 24)
_FRAME = 2_048


@cache
def _kitchen() -> np.ndarray:
    return read_audio(DATA / "barista/kitchen.flac", 600)


def _peak_energy(samples: np.ndarray) -> float:
    frames = samples[: len(samples) // _FRAME * _FRAME].reshape(-1, _FRAME)
    return float((frames**2).sum(axis=1).max())


def mixed(name: str, snr_db: int) -> np.ndarray:
    """A recording in kitchen noise, as Picovoice mixes it: by the loudest frame of each."""
    speech = read_audio(DATA / "barista/clips" / name)
    start = random.Random(f"{name} {snr_db}").randrange(len(_kitchen()) - len(speech))
    noise = _kitchen()[start : start + len(speech)]
    gain = np.sqrt(_peak_energy(speech) / (_peak_energy(noise) * 10 ** (snr_db / 10)))
    samples = speech + gain * noise
    return (samples / (2 * np.abs(samples).max())).astype(np.float32)


def is_accepted(row: dict, label: dict) -> bool:
    """Whether a row of `parse` has the intent and just the slots of its label, all resolved."""
    slots = sorted((slot["slot"], str(slot["resolved"])) for slot in row["slots"])
    return row["intent"] == label["intent"] and slots == sorted(label["slots"].items())


def acceptance(corpus: noisyfs.Corpus, snrs: list[int]) -> None:
    repair = noisyfs.Repair.from_corpus(corpus)
    whole = noisyfs.Pipeline("whisper", repair, noisyfs.load_model().fit(corpus))
    plain, unmended = (
        noisyfs.Pipeline("whisper"),
        whole.with_repair(repair.with_strengths(resolve=0)),
    )
    outcomes, seconds = defaultdict(lambda: defaultdict(list)), Counter()
    for snr_db in snrs:
        for name, label in LABELS.items():
            samples, start = mixed(name, snr_db), time.thread_time()
            text, middle = plain.hear(audio=samples).text, time.thread_time()
            checked = whole.hear(text, audio=samples)
            seconds.update(plain=middle - start, whole=time.thread_time() - start)
            rows = {
                "No repair": unmended.parse(text),
                "Text alone": whole.parse(text),
                "With audio": whole.understand([checked])[0],
            }
            for way, row in rows.items():
                outcomes[way][snr_db].append(is_accepted(row, label))
            if not outcomes["With audio"][snr_db][-1]:
                click.echo(
                    (snr_db, name[:8], text, checked.rewriting.text, label["slots"]), err=True
                )
    print("Repair", *(f"{snr_db} dB" for snr_db in snrs), "Mean", sep=" | ")
    for way, rows in outcomes.items():
        overall = share([each for row in rows.values() for each in row], [*LABELS] * len(snrs))
        mean = "{:.1f} ({:.1f} to {:.1f})".format(overall["mean"], *overall["interval"])
        print(way, *(f"{100 * fmean(row):.1f}" for row in rows.values()), mean, sep=" | ")
    print(f"With audio, {seconds['whole'] / seconds['plain']:.2f}x the CPU time of recognition")


def off_menu(corpus: noisyfs.Corpus, snrs: list[int]) -> None:
    """Hide each quarter of each slot's values in turn, with the examples that have them."""
    full, plain, counts = noisyfs.Repair.from_corpus(corpus), noisyfs.Pipeline("whisper"), Counter()
    menu = {slot: list(full.catalogue.values(slot)) for slot in full.catalogue.slots}
    shuffled = {slot: Draws(slot).sample(values, len(values)) for slot, values in menu.items()}
    quarters = [{slot: values[n::4] for slot, values in shuffled.items()} for n in range(4)]
    repairs = [full.without(hidden) for hidden in quarters]
    for snr_db in snrs:
        for name, label in LABELS.items():
            text = plain.hear(audio=(samples := mixed(name, snr_db))).text
            for hidden, repair in zip(quarters, repairs, strict=True):
                own = label["slots"].items()
                if not (
                    unlisted := [(s, v) for s, v in own if v in hidden[s] and is_heard(v, text)]
                ):
                    continue
                for way, audio in (("Text alone", None), ("With audio", samples)):
                    mended = repair.fix(text, audio=audio)
                    replaced = [value for _, value in unlisted if not is_heard(value, mended)]
                    counts.update({(way, "heard"): len(unlisted), (way, "replaced"): len(replaced)})
                    if replaced:
                        click.echo((way, text, mended), err=True)
    for way in ("Text alone", "With audio"):
        print(f"{way}: {counts[way, 'replaced']} replaced, of {counts[way, 'heard']} heard rightly")


@click.command(help=__doc__)
@click.option("--agent", type=click.Choice(["432", "50"]), default="432")
@click.option("--snrs", type=numbers, default=",".join(map(str, SNRS_DB)))
@click.option("--off-menu", "hides_values", is_flag=True)
def main(agent: str, snrs: list[int], hides_values: bool) -> None:
    corpus = noisyfs.read_corpus(DATA / f"formats/dialogflow/barista_{agent}.zip")
    (off_menu if hides_values else acceptance)(corpus, snrs)


if __name__ == "__main__":
    main()
