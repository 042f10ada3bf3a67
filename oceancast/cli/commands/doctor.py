import typer

from oceancast.cli.terminal import ConfigPath
from oceancast.errors import OceancastError


def command(config: ConfigPath) -> None:
    """Check the config, credentials, sources, store and webhooks in one go."""
    from oceancast.config import load_region
    from oceancast.operations.checkup import checks

    failures = 0
    for name, check in checks(load_region(config), config):
        try:
            typer.echo(f"ok    {name}: {check()}")
        except OceancastError as error:
            typer.echo(f"FAIL  {name}: {error}")
            failures += 1
    if failures:
        raise OceancastError(f"{failures} check(s) failed.")
