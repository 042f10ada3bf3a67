from datetime import UTC, datetime
from typing import Annotated

import typer

from oceancast.cli.terminal import ConfigPath


def command(
    config: ConfigPath,
    json: Annotated[bool, typer.Option("--json", help="Print it as status.json has it.")] = False,
) -> None:
    """Show the last run, the input's age, skill, active alerts and any problem."""
    from oceancast.config import load_region
    from oceancast.operations.reporting import describe
    from oceancast.products.status import read_status

    region = load_region(config)
    status = read_status(region, datetime.now(UTC))
    typer.echo(status.model_dump_json(indent=1) if json else describe(region, status))
