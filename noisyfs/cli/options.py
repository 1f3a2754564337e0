"""Options that several commands share."""

import re
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

import noisyfs

if TYPE_CHECKING:
    from noisyfs.benchmark.folder import Benchmark
    from noisyfs.speech.options import Speech

Decorator = Callable[[Any], Any]
DEFAULT_SAVED_MODEL = "noisyfs-model"
_MOST_NUMBERS = 10_000


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def numbers(text: str) -> list[int]:
    """`0,1,2` or `1-5`."""
    found: list[int] = []
    for part in names(text) or [""]:
        match = re.fullmatch(r"(\d+)(?:-(\d+))?", part)
        span = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
        if not span or span.stop - span.start > _MOST_NUMBERS:
            raise ValueError(f"{text!r} is not like 2, 0,1,2 or 1-5")
        found += span
    return found


def shares(text: str) -> list[float]:
    """`0.1,0.2` or `10%`."""
    parts = names(text) or [""]
    return [float(part[:-1]) / 100 if part.endswith("%") else float(part) for part in parts]


def value_or_range(text: str) -> tuple[float, float]:
    low, _, high = text.partition(":")
    return float(low), float(high or low)


def group(*options: Decorator) -> Decorator:
    def apply(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


def _ranged(name: str, help: str) -> Decorator:
    return click.option(name, type=value_or_range, metavar="X[:Y]", help=help)


count = click.IntRange(min=1)
price = click.FloatRange(min=0, min_open=True)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
out = click.option(
    "--out", metavar="DIR", help="The benchmark folder.  [default: noisyfs-out/NAME]"
)
reader = click.option("--reader", metavar="MODULE:CLASS", help="Your own corpus reader.")
device = click.option("--device", default="cpu", show_default=True, help="cpu or cuda.")
benchmark = group(
    click.option("--dataset", help="snips, atis, top, demo, a path, or hf:OWNER/NAME."), out
)
noisy_splits = click.option(
    "--splits", type=names, default="test", show_default=True, help="test, validation or both."
)

aligner = click.option(
    "--aligner", type=click.Choice(["sound", "word"]), default="sound", show_default=True
)
panel = group(
    click.option("--presets", type=names, help="Acoustic conditions.  [default: clean,cafe,phone]"),
    click.option(
        "--max-utterances", type=count, help="A sample even over intents.  [default: 1000]"
    ),
)

building = group(
    benchmark,
    reader,
    click.option(
        "--k-support", type=count, help="Support rows per intent.  [default: 10, or what fits]"
    ),
    click.option("--k-query", type=count, help="Queries per intent.  [default: 10, or what fits]"),
    click.option("--episodes", type=count, help="Episodes per seed and split.  [default: 100]"),
    click.option("--seeds", type=numbers, help="[default: 0,1,2]"),
    click.option("--min-examples", type=count, help="Leave out intents with fewer distinct texts."),
    click.option(
        "--split",
        type=click.Choice(["listed", "random", "farthest"]),
        help="How to split your intents.",
    ),
    click.option("--split-seed", type=int, help="For a random or farthest split.  [default: 0]"),
    click.option("--pretrain-intents", type=names),
    click.option("--validation-intents", type=names),
    click.option("--test-intents", type=names, help="[default: all that are not listed]"),
)

running = group(
    click.option("--workers", type=count, help="[default: one per core]"),
    device,
    click.option("--executor", type=click.Choice(["local", "ray"]), help="[default: local]"),
    click.option("--ray-address", help="[default: auto]"),
    click.option("--aws-profile"),
    click.option("--aws-region"),
    click.option("--s3-bucket", help="Your bucket, for Transcribe's audio and results."),
    click.option("--polly-price", type=price, help="Dollars per million characters."),
    click.option("--transcribe-price", type=price, help="Dollars per minute.  [default: 0.024]"),
    click.option(
        "--transcribe-minimum-s",
        type=click.FloatRange(min=0),
        help="Seconds billed at least.  [default: 15]",
    ),
    click.option(
        "--max-cost", type=click.FloatRange(min=0), help="Agree to spend up to so many dollars."
    ),
    click.option("--yes", is_flag=True, help="Agree to the estimated cost."),
    click.option("--dry-run", is_flag=True, help="Show the work and its cost, and stop."),
)

engines = group(
    click.option("--tts", help="piper, coqui, polly or MODULE:CLASS.  [default: piper]"),
    click.option("--tts-model", help="Coqui's model or Polly's engine."),
    click.option("--voices", "--voice", type=names, help="Voices to draw from."),
    click.option(
        "--asr", help="whisper, ctc, transcribe, simulated or MODULE:CLASS.  [default: whisper]"
    ),
    click.option("--asr-model", help="A model, Transcribe's language, or a channel's file."),
    click.option("--full-window", is_flag=True, help="Encode Whisper's whole 30-second window."),
    click.option("--speech-seed", type=int, help="Seeds voices and acoustics.  [default: 0]"),
    running,
)

hearing = group(
    engines,
    click.option("--preset", help="clean, hurried, room, cafe, car or phone.  [default: clean]"),
    _ranged("--rate", "Speaking rate; above 1 is faster."),
    click.option("--noise", help="white, pink, brown, babble, or a folder of recordings."),
    _ranged("--snr-db", "Signal-to-noise ratio."),
    _ranged("--reverb-s", "Reverberation time."),
    click.option("--telephone/--no-telephone", default=None, help="Keep only 300 to 3,400 Hz."),
    click.option("--codec", help="mulaw, alaw, gsm, opus or mp3."),
    click.option("--target-wer", type=float, help="Find the SNR that gives this normalised WER."),
    click.option("--audio", metavar="MANIFEST", help="Recognise your recordings; no synthesis."),
    click.option("--hypotheses", metavar="FILE", help="Use your recogniser's output; no speech."),
    aligner,
)


def _take(options: dict[str, Any], kind: Any) -> dict[str, Any]:
    """Remove the options that are fields of the dataclass `kind`, and return those given."""
    taken = {name: options.pop(name) for name in kind.__dataclass_fields__ if name in options}
    return {name: value for name, value in taken.items() if value is not None}


def take_benchmark(options: dict[str, Any], overwrite: bool = False) -> "Benchmark":
    """Open the benchmark that the options name, building what it lacks."""
    from noisyfs.benchmark.build import BuildSettings

    named = {name: options.pop(name) for name in ("dataset", "out", "reader")}
    return noisyfs.build(**named, overwrite=overwrite, **_take(options, BuildSettings))


def open_benchmark(dataset: str | None, out: str | None) -> "Benchmark":
    return noisyfs.build(dataset, out) if dataset else noisyfs.Benchmark.open(out)


def take_speech(options: dict[str, Any]) -> "Speech":
    agreed = options.pop("yes")

    def confirm(_: object) -> bool:
        return agreed or (sys.stdin.isatty() and click.confirm("Go on?", err=True))

    return noisyfs.Speech(**_take(options, noisyfs.Speech), confirm=confirm)
