"""Measures what biasing Whisper costs, and what it does to speech that it should leave alone.

    python benchmarks/bias.py cost      CPU time beside plain recognition, and of n-best lists
    python benchmarks/bias.py harm      smart-home commands and bare noise, under a coffee repair
    python benchmarks/bias.py novel     coffee orders whose values are not on the menu
    python benchmarks/bias.py open      SNIPS, with a large catalogue

NOISYFS_DATA_DIR names the folder of real corpora. benchmarks/barista.py measures the gain.
"""

import argparse
import json
import time

from barista import DATA, LABELS, mixed

import noisyfs
from noisyfs.core.hashing import Draws
from noisyfs.corpus.catalogue import Catalogue
from noisyfs.corpus.formats.markup import parse_rasa
from noisyfs.hypotheses.summary import summarise
from noisyfs.language.wer import normalised_wer
from noisyfs.repair.file import Repair
from noisyfs.speech.audio import SAMPLE_RATE, read_audio
from noisyfs.speech.interfaces import Clip
from noisyfs.speech.recordings import recognise_files
from noisyfs.speech.whisper.engine import Whisper

COMMANDS = DATA / "speech/commands/en"
# Model-written. The marked values are not in the barista's catalogue, and most sound like one.
OFF_THE_MENU = [
    "can I get a [fourteen ounce](size) latte",
    "I'd like a [ten ounce](size) dark roast coffee",
    "make me a [six ounce](size) espresso",
    "give me a [thirty ounce](size) iced coffee",
    "can I have an [eighteen ounce](size) mocha",
    "brew a [twenty four ounce](size) drip coffee",
    "can I get a large [macchiato](coffeeDrink)",
    "I want a small [matcha](coffeeDrink) with soy milk",
    "may I have a [hot chocolate](coffeeDrink) with some sugar",
    "make me an [iced tea](coffeeDrink) with sweetener",
    "give me a [flat white](coffeeDrink)",
    "I'd like a latte with [oat milk](milkAmount)",
    "can I get a mocha with [rice milk](milkAmount)",
    "I want a cappuccino with [no milk](milkAmount)",
    "can I have an americano with [no sugar](sugarAmount)",
    "brew a coffee with [honey](sugarAmount)",
    "can I get a [french roast](roast) coffee",
    "make me a [quadruple shot](numberOfShots) espresso",
    "I want a latte [without sugar](sugarAmount)",
    "I [don't](negation) want a large coffee",
]


def coffee_repair():
    return Repair.from_corpus(noisyfs.read_corpus(DATA / "formats/dialogflow/barista_432.zip"))


def cost(count):
    """Each clip goes to each recogniser in turn, so that a busy machine slows them alike."""
    plain = Whisper()
    engines = {"plain": plain.recognise, "biased": plain.biased(coffee_repair()).recognise}
    engines["5-best"] = Whisper(n_best=5).rank
    sets = {
        "orders at 15 dB": [mixed(name, 15) for name in sorted(LABELS)[:count]],
        "smart-home commands": [read_audio(p) for p in sorted(COMMANDS.glob("*.ogg"))[:count]],
    }
    for recognise in engines.values():
        recognise(Clip(sets["smart-home commands"][0]))
    for name, clips in sets.items():
        seconds = dict.fromkeys(engines, 0.0)
        for samples in clips:
            for engine, recognise in engines.items():
                start = time.process_time()
                recognise(Clip(samples))
                seconds[engine] += time.process_time() - start
        times = (
            f"{engine} {1000 * total / len(clips):.0f} ms ({total / seconds['plain']:.2f}x)"
            for engine, total in seconds.items()
        )
        print(f"{len(clips)} {name}: {', '.join(times)}")


def harm(count):
    repair = coffee_repair()
    rows = [json.loads(line) for line in (COMMANDS / "index.jsonl").read_text().splitlines()]
    files, said = [COMMANDS / row["audio"] for row in rows], [row["reference"] for row in rows]
    plain, biased = (
        [ranked[0] for ranked in recognise_files(files, noisyfs.Speech(repair=each))]
        for each in (None, repair)
    )
    print(
        f"{len(rows)} commands: WER {normalised_wer(said, plain):.1f} plain, "
        f"{normalised_wer(said, map(repair.fix, biased)):.1f} repaired; "
        f"{sum(a != b for a, b in zip(plain, biased, strict=True))} texts changed; "
        f"{sum(bool(repair.find(text)) for text in biased)} hold a value"
    )
    noise, whisper = read_audio(DATA / "barista/kitchen.flac", 600), Whisper().biased(repair)
    stretches = [noise[4 * n * SAMPLE_RATE :][: 4 * SAMPLE_RATE] for n in range(count // 4)]
    invented = sum(bool(repair.find(whisper.recognise(Clip(each)))) for each in stretches)
    print(f"{len(stretches)} stretches of kitchen noise: {invented} hold a value")


def _compare(rows, repair, **acoustics):
    steps = {"plain": None, "biased": repair.with_strengths(resolve=0)}
    found = {}
    for name, each in steps.items():
        found[name] = noisyfs.transcribe(rows, noisyfs.Speech(repair=each, **acoustics))
        summary = summarise(found[name])
        print(
            f"{len(rows)} texts, {name}: WER {summary['normalised_wer']:.1f}, "
            f"value survival {summary['value_survival']:.1f}"
        )
    for plain, biased in zip(*found.values(), strict=True):
        if biased["values_kept"] < plain["values_kept"]:
            print(f"  lost: {plain['text']!r} became {biased['text']!r}")


def novel(count):
    rows = [noisyfs.Utterance.from_pieces(parse_rasa(text), "order") for text in OFF_THE_MENU]
    for preset in ("clean", "cafe"):
        print(preset)
        _compare(rows, coffee_repair(), preset=preset)


def open_domain(count):
    """The phrasing comes from other rows than the queries; the values come from all."""
    corpus = noisyfs.read_corpus("snips")
    rows = Draws("bias benchmark").sample(list(corpus), count + 700)
    _compare(rows[:count], Repair.from_corpus(rows[count:], Catalogue.from_rows(corpus)))


if __name__ == "__main__":
    modes = {"cost": cost, "harm": harm, "novel": novel, "open": open_domain}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=modes)
    parser.add_argument("--count", type=int, default=40, help="Clips or texts.")
    arguments = parser.parse_args()
    modes[arguments.mode](arguments.count)
