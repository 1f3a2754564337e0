"""The command that shows both jobs, a benchmark and a repair, on the bundled corpus."""

from typing import TYPE_CHECKING

import click

import noisyfs
from noisyfs.cli import options as shared
from noisyfs.cli.output import print_benchmark
from noisyfs.cli.scores import print_result
from noisyfs.speech.options import ComputeOptions

if TYPE_CHECKING:
    from noisyfs.benchmark.folder import Benchmark

_EPISODES = 5
_EXAMPLES = 3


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
    """Mend the benchmark's hypotheses with a repair of default strengths, and count the values."""
    from noisyfs.hypotheses.hypothesis import Hypothesis
    from noisyfs.repair.file import Repair

    def misheard(reference: str, text: str) -> int:
        values = Hypothesis(rows[reference], text, "").values
        return sum(value.kind == "misheard" for value in values)

    corpus = noisyfs.read_corpus("demo")
    rows, repair = {row.text: row for row in corpus}, Repair.from_corpus(corpus)
    before = after = 0
    mended = []
    for row in benchmark.rows("asr_hypotheses"):
        said, heard = row["reference"], row["text"]
        fixed = repair.fix(heard)
        wrong, still_wrong = misheard(said, heard), misheard(said, fixed)
        before, after = before + wrong, after + still_wrong
        if wrong and not still_wrong:
            mended.append(f"\n  said:     {said}\n  heard:    {heard}\n  repaired: {fixed}")
    click.echo(
        f"\nRecognition got {before} slot values wrong. "
        f"After a repair that knows the corpus's values, {after} are wrong:"
    )
    click.echo("\n".join(mended[:_EXAMPLES]))
    click.echo(
        "\n`noisyfs harden FILE` makes a repair for your assistant. The scores below use none.\n"
    )
