"""Command acceptance on people's coffee orders in kitchen noise, with and without a repair.

    NOISYFS_DATA_DIR=... python benchmarks/barista.py FOLDER [--agent 50] [--snrs 6,15] [--steps]

It runs `harden` with default settings on one of Picovoice's Dialogflow agents, and fits the
recommended model on it. Speech is cached, so a run that is stopped resumes. FOLDER gets the repair,
the mixed clips, and a file of the commands that failed under each step.
"""

import json
import logging
import os
import random
from functools import cache
from pathlib import Path
from statistics import fmean

import click
import numpy as np

import noisyfs
from noisyfs.assistant.acceptance import is_accepted
from noisyfs.assistant.nlu import open_nlu
from noisyfs.assistant.options import AssistantOptions
from noisyfs.assistant.statistics import share
from noisyfs.cli.options import numbers
from noisyfs.core.files import write_file, write_json
from noisyfs.language.wer import normalised_wer
from noisyfs.models.answers import Answer, SlotValue, read_answer
from noisyfs.repair.file import Repair, load_repair
from noisyfs.speech.audio import encode, read_audio
from noisyfs.speech.recordings import recognise_files

DATA = Path(os.environ["NOISYFS_DATA_DIR"])
LABELS = json.loads((DATA / "barista/labels.json").read_text())
SNRS_DB = (6, 9, 12, 15, 18, 21, 24)
_FRAME = 2_048


@cache
def _kitchen() -> np.ndarray:
    return read_audio(DATA / "barista/kitchen.flac", 600)


