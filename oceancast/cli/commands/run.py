from datetime import UTC, datetime
from typing import Annotated

import typer

from oceancast.cli.terminal import ConfigPath, day_option, quieten_prefect, show_progress
from oceancast.errors import OceancastError


def command(
    config: ConfigPath,
    as_of: Annotated[datetime | None, day_option("Hide all data after this date.")] = None,
    fine_tune: Annotated[bool, typer.Option(help="Afterwards, fine-tune if that is due.")] = True,
) -> None:
    """Run one whole cycle: ingest, forecast, alert and publish."""
    from oceancast.config import load_region

    region = load_region(config)
    show_progress()
    quieten_prefect()
    from oceancast.flows.once import run_region
    from oceancast.operations.reporting import describe
    from oceancast.products.status import read_status

    faults = run_region(config, region, as_of.date() if as_of else None, fine_tune)
    status = read_status(region, datetime.now(UTC))
    if status.chains:  # a cycle publishes what it can before it fails
        typer.echo(describe(region, status))
    if faults:
        raise OceancastError("\n".join(faults))
