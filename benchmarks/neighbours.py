"""What the repair mends and what it harms, on model-written domains that its weights never saw.

    python -m benchmarks.neighbours [--no-audio] [--domains training] [--asr-model tiny.en]

Each value is spoken twice by the default voices: once clean, and once in a room, a café or on the
telephone. Each clip is tried on a repair that lists its value, and on one that lists a neighbour.
"""

import time
from collections import defaultdict
from itertools import pairwise, product
from statistics import fmean

import click

from benchmarks.domains.speech import domains
from benchmarks.learn_repair import kind_of
from noisyfs.language import ENGLISH
from noisyfs.speech.interfaces import Clip
from noisyfs.speech.whisper.engine import Whisper

COLUMNS = {
    "Misheard listed values, mended": ("listed, misheard", "mended"),
    "Mended or among three suggestions": ("listed, misheard", "offered"),
    "Neighbours heard right, replaced": ("neighbour, right", "replaced"),
    "Misheard neighbours, made a listed value": ("neighbour, misheard", "replaced"),
}
BANDS = (0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.01)


def judged(rewriting, heard, value):
    """What became of one request's value, and each change's probability and truth."""
    changed = [f for f in rewriting.found if heard[f.start : f.end] != f.wording]
    offered = [*rewriting.found, *rewriting.suggested[:3]]
    outcome = {
        "mended": any(found.value == value for found in rewriting.found),
        "offered": any(found.value == value for found in offered),
        "replaced": any(found.value != value for found in changed),
    }
    weighed = [f for f in (*changed, *rewriting.suggested) if f.probability < 1]
    return outcome, [(found.probability, found.value == value) for found in weighed]


@click.command(help=__doc__)
@click.option("--audio/--no-audio", default=True)
@click.option("--domains", "name", type=click.Choice(["held_out", "training"]), default="held_out")
@click.option("--asr-model", help="Mend the text of this Whisper, in place of the default.")
def main(audio: bool, name: str, asr_model: str | None) -> None:
    outcomes, chances, seconds = defaultdict(list), defaultdict(list), defaultdict(list)
    whisper = Whisper(asr_model, language=ENGLISH)
    for domain in domains(name):
        repairs = [domain.repair(side) for side in (0, 1)]
        for request in domain.requests():
            (slot, value), *_ = request.values.items()
            samples, heard = request.samples() if audio or asr_model else None, request.heard
            speech = "clean" if request.preset == "clean" else "degraded"
            if samples is not None:
                start = time.thread_time()
                heard = whisper.recognise(Clip(samples)).strip()
                seconds["recognition"].append(time.thread_time() - start)
            for repair, way in product(repairs, ("text", "audio")[: 1 + audio]):
                start = time.thread_time()
                rewriting = repair.rewrite(heard, audio=samples if way == "audio" else None)
                seconds[way].append(time.thread_time() - start)
                outcome, weighed = judged(rewriting, heard, value)
                outcomes[way, speech, kind_of(domain, repair, slot, value, heard)].append(outcome)
                chances[way] += weighed
    print("From", "Speech", *COLUMNS, sep=" | ")
    for way, speech in sorted({key[:2] for key in outcomes}):
        cells = [[each[x] for each in outcomes[way, speech, kind]] for kind, x in COLUMNS.values()]
        print(way, speech, *(f"{100 * fmean(c):.1f} of {len(c)}" for c in cells), sep=" | ")
    for (way, pairs), (low, high) in product(chances.items(), pairwise(BANDS)):
        if band := [pair for pair in pairs if low <= pair[0] < high]:
            said, right = (100 * fmean(side) for side in zip(*band, strict=True))
            print(f"{way}, {len(band)} changes: {said:.0f}% likely, and {right:.0f}% right")
    print("Mean CPU ms:", {name: round(1000 * fmean(each), 1) for name, each in seconds.items()})


if __name__ == "__main__":
    main()
