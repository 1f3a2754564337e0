"""The whole job on the bundled corpus."""

import click

import noisyfs
from noisyfs.cli import options as shared
from noisyfs.cli.output import print_benchmark
from noisyfs.cli.scores import print_result
from noisyfs.speech.options import ComputeOptions

_EPISODES = 5
_EXAMPLES = 3


@shared.command()
@click.option("--out", default="noisyfs-demo", show_default=True, metavar="DIR")
@shared.declared(ComputeOptions, "workers")
@shared.as_json
def demo(out: str, workers: int | None, as_json: bool) -> None:
    """Build and score a small benchmark from the bundled corpus."""
    benchmark = noisyfs.build("demo", out, episodes=_EPISODES)
    for mode in ("remove", "replace"):
        noisyfs.perturb(benchmark, mode, c=1)
    benchmark = noisyfs.build_asr(benchmark, noisyfs.Speech(workers=workers))
    if not as_json:
        print_benchmark(benchmark, as_json=False)
        rows = benchmark.rows("asr_hypotheses")
        for row in [row for row in rows if "value_changed" in row["flags"]][:_EXAMPLES]:
            click.echo(f"\n  said:  {row['reference']}\n  heard: {row['text']}")
        click.echo()
    print_result(noisyfs.evaluate("recommended", benchmark), as_json)
