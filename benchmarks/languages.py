"""Measures noisyfs outside English. All read `NOISYFS_DATA_DIR`.

python -m benchmarks.languages massive   the model, on 6-way, 10-shot episodes of MASSIVE
python -m benchmarks.languages french    Whisper on people's French, beside Transformers
python -m benchmarks.languages repair    the repair, on a real recogniser's Chinese (CATSLU)
python -m benchmarks.languages adapt     `adapt` on the same, beside transcripts alone
"""

import argparse
import gzip
import json
import tempfile
import time
from collections import Counter
from pathlib import Path

import noisyfs
from benchmarks.outside import DATA
from noisyfs.core.markdown import table
from noisyfs.corpus.catalogue import Catalogue
from noisyfs.corpus.read import load_corpus
from noisyfs.corpus.utterance import Slot, Utterance, cut_at
from noisyfs.language import language_named
from noisyfs.speech.audio import SAMPLE_RATE, read_audio
from noisyfs.speech.interfaces import Clip
from noisyfs.speech.whisper.engine import Whisper

FRENCH, CHINESE = language_named("fr"), language_named("zh")


def massive(arguments):
    lines = []
    for path in sorted((DATA / "massive_dev").glob("*.jsonl")):
        with tempfile.TemporaryDirectory() as folder:
            sizes = {"k_support": 10, "k_query": 10, "min_examples": 20, "ways": 6}
            benchmark = noisyfs.build(
                path, Path(folder, "b"), episodes=arguments.episodes, seeds=[0], **sizes
            )
            scores = noisyfs.evaluate("recommended", benchmark).scores()
        names = ("intent_accuracy", "slot_f1", "plain_slot_f1")
        lines.append([path.stem, *(f"{scores[name]['mean']:.1f}" for name in names)])
    print(table(["Locale", "Intent accuracy", "Slot F1", "Plain slot F1"], lines))


def french(arguments):
    from transformers import pipeline

    folder = DATA / "speech/commands/fr"
    rows = [json.loads(line) for line in (folder / "index.jsonl").read_text().splitlines()]
    clips = [read_audio(folder / row["audio"]) for row in rows]
    theirs = pipeline("automatic-speech-recognition", f"openai/whisper-{arguments.model}")
    options = {"language": "fr", "task": "transcribe", "num_beams": 1}
    ours = Whisper(arguments.model, language=FRENCH)
    engines = {
        "noisyfs": lambda clip: ours.recognise(Clip(clip)),
        "Transformers": lambda clip: theirs(
            {"raw": clip, "sampling_rate": SAMPLE_RATE}, generate_kwargs=options
        )["text"],
    }
    for name, recognise in engines.items():
        recognise(clips[0])
        start, heard = time.process_time(), list(map(recognise, clips))
        seconds = (time.process_time() - start) / len(clips)
        wer = FRENCH.normalised_wer([row["reference"] for row in rows], heard)
        print(f"{name}: normalised WER {wer:.1f}, {seconds:.2f} CPU s a clip")


def catslu(split):
    """Each turn whose values are all in its transcript, as a labelled row and what was heard."""
    dialogues, pairs = (
        json.loads(gzip.decompress((DATA / f"catslu/{split}.json.gz").read_bytes())),
        [],
    )
    for turn in (turn for dialogue in dialogues for turn in dialogue):
        text, slots = turn["manual_transcript"], []
        for _, slot, value in sorted(turn["semantic"], key=lambda each: -len(each[2])):
            start = text.find(value)
            if start >= 0 and all(end <= start or start + len(value) <= a for a, end, _ in slots):
                slots.append((start, start + len(value), Slot(slot)))
        # Brackets hold the transcribers' notes, such as (unknown).
        if len(slots) == len(turn["semantic"]) and "(" not in text and noisyfs.tokenise(text):
            pairs.append(
                (
                    Utterance.from_pieces(cut_at(text, slots), "navigate", language=CHINESE),
                    turn["asr_1best"],
                )
            )
    return pairs


def value_scores(rows, parsed):
    """Value recall and F1. A resolved slot counts by its canonical value."""
    counts = Counter()
    for row, found in zip(rows, parsed, strict=True):
        gold = Counter((slot.label, text) for text, slot in row.pieces if slot)
        given = Counter((s["slot"], s["resolved"] or s["value"]) for s in found["slots"])
        counts.update(gold=gold.total(), given=given.total(), right=(gold & given).total())
    f1 = 200 * counts["right"] / (counts["gold"] + counts["given"])
    return [f"{100 * counts['right'] / counts['gold']:.1f}", f"{f1:.1f}"]


def as_written(parsed):
    return [{"slots": [slot | {"resolved": None} for slot in row["slots"]]} for row in parsed]


def repair(arguments):
    """Design choices are made with `--split train`, whose last fifth is then scored."""
    pairs = catslu("train")
    cut = len(pairs) * 4 // 5 if arguments.split == "train" else len(pairs)
    train = load_corpus([row for row, _ in pairs[:cut]], language="zh")
    rows, heard = zip(*(pairs[cut:] or catslu("development")), strict=True)
    said = [row.text for row in rows]
    print(f"{len(train):,} rows, {len(rows)} turns; CER {CHINESE.normalised_wer(said, heard):.1f}")
    model, lines = noisyfs.load_model(language="zh"), []
    model.prepare(train, rows)
    catalogues = {"The training rows'": Catalogue(), "Every value": Catalogue.from_rows(rows)}
    for name, catalogue in {"None": None, **catalogues}.items():
        model.fit(list(train), catalogue)
        found = [noisyfs.parse(model, texts) for texts in (said, heard)]
        found = found if model.uses_catalogue else map(as_written, found)
        lines.append([name, *(cell for each in found for cell in value_scores(rows, each))])
    print(table(["Catalogue", "Recall, transcripts", "F1", "Recall, heard", "F1"], lines))


def adapt(arguments):
    """No repair is used, so that the taggers alone are compared."""
    pairs, (rows, heard) = catslu("train"), zip(*catslu("development"), strict=True)
    train, lines = load_corpus([row for row, _ in pairs], language="zh"), []
    for system in ("transcripts", "adapted"):
        logs = [text for _, text in pairs] if system == "adapted" else None
        for seed in range(arguments.seeds):
            model = noisyfs.adapt(train, logs, system=system, seed=seed)
            model.repair = None
            found = (noisyfs.parse(model, texts) for texts in ([r.text for r in rows], heard))
            lines.append([system, seed, *(c for each in found for c in value_scores(rows, each))])
    print(table(["System", "Seed", "Recall, transcripts", "F1", "Recall, heard", "F1"], lines))


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (massive, french, repair, adapt)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--episodes", type=int, default=40)
    parser.add_argument("--model", default="base", help="Whisper's size.")
    parser.add_argument("--split", choices=["train", "development"], default="development")
    parser.add_argument("--seeds", type=int, default=1)
    arguments = parser.parse_args()
    jobs[arguments.job](arguments)