def _peak_energy(samples: np.ndarray) -> float:
    frames = samples[: len(samples) // _FRAME * _FRAME].reshape(-1, _FRAME)
    return float((frames**2).sum(axis=1).max())


def mixed(name: str, snr_db: int | None) -> np.ndarray:
    """A recording in kitchen noise, as Picovoice mixes it: by the loudest frame of each."""
    speech = read_audio(DATA / "barista/clips" / name)
    if snr_db is None:
        return speech
    start = random.Random(f"{name} {snr_db}").randrange(len(_kitchen()) - len(speech))
    noise = _kitchen()[start : start + len(speech)]
    gain = np.sqrt(_peak_energy(speech) / (_peak_energy(noise) * 10 ** (snr_db / 10)))
    samples = speech + gain * noise
    return (samples / (2 * np.abs(samples).max())).astype(np.float32)


def clips(folder: Path, snr_db: int) -> list[Path]:
    """The files of all the recordings at one SNR, in the order of `LABELS`."""
    paths = [folder / f"{snr_db}dB" / Path(name).with_suffix(".flac") for name in LABELS]
    for name, path in zip(LABELS, paths, strict=True):
        if not path.exists():
            write_file(path, encode(mixed(name, snr_db)))
    return paths


def heard(paths: list[Path], repair: Repair | None) -> list[str]:
    """What Whisper writes for each file, when the repair biases it."""
    is_biased = repair and (repair.strengths.prompt or repair.strengths.fusion)
    speech = noisyfs.Speech(repair=repair if is_biased else None)
    return [ranked[0] for ranked in recognise_files(paths, speech)]


def steps_of(repair: Repair) -> dict[str, Repair | None]:
    """The repair with one more step turned on at a time."""
    return {
        "no repair": None,
        "fix": repair.with_strengths(prompt=0, fusion=0),
        "fix + prompt": repair.with_strengths(fusion=0),
        "fix + fusion": repair.with_strengths(prompt=0),
        "whole repair": repair,
    }


def answerer(agent: Path, endpoint: str | None):
    """A function from texts and a repair to answers, by an endpoint or the recommended model.

    With no repair, the model's slots are looked up as written, as other NLUs do.
    """
    corpus = noisyfs.read_corpus(agent)
    nlu = open_nlu(AssistantOptions(endpoint=endpoint), corpus)
    fitted = cache(lambda: noisyfs.load_model().fit(corpus))
    fit_plain = cache(lambda: endpoint or nlu.fit(corpus, corpus.listed))

    def answers(texts: list[str], repair: Repair | None) -> list[Answer]:
        if repair and not endpoint:
            return list(map(resolved, noisyfs.parse(fitted(), texts, repair)))
        fit_plain()
        return nlu.answers(map(repair.fix, texts) if repair else texts)

    return answers


def resolved(row: dict) -> Answer:
    """A row of `parse`, in which a slot that is not resolved counts as wrong."""
    return Answer(
        row["intent"], tuple(SlotValue(s["slot"], str(s["resolved"])) for s in row["slots"])
    )


def score(answers, repair: Repair | None, folder: Path, snrs: list[int], errors: Path) -> str:
    """A row of the table: acceptance at each SNR, then the mean with its interval over clips."""
    outcomes, failed = {}, []
    for snr_db in snrs:
        texts = heard(clips(folder, snr_db), repair)
        outcomes[snr_db] = []
        for (name, label), text, answer in zip(
            LABELS.items(), texts, answers(texts, repair), strict=True
        ):
            outcomes[snr_db].append(is_accepted(read_answer(label), answer))
            if not outcomes[snr_db][-1]:
                found = {"intent": answer.intent, "slots": [v[:2] for v in answer.values]}
                failed.append(
                    {"clip": name, "snr_db": snr_db, "text": text, "label": label, "found": found}
                )
        write_json(errors, failed)
    overall = share([each for row in outcomes.values() for each in row], [*LABELS] * len(snrs))
    cells = [f"{100 * fmean(row):.1f}" for row in outcomes.values()]
    return " | ".join(
        [*cells, "{:.1f} ({:.1f} to {:.1f})".format(overall["mean"], *overall["interval"])]
    )


def other_speech(answers, repair: Repair) -> str:
    """What the repair does to smart-home commands, which it should leave alone."""
    folder = DATA / "speech/commands/en"
    index = [json.loads(line) for line in (folder / "index.jsonl").read_text().splitlines()]
    paths, references = [folder / row["audio"] for row in index], [r["reference"] for r in index]
    plain, biased = heard(paths, None), heard(paths, repair)
    wers = [normalised_wer(references, texts) for texts in (plain, list(map(repair.fix, biased)))]
    slots = [v for answer in answers(biased, repair) for v in answer.values if v.value != "None"]
    return f"{len(index)} smart-home commands: WER {wers[0]:.1f}, {wers[1]:.1f}; slots {slots}"


@click.command(help=__doc__)
@click.argument("folder", type=Path)
@click.option("--agent", type=click.Choice(["432", "50"]), default="432")
@click.option("--snrs", type=numbers, default=",".join(map(str, SNRS_DB)))
@click.option("--steps", is_flag=True, help="Also turn the repair's steps on one at a time.")
@click.option("--endpoint", help="Score Rasa at this URL in place of the recommended model.")
def main(folder: Path, agent: str, snrs: list[int], steps: bool, endpoint: str | None) -> None:
    logging.basicConfig(level=logging.WARNING, format="%(message)s")
    source = DATA / f"formats/dialogflow/barista_{agent}.zip"
    file = folder / f"barista_{agent}.repair.json"
    if not file.exists():
        noisyfs.harden(source, folder / f"barista_{agent}.jsonl", repair_out=file)
    repair, answers = load_repair(file), answerer(source, endpoint)
    print(repair.strengths, repair.check)
    print("Step", *(f"{snr_db} dB" for snr_db in snrs), "Mean", sep=" | ")
    for name, step in steps_of(repair).items():
        if steps or step is repair:
            errors = folder / f"errors, {agent}, {name}{', endpoint' * bool(endpoint)}.json"
            print(name, score(answers, step, folder, snrs, errors), sep=" | ", flush=True)
    if not endpoint:
        print(other_speech(answers, repair))


if __name__ == "__main__":
    main()
