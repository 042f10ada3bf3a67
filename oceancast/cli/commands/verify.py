from contextlib import nullcontext
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from oceancast.cli.output import plot_file, require_distinct, result_file_if_asked
from oceancast.cli.terminal import ConfigPath, day_option
from oceancast.errors import ConfigError


def command(
    config: ConfigPath,
    site: Annotated[str, typer.Option("--site", "--at", help="A site's name, or LAT,LON.")],
    first: Annotated[datetime | None, day_option("The first day to score.", "--from")] = None,
    last: Annotated[datetime | None, day_option("The last day to score.", "--to")] = None,
    lead: Annotated[
        int | None, typer.Option(min=1, help="The one to draw; by default 7 days or 1 month.")
    ] = None,
    chain_name: Annotated[
        str | None, typer.Option("--chain", help="physics or colour; by default, the first.")
    ] = None,
    plot: Annotated[Path | None, typer.Option(help="Also draw it, as PNG, SVG or PDF.")] = None,
    output: Annotated[Path | None, typer.Option(help="Also write each forecast, as CSV.")] = None,
) -> None:
    """Say how well the published forecasts did at a site, beside their rivals."""
    from oceancast.config import load_region
    from oceancast.products.site_skill.pairing import site_history
    from oceancast.products.site_skill.scoring import describe
    from oceancast.spreadsheet import to_csv
    from oceancast.steps import Step
    from oceancast.storage.runs import plan_run

    region = load_region(config)
    chain = region.chain(chain_name) if chain_name else region.chains[0]
    if chain is None:
        raise ConfigError(f"--chain is {' or '.join(one.name for one in region.chains)} here.")
    lead = lead or (7 if chain.step is Step.DAY else 1)
    if lead > chain.horizon:
        raise ConfigError(
            f"Forecasts reach {chain.horizon} {chain.step}s. Choose a shorter --lead."
        )
    if first and last and first > last:
        raise ConfigError("--from lies after --to. Swap them.")
    require_distinct(plot, output)
    provider = region.section(chain).source.title()
    with (
        plot_file(plot, [config]) if plot else nullcontext() as picture,
        result_file_if_asked(output, [config]) as table,
    ):
        days = first and first.date(), last and last.date()
        history = site_history(plan_run(region, chain, None), site, *days)
        if table:
            table.write_bytes(to_csv(history.pairs))
        if picture:
            from oceancast.products.site_skill.plotting import plot_history

            plot_history(history, chain, lead, provider).savefig(picture)
    if region.simulated:
        typer.echo("These are forecasts of a SIMULATED sea.")
    typer.echo(describe(history, chain, lead, provider))
