"""Commands for the Hugging Face Hub."""

from dataclasses import asdict

import click

import noisyfs
from noisyfs.cli import options as shared
from noisyfs.cli.output import print_json
from noisyfs.speech.options import ComputeOptions


@shared.command()
@click.argument("repo_id")
@shared.benchmark
@click.option(
    "--public", is_flag=True, help="Publish openly, less any text that may not be shared."
)
@click.option("--dry-run", is_flag=True, help="Show the files, and contact nobody.")
@shared.as_json
def publish(
    repo_id: str, dataset: str | None, out: str | None, public: bool, dry_run: bool, as_json: bool
) -> None:
    """Upload a benchmark to the Hub, privately by default."""
    from noisyfs.benchmark.ownership import open_for

    published = noisyfs.publish(repo_id, open_for(dataset, out), public=public, dry_run=dry_run)
    if as_json:
        print_json(asdict(published))
        return
    for name, size in published.files.items():
        click.echo(f"{size:>12,}  {name}")
    if published.withheld:
        click.echo(f"Withheld, for want of a licence: the text of {', '.join(published.withheld)}")
    audience = "public" if public else "private"
    if dry_run:
        click.echo(
            f"These files would go to the {audience} repository {repo_id}, as {published.tag}."
        )
    else:
        click.echo(f"Published {published.tag} ({audience}). Load it with:")
        click.echo(f'datasets.load_dataset("{repo_id}", "clean", revision="{published.revision}")')


@shared.command()
@click.argument("source", metavar="REPO_ID@REVISION")
@shared.out
@shared.declared(ComputeOptions, "workers")
@click.option("--overwrite", is_flag=True, help="Replace another benchmark, or an edited one.")
@shared.as_json
def pull(source: str, out: str | None, workers: int | None, overwrite: bool, as_json: bool) -> None:
    """Make a local benchmark of a published one."""
    pulled = noisyfs.pull(source, out, workers=workers, overwrite=overwrite)
    if as_json:
        print_json({"folder": str(pulled.benchmark.folder), "rebuilt": pulled.rebuilt})
        return
    click.echo(f"Pulled {source} into {pulled.benchmark.folder}, and verified it.")
    for name, verdict in pulled.rebuilt.items():
        click.echo(f"{name}: {verdict}")
