from datetime import datetime
from typing import Annotated

import typer

from oceancast.cli.terminal import ChainOption, ConfigPath, day_option
from oceancast.errors import ConfigError

command = typer.Typer(
    help="List the input that is held back, or accept it as real.", no_args_is_help=True
)


@command.command("list")
def list_held_back(config: ConfigPath) -> None:
    """List the unreadable files, refused fields and suspect readings, each with its reason."""
    from oceancast.config import load_region
    from oceancast.storage.archive import archives
    from oceancast.storage.quarantine import describe

    region = load_region(config)
    for chain in region.chains:
        lines = [line for one in archives(region, chain) for line in describe(one, most=None)]
        typer.echo("\n  ".join([chain.name, *lines]) if lines else f"{chain.name}: nothing")


@command.command()
def accept(
    config: ConfigPath,
    first: Annotated[datetime | None, day_option("The first day to accept.", "--from")] = None,
    last: Annotated[datetime | None, day_option("The last day to accept.", "--to")] = None,
    site: Annotated[str | None, typer.Option(help="One site or logger, as it is listed.")] = None,
    chain: ChainOption = None,
) -> None:
    """Take what is held back for real: all of it, or that of some days. The next run uses it."""
    from oceancast.config import load_region
    from oceancast.storage import quarantine
    from oceancast.storage.archive import archives

    region = load_region(config)
    period = first and first.date(), last and last.date()
    accepted = [
        (archive.feed.name, found)
        for one in region.chains
        if chain in (None, one.name)
        for archive in archives(region, one)
        if (found := quarantine.accept(archive, *period, site))
    ]
    if not accepted:
        raise ConfigError(
            "Nothing there can be accepted. See `oceancast quarantine list`; what is unreadable, "
            "empty or outside the physical range has to be mended at its source."
        )
    for name, found in accepted:
        typer.echo(f"Accepted {name} from {found.first} to {found.last}. The next run uses it.")
