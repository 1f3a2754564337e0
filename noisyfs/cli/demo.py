"""The command that shows both jobs, a benchmark and a repair, on the bundled corpus."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

import noisyfs
from noisyfs.cli import options as shared
from noisyfs.cli.output import print_benchmark
from noisyfs.cli.scores import print_result
from noisyfs.speech.options import ComputeOptions

if TYPE_CHECKING:
    from noisyfs.benchmark.folder import Benchmark
    from noisyfs.corpus.utterance import Utterance
    from noisyfs.repair.file import Repair

_EPISODES = 5


@shared.command()
@click.option("--out", default="noisyfs-demo", show_default=True, metavar="DIR")
@shared.declared(ComputeOptions, "workers")
@shared.as_json
def demo(out: str, workers: int | None, as_json: bool) -> None:
    """Build and score a small benchmark, and repair its speech."""
    benchmark = noisyfs.build("demo", out, episodes=_EPISODES)
    for mode in ("remove", "replace"):
        noisyfs.perturb(benchmark, mode, c=1)
    benchmark = noisyfs.build_asr(benchmark, noisyfs.Speech(workers=workers))
    if not as_json:
        print_benchmark(benchmark, as_json=False)
        _show_repair(benchmark)
    print_result(noisyfs.evaluate("recommended", benchmark), as_json)


def _show_repair(benchmark: "Benchmark") -> None:
    """Show each of the repair's three answers, on what was heard in the benchmark."""
    corpus = noisyfs.read_corpus("demo")
    rows, repair = {row.text: row for row in corpus}, noisyfs.Repair.from_corpus(corpus)
    shown: dict[str, list[tuple[float, str]]] = {"Mended": [], "Suggested": [], "Left alone": []}
    for row in benchmark.rows("asr_hypotheses"):
        said, heard = row["reference"], row["text"]
        for title, probability, answer in _answers(repair, rows[said], heard):
            shown[title].append((probability, f"  said:   {said}\n  heard:  {heard}\n  {answer}"))
    click.echo("\nFrom the text alone, a repair that knows the corpus's values has three answers.")
    for title, examples in shown.items():
        if examples:
            click.echo(f"\n{title}:\n{max(examples)[1]}")
    click.echo("\n`noisyfs harden FILE` makes one for your assistant. The scores below use none.\n")


def _answers(repair: "Repair", said: "Utterance", heard: str) -> Iterator[tuple[str, float, str]]:
    """Say what the repair does for each name in a request, and how sure it is of a change."""
    from noisyfs.corpus.catalogue import entity_of

    rewriting = repair.rewrite(heard)
    for piece in said.pieces:
        name, value = piece.text, repair.catalogue.value_of(piece)
        if not (piece.slot and name.istitle() and name.isalpha()):
            continue
        if name in heard:
            unlisted = repair.without({entity_of(piece.slot.label): [value]})
            for near in unlisted.suggest(heard):
                if heard[near.start : near.end] == name and near.wording.isalpha():
                    answer = f"with {name} off the list, it does not become {near.wording}"
                    yield "Left alone", near.probability, answer
        elif name.lower() not in heard.lower():
            for each in (each for each in rewriting.found if each.value == value):
                yield "Mended", each.probability, f"fixed:  {rewriting.text}"
            for each in (each for each in rewriting.suggested[:1] if each.value == value):
                yield "Suggested", each.probability, f"ask:    did you mean {value}?"
