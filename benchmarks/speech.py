"""Times the speech round trip against what a user could run instead, and compares error rates.

    pip install faster-whisper
    python -m benchmarks.speech speed --rivals loop,batched,transformers
    python -m benchmarks.speech fidelity --count 1000
    python -m benchmarks.speech noise --datasets snips
    python -m benchmarks.speech edges --datasets snips

Model loading is left out of every timing. Run it on an idle machine.
"""

import argparse
import os
import re
import resource
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import noisyfs
from noisyfs.core.cores import core_count
from noisyfs.core.files import cache_dir
from noisyfs.core.hashing import Draws
from noisyfs.corpus.builtin import builtin_corpora
from noisyfs.corpus.read import read_corpus
from noisyfs.language import ENGLISH
from noisyfs.language.wording import reworded
from noisyfs.speech.audio import SAMPLE_RATE, read_audio, resample
from noisyfs.speech.engines import round_trip
from noisyfs.speech.interfaces import Clip
from noisyfs.speech.options import Speech
from noisyfs.speech.piper.voices import default_voices, voice_files

MODEL = "base.en"
GREEDY = {"beam_size": 1, "temperature": 0, "without_timestamps": True}
CORES = core_count()
GRAPHS = cache_dir("graphs")
CONVERTED = cache_dir("benchmarks")


def sample(datasets, count):
    """So many rows of the corpora's test intents, from each in turn."""
    samples = []
    for name in datasets:
        intents = builtin_corpora()[name]["intents"]["test"]
        rows = {row.text: row for row in read_corpus(name) if row.intent in intents}
        samples.append(
            [rows[text] for text in Draws("speech benchmark").sample(sorted(rows), count)]
        )
    return [row for turn in zip(*samples, strict=False) for row in turn][:count]


def stock_piper(threads):
    """Piper as it ships, returning a function from a request to 16 kHz samples."""
    import onnxruntime
    from piper import PiperVoice, SynthesisConfig

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    voices = {name: PiperVoice.load(*voice_files(name)) for name in default_voices(ENGLISH)}
    for name, voice in voices.items():
        voice.session = onnxruntime.InferenceSession(voice_files(name)[0], options)
    config = SynthesisConfig(noise_scale=0, noise_w_scale=0)

    def speak(request):
        chunks = list(voices[request.voice].synthesize(reworded(request.text), config))
        samples = np.concatenate([chunk.audio_float_array for chunk in chunks])
        return resample(samples, chunks[0].sample_rate)

    return speak


def faster_whisper(model, threads=CORES, workers=1):
    from ctranslate2.converters import TransformersConverter
    from faster_whisper import WhisperModel

    if not (folder := CONVERTED / f"whisper-{model}-ct2").exists():
        converter = TransformersConverter(f"openai/whisper-{model}", copy_files=["tokenizer.json"])
        converter.convert(str(folder), quantization="int8")
    return WhisperModel(
        str(folder), "cpu", compute_type="int8", cpu_threads=threads, num_workers=workers
    )


def transcribe(model, samples, language=ENGLISH):
    segments, _ = model.transcribe(samples, language=language.iso, **GREEDY)
    return "".join(segment.text for segment in segments)


def loop():
    speak, model = stock_piper(CORES), faster_whisper(MODEL)

    def run(requests):
        hypotheses, speaking = [], 0.0
        for request in requests:
            start = time.perf_counter()
            samples = speak(request)
            speaking += time.perf_counter() - start
            hypotheses.append(transcribe(model, samples))
        print(f"  (the loop spent {1000 * speaking / len(requests):.0f} ms a clip in Piper)")
        return hypotheses

    return run


def batched():
    """One single-threaded worker per core, each with batches of 8 full windows."""
    from faster_whisper import BatchedInferencePipeline

    speak = stock_piper(1)
    pipeline = BatchedInferencePipeline(faster_whisper(MODEL, 1, CORES))

    def run_batch(requests):
        clips = [speak(request) for request in requests]
        ends = np.cumsum([len(clip) for clip in clips]) / SAMPLE_RATE
        times = [{"start": a, "end": b} for a, b in zip([0, *ends], ends, strict=False)]
        joined = np.concatenate(clips)
        segments, _ = pipeline.transcribe(
            joined, "en", clip_timestamps=times, batch_size=8, **GREEDY
        )
        return [segment.text for segment in segments]

    def run(requests):
        with ThreadPoolExecutor(CORES) as pool:
            batches = pool.map(run_batch, (requests[i : i + 8] for i in range(0, len(requests), 8)))
            return [text for batch in batches for text in batch]

    return run


def transformers():
    from transformers import pipeline

    speak = stock_piper(CORES)
    recognise = pipeline("automatic-speech-recognition", f"openai/whisper-{MODEL}")
    options = {"batch_size": 8, "generate_kwargs": {"num_beams": 1}}
    return lambda requests: [
        row["text"] for row in recognise(list(map(speak, requests)), **options)
    ]


def timed(run, requests):
    start = time.perf_counter()
    hypotheses = run(requests)
    return hypotheses, len(requests) / (time.perf_counter() - start)


