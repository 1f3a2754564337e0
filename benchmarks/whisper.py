"""Whisper's short window: the padding that each checkpoint needs, its WER and its speed.

    python -m benchmarks.whisper margins   chooses paddings, on synthetic speech and barista clips
    python -m benchmarks.whisper errors    WER beside the full window, on people's commands
    python -m benchmarks.whisper speed     beside faster-whisper, which you must install

All read `NOISYFS_DATA_DIR`. `--models` picks checkpoints. Model loading is never timed.
"""

import argparse
import json
import re
import time

import numpy as np

from benchmarks.outside import DATA
from benchmarks.speech import faster_whisper, transcribe
from noisyfs import Clip, Speech
from noisyfs.core.hashing import Draws
from noisyfs.language import ENGLISH, language_named
from noisyfs.speech.audio import SAMPLE_RATE, read_audio
from noisyfs.speech.engines import round_trip
from noisyfs.speech.whisper.decoding import token_limit
from noisyfs.speech.whisper.engine import Whisper
from noisyfs.speech.whisper.network import WINDOW_FRAMES, Padding
from noisyfs.speech.whisper.window import choose_padding, divergences

MODELS = "tiny,tiny.en,base,base.en,small,small.en"
PADDINGS = [Padding(15), Padding(30, 100), Padding(150), Padding(100, 100), Padding(250)]


def rows_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def spoken(path, column, count, language, **options):
    texts = sorted({row[column] for row in rows_of(DATA / path)})
    texts = Draws("margins", options).sample(texts, count)
    trip = round_trip(Speech(**options), language)
    clips = trip.audio([trip.request(text) for text in texts])
    return [(language, Clip(*pair)) for pair in zip(clips, texts, strict=True)]


def development_clips():
    slurp = "formats/slurp/devel.jsonl", "sentence", 9, ENGLISH
    clips = spoken(*slurp) + spoken(*slurp, preset="room")
    clips += [(ENGLISH, Clip(read_audio(p))) for p in sorted(DATA.glob("barista/clips/*"))[:3]]
    for locale in ("de-DE", "es-ES", "fr-FR"):
        language = language_named(locale)
        clips += spoken(f"massive_dev/{locale}.jsonl", "utt", 3, language, tts="espeak")
    return clips


def margins(model, _):
    found = []
    for language, clip in development_clips():
        if language == ENGLISH or not model.endswith(".en"):
            decoder = Whisper(model, language=language).decoder
            full = decoder.network.encode(clip.samples, full_window=True)
            tokens = decoder.decode(full, clip.draft, token_limit(full.seconds))
            found.append(divergences(decoder, clip.samples, full, tokens, PADDINGS))
    means = dict(zip(PADDINGS, np.mean(found, axis=0), strict=True))
    cells = ", ".join(f"{p.margin}+{p.sampled}: {mean:.3f}" for p, mean in means.items())
    print(f"{model}, {len(found)} clips: {cells}; chosen: {choose_padding(means)}", flush=True)


def commands(language):
    """People's recordings, with what was said. English also has CMU Sphinx's card games."""
    folder = DATA / "speech/commands" / language.code
    pairs = [(row["reference"], folder / row["audio"]) for row in rows_of(folder / "index.jsonl")]
    if language == ENGLISH:
        cards = DATA / "speech/cards/cards.transcription"
        said = re.findall(r"<s>(.*)</s> \((.*)\)", cards.read_text())
        pairs += [(words, cards.with_name(f"{name}.wav")) for words, name in said]
    return [(text, read_audio(path)) for text, path in pairs]


def languages_of(model):
    return [ENGLISH] if model.endswith(".en") else [ENGLISH, language_named("fr")]


def errors(model, arguments):
    """Each take starts 3 ms later. That alone flips some words, so more takes steady the WER."""
    for language in languages_of(model):
        starts = [take * 3 * SAMPLE_RATE // 1000 for take in range(arguments.takes)]
        takes = [(text, clip[start:]) for start in starts for text, clip in commands(language)]
        said, clips = zip(*takes, strict=True)
        short, full = (Whisper(model, whole, language=language) for whole in (False, True))
        heard, fell_back = [], 0
        for clip in clips:
            heard.append(short.recognise(Clip(clip)))
            fell_back += len(short.encoding(clip).bias) == WINDOW_FRAMES
        wanted = [full.recognise(Clip(*pair)) for pair in zip(clips, heard, strict=True)]
        wers = [language.normalised_wer(said, texts) for texts in (heard, wanted)]
        words = sum(len(language.normalise(text).split()) for text in said)
        print(
            f"{model}, {language.name}, {len(clips)} clips of {words} words: WER {wers[0]:.1f}, "
            f"full window {wers[1]:.1f}; {fell_back} fell back",
            flush=True,
        )


def speed(model, arguments):
    """One clip at a time: noisyfs on one core, and faster-whisper on all."""
    theirs = faster_whisper(model)
    for language in languages_of(model):
        ours = Whisper(model, language=language)
        recorded = [clip for _, clip in commands(language)]
        warm_up, *clips = Draws("speed").sample(recorded, arguments.count + 1)
        ours.recognise(Clip(warm_up))
        transcribe(theirs, warm_up, language)
        spent = np.zeros(2)
        for clip in clips:
            start = time.perf_counter()
            ours.recognise(Clip(clip))
            middle = time.perf_counter()
            transcribe(theirs, clip, language)
            spent += middle - start, time.perf_counter() - middle
        mine, its = 1000 * spent / len(clips)
        print(
            f"{model}, {language.name}, {len(clips)} clips: {mine:.0f} ms, "
            f"faster-whisper {its:.0f} ms, {its / mine:.1f}x",
            flush=True,
        )


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (margins, errors, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--models", default=MODELS)
    parser.add_argument("--count", type=int, default=30, help="Clips to time.")
    parser.add_argument("--takes", type=int, default=3, help="Of each clip, for the WER.")
    arguments = parser.parse_args()
    for name in arguments.models.split(","):
        jobs[arguments.job](name, arguments)
