from pathlib import Path
from typing import Annotated

import typer

from oceancast.errors import ConfigError


def command(
    configs: Annotated[list[Path], typer.Argument(metavar="CONFIG...", help="One file a region.")],
    port: Annotated[int, typer.Option(help="For the server, if PREFECT_API_URL is unset.")] = 4200,
) -> None:
    """Run the regions' schedules until stopped, with a Prefect server if none is configured."""
    from oceancast.config import load_region

    regions = {config: load_region(config) for config in configs}
    if len({region.name for region in regions.values()}) < len(regions):
        raise ConfigError("Two of these configs have the same name. Give each region its own.")

    from oceancast.flows.server import server_for_schedules
    from oceancast.flows.serving import serve_regions

    with server_for_schedules(port) as export:
        typer.echo(f"To use the prefect command with this server: {export}")
        serve_regions(regions)
