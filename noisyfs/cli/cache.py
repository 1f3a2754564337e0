"""The command that shows and clears the caches."""

from dataclasses import asdict

import click

from noisyfs.cli import options as shared
from noisyfs.cli.output import print_json, print_table


@shared.command()
@click.argument("names", nargs=-1)
@click.option("--clear", is_flag=True, help="Empty those named, or all but the paid results.")
@shared.as_json
def cache(names: tuple[str, ...], clear: bool, as_json: bool) -> None:
    """Show the caches and their sizes, or clear them."""
    from noisyfs.core.caches import LIMIT_VARIABLE, clear_caches, list_caches, size_limit
    from noisyfs.core.files import cache_dir

    if names and not clear:
        raise click.UsageError("NAMES go with --clear")
    if clear:
        clear_caches(list(names))
    caches, limit = list_caches(), size_limit()
    if as_json:
        print_json(
            {"folder": str(cache_dir()), "limit": limit, "caches": list(map(asdict, caches))}
        )
        return
    click.echo(f"In {cache_dir()}")
    print_table(
        ["Cache", "Size", "Holds"], [[c.name, f"{c.bytes / 1e6:,.1f} MB", c.holds] for c in caches]
    )
    click.echo(f"Each is kept within {limit / 1e9:g} GB ({LIMIT_VARIABLE}), but for paid results.")