def speed(rows, rivals, rival_count):
    texts, rates, heard = [row.text for row in rows], {}, {}
    for name, exact in {"noisyfs": False, "--exact-audio": True}.items():
        trip = round_trip(Speech(exact_audio=exact), ENGLISH)
        trip.hear(
            [
                trip.request("This is only to warm the models up.", voice)
                for voice in default_voices(ENGLISH)
            ]
        )
        requests = [trip.request(text) for text in texts]
        heard[name], rates[name] = timed(trip.hear, requests)
        memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"{name}: {rates[name]:.2f}/s, peak so far {memory:.0f} MiB", flush=True)
    for rival in rivals:
        count = len(requests) if rival == "loop" else rival_count
        run = {"loop": loop, "batched": batched, "transformers": transformers}[rival]()
        run(requests[:2])
        theirs, their_rate = timed(run, requests[:count])
        ratios = ", ".join(f"{name} is {rate / their_rate:.1f}x" for name, rate in rates.items())
        wers = compare(texts[:count], heard["noisyfs"][:count], theirs)
        print(f"{rival} on {count}: {their_rate:.2f}/s; {ratios}; {wers}", flush=True)


def fidelity(rows, preset):
    """8-bit speech beside exact speech. The intervals are paired, over resampled utterances."""
    found = [noisyfs.transcribe(rows, Speech(exact_audio=e, preset=preset)) for e in (False, True)]
    draws = np.random.default_rng(0).integers(len(rows), size=(2000, len(rows)))
    shares = {"WER": ("normalised_errors", "normalised_words"), "Values": ("values_kept", "values")}
    for name, (part, whole) in shares.items():
        fast, exact = (100 * np.array([row[part] for row in each]) for each in found)
        total = np.array([row[whole] for row in found[0]])
        low, high = np.percentile((fast - exact)[draws].sum(1) / total[draws].sum(1), [2.5, 97.5])
        print(
            f"{name} on {len(rows)}: {fast.sum() / total.sum():.2f}, exact "
            f"{exact.sum() / total.sum():.2f}; the difference is {low:+.2f} to {high:+.2f}"
        )
    same = np.mean([a["tokens"] == b["tokens"] for a, b in zip(*found, strict=True)])
    print(f"{same:.0%} of hypotheses have the same words")


def compare(texts, ours, theirs):
    same = np.mean(
        [ENGLISH.normalise(a) == ENGLISH.normalise(b) for a, b in zip(ours, theirs, strict=True)]
    )
    wers = ENGLISH.normalised_wer(texts, ours), ENGLISH.normalised_wer(texts, theirs)
    return f"WER {wers[0]:.2f} against {wers[1]:.2f}; {same:.0%} of hypotheses are the same"


def noise(texts):
    trips = [round_trip(Speech(snr_db=10, full_window=full), ENGLISH) for full in (False, True)]
    short, full = (trip.hear([trip.request(text) for text in texts]) for trip in trips)
    print("10 dB pink noise, short against full window:", compare(texts, short, full))


def edges(texts):
    trip, model = round_trip(Speech(), ENGLISH), faster_whisper(MODEL)
    words = "yes no stop next louder cancel pause help tomorrow seven repeat back skip hello off"
    words += " okay play snooze home resume quieter Paris twenty jazz goodbye"
    sets = {
        "one word": words.split(),
        "10 sentences": [". ".join(t.rstrip(".?") for t in texts[i::30]) for i in range(10)],
        "6 sentences": [". ".join(t.rstrip(".?") for t in texts[i::50]) for i in range(10)],
    }
    pairs = {
        name: (lines, list(trip.audio([trip.request(line) for line in lines])))
        for name, lines in sets.items()
    }
    folder = Path(os.environ["NOISYFS_DATA_DIR"], "speech")
    transcripts = [
        (words, read_audio(path.with_name(f"{name}.wav")))
        for path in sorted(folder.glob("*/*transcription"))
        for words, name in re.findall(r"<s>(.*)</s> \((.*)\)", path.read_text())
    ]
    pairs["human, transcribed"] = tuple(zip(*transcripts, strict=True))
    pairs["human, against the loop"] = (
        None,
        list(map(read_audio, sorted(folder.glob("bar*/*.wav")))),
    )
    for name, (references, clips) in pairs.items():
        theirs = [transcribe(model, clip) for clip in clips]
        ours = [trip.recogniser.recognise(Clip(clip)) for clip in clips]
        seconds = np.mean([len(clip) for clip in clips]) / SAMPLE_RATE
        print(
            f"{name} ({len(clips)} of {seconds:.1f} s):",
            compare(references or theirs, ours, theirs),
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=["speed", "fidelity", "noise", "edges"])
    parser.add_argument("--datasets", default="snips,top,atis")
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--preset", default="clean", help="for fidelity")
    parser.add_argument("--rivals", default="loop")
    parser.add_argument("--rival-count", type=int, default=48, help="for rivals but the loop")
    options = parser.parse_args()
    rows = sample(options.datasets.split(","), options.count)
    with tempfile.TemporaryDirectory() as empty_cache:
        os.environ["NOISYFS_CACHE_DIR"] = empty_cache
        Path(empty_cache, "graphs").symlink_to(GRAPHS)
        if options.check == "speed":
            speed(rows, list(filter(None, options.rivals.split(","))), options.rival_count)
        elif options.check == "fidelity":
            fidelity(rows, options.preset)
        else:
            {"noise": noise, "edges": edges}[options.check]([row.text for row in rows])


if __name__ == "__main__":
    main()
