import logging
import os
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from oceancast.cli.terminal import quieten_prefect, show_progress
from oceancast.errors import ConfigError, OceancastError


def command(
    store: Annotated[
        str, typer.Option(metavar="DIR_OR_URL", help="Where to publish.")
    ] = "demo-store",
) -> None:
    """Run both chains on a simulated sea, with no account, network or GPU."""
    show_progress()
    quieten_prefect()
    logging.getLogger("oceancast.models").setLevel(logging.WARNING)
    with tempfile.TemporaryDirectory(
        prefix="oceancast-demo-", ignore_cleanup_errors=True
    ) as scratch:
        # A Prefect of its own, whatever server or proxy the user has set up.
        os.environ.update(PREFECT_HOME=scratch, PREFECT_PROFILES_PATH=f"{scratch}/profiles.toml")
        os.environ.pop("PREFECT_API_URL", None)
        os.environ["no_proxy"] = (
            f"127.0.0.1,{os.environ.get('no_proxy') or os.environ.get('NO_PROXY', '')}"
        )
        if "://" in store:
            _run(Path(scratch), store)
        else:
            folder = Path(store).expanduser().resolve()
            _run(folder / "simulated-input", str(folder))


def _run(folder: Path, store: str) -> None:
    from oceancast.config import load_region
    from oceancast.demo.setting import receiver, write_region
    from oceancast.flows.once import run_region
    from oceancast.operations.reporting import describe
    from oceancast.products.status import read_status

    typer.echo("Writing a SIMULATED sea in NASA's and Copernicus's formats", err=True)
    try:
        config, today = write_region(folder, store)
    except OSError as error:
        raise ConfigError(
            f"Cannot write {folder}: {error.strerror}. Choose another --store."
        ) from None
    region = load_region(config)
    with receiver() as events:
        if faults := run_region(config, region, today, fine_tune=False):
            raise OceancastError("\n".join(faults))
    typer.echo(f"\nA local webhook received {len(events)} signed event(s):")
    for event in events:
        typer.echo(f"  {event['type']}: {event['data']['headline']}")
    typer.echo(f"\n{describe(region, read_status(region, datetime.now(UTC)))}")
