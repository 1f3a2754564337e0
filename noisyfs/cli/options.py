"""Turns declared options into click's, and groups a command's help by topic."""

import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import Field, fields
from functools import partial
from inspect import get_annotations
from typing import TYPE_CHECKING, Any

import click

import noisyfs
from noisyfs.benchmark.options import BuildSettings
from noisyfs.core.groups import grouped
from noisyfs.core.options import LanguageOptions, Options, choices_of, value_type
from noisyfs.speech.options import (
    AcousticOptions,
    ComputeOptions,
    EngineOptions,
    Range,
    ServiceOptions,
    Speech,
)

if TYPE_CHECKING:
    from noisyfs.benchmark.folder import Benchmark

Decorator = Callable[[Any], Any]
DEFAULT_SAVED_MODEL = "noisyfs-model"
_MOST_NUMBERS = 10_000


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def numbers(text: str) -> list[int]:
    """Parse `0,1,2` or `1-5`."""
    found: list[int] = []
    for part in names(text) or [""]:
        match = re.fullmatch(r"(\d+)(?:-(\d+))?", part)
        span = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
        if not span or span.stop - span.start > _MOST_NUMBERS:
            raise ValueError(f"{text!r} is not like 2, 0,1,2 or 1-5")
        found += span
    return found


def shares(text: str) -> list[float]:
    """Parse `0.1,0.2` or `10%`."""
    parts = names(text) or [""]
    return [float(part[:-1]) / 100 if part.endswith("%") else float(part) for part in parts]


def value_or_range(text: str) -> tuple[float, float]:
    """Parse `10` or `5:15`."""
    low, _, high = text.partition(":")
    return float(low), float(high or low)


def group(*options: Decorator) -> Decorator:
    """Several options as one decorator."""

    def apply(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


class TopicOption(click.Option):
    """An option that `--help` lists under a topic."""

    def __init__(self, *arguments: Any, topic: str, **details: Any) -> None:
        super().__init__(*arguments, **details)
        self.topic = topic


class TopicCommand(click.Command):
    """A command whose help has its own options first, then the others by topic."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = [each for each in self.get_params(ctx) if isinstance(each, click.Option)]
        topics = grouped(options, lambda option: getattr(option, "topic", "Options"))
        for topic in sorted(topics, key=lambda topic: topic != "Options"):
            with formatter.section(topic):
                formatter.write_dl([r for o in topics[topic] if (r := o.get_help_record(ctx))])


command = partial(click.command, cls=TopicCommand)


def option(*flags: str, topic: str, **details: Any) -> Decorator:
    return click.option(*flags, cls=TopicOption, topic=topic, **details)


_PARSERS: dict[Any, tuple[Callable[[str], Any], str]] = {
    Sequence[str]: (names, "A,B"),
    Sequence[int]: (numbers, "N,M"),
    Sequence[float]: (shares, "X,Y"),
    Range: (value_or_range, "X[:Y]"),
}


def declared(kind: type[Options], *only: str) -> Decorator:
    """The options of a dataclass, or `only` some. One that is not given arrives as None."""
    chosen = [f for f in fields(kind) if "help" in f.metadata and (f.name in only or not only)]
    return group(*(_from_field(kind, field) for field in chosen))


def _from_field(kind: type[Options], field: Field[Any]) -> Decorator:
    facts, written, name = field.metadata, value_type(field), field.name.replace("_", "-")
    owner = next(base for base in kind.__mro__ if field.name in get_annotations(base))
    details = {"topic": facts.get("topic", getattr(owner, "topic", None)), "help": facts["help"]}
    if (shown := facts.get("shown", field.default)) not in (None, ()) and shown is not False:
        shown = ",".join(map(str, shown)) if isinstance(shown, tuple) else shown
        details["help"] += f"  [default: {'on' if shown is True else shown}]"
    if written is bool:
        flag = f"--{name}" if field.default is False else f"--{name}/--no-{name}"
        return option(flag, is_flag=True, default=None, **details)
    if "parse" in facts:
        details["type"], details["metavar"] = facts["parse"], facts["metavar"]
    elif choices := choices_of(written):
        details["type"] = click.Choice(choices)
    elif written in (int, float) and facts.keys() & {"ge", "gt"}:
        bounded = click.IntRange if written is int else click.FloatRange
        details["metavar"] = "N" if written is int else "X"
        details["type"] = bounded(facts.get("ge", facts.get("gt")), facts.get("le"), "gt" in facts)
    else:
        metavar = facts.get("metavar", "PATH" if facts.get("path") == "always" else None)
        details["type"], details["metavar"] = _PARSERS.get(written, (written, metavar))
    flags = filter(None, [f"--{name}", facts.get("flag")])
    return option(*flags, required=facts.get("required", False), **details)


as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
out = click.option(
    "--out", metavar="DIR", help="The benchmark folder.  [default: noisyfs-out/NAME]"
)
overwrite = click.option("--overwrite", is_flag=True, help="Replace an edited or foreign file.")
reader = click.option("--reader", metavar="MODULE:CLASS", help="Your own corpus reader.")
language = declared(LanguageOptions)
device = click.option("--device", default="cpu", show_default=True, help="cpu or cuda.")
benchmark = group(
    click.option("--dataset", help="A built-in corpus, a path or hf:OWNER/NAME."), out
)
building = group(benchmark, reader, declared(BuildSettings))
yes = option("--yes", is_flag=True, topic=ServiceOptions.topic, help="Agree to the estimated cost.")
running = group(
    declared(ComputeOptions),
    declared(ServiceOptions),
    yes,
    click.option("--dry-run", is_flag=True, help="Show the work and its cost, and stop."),
)
engines = group(declared(EngineOptions), running)
speech = group(declared(EngineOptions), declared(AcousticOptions), running)


def build_benchmark(options: dict[str, Any], overwrite: bool = False) -> "Benchmark":
    """Open the benchmark that the `building` options name, and build what it lacks."""
    named = {name: options[name] for name in ("dataset", "out", "reader")}
    return noisyfs.build(**named, overwrite=overwrite, **BuildSettings.given(options))


def open_benchmark(options: dict[str, Any]) -> "Benchmark":
    """Open the benchmark that the `benchmark` options name."""
    dataset, out = options["dataset"], options["out"]
    return noisyfs.build(dataset, out) if dataset else noisyfs.Benchmark.open(out)


def speech_of(options: dict[str, Any]) -> Speech:
    """The speech options, with consent to spend asked for on the terminal."""

    def confirm(_: object) -> bool:
        return options["yes"] or (sys.stdin.isatty() and click.confirm("Go on?", err=True))

    return Speech(**Speech.given(options), confirm=confirm)
