from collections import Counter
from typing import Annotated

import typer

from oceancast.cli.terminal import ConfigPath, progress_bar, show_progress
from oceancast.errors import ConfigError, OceancastError

command = typer.Typer(help="List, preview, test and withdraw alerts.", no_args_is_help=True)


@command.command("list")
def list_alerts(
    config: ConfigPath,
    history: Annotated[bool, typer.Option("--history", help="Show past events too.")] = False,
) -> None:
    """Show the active alerts, with their ids."""
    from oceancast.alerts.journal import read_journal
    from oceancast.config import load_region

    journal = read_journal(load_region(config))
    for event in journal.events if history else ():
        if event.kind != "published":
            typer.echo(f"{event.data['issued']}  {event.data['headline']}")
    for standing in journal.active:
        typer.echo(f"{standing.alert.id}  {standing.summary}")
    if not journal.active:
        typer.echo("No active alert.")


@command.command()
def preview(
    config: ConfigPath,
    log: Annotated[bool, typer.Option("--log", help="Show each message too.")] = False,
) -> None:
    """Count what each site's rules would have sent in recent years. Nothing is sent."""
    from oceancast.alerts.replay import track_record
    from oceancast.alerts.track_record import replay_sites
    from oceancast.alerts.wording import headline
    from oceancast.config import load_region

    region = load_region(config)
    days, replayed = replay_sites(region)
    entries = []
    with progress_bar(desc="Replaying", total=len(days), unit=" days") as bar:
        for entry in replayed:
            entries.append(entry)
            bar.update((entry.change.alert.changed - days[0].date()).days - bar.n)
        bar.update(len(days) - bar.n)
    for entry in entries if log else ():
        typer.echo(f"{entry.change.alert.changed}  {headline(entry.change, region.name)}")
    typer.echo(
        f"Replayed {days[0]:%Y-%m-%d} to {days[-1]:%Y-%m-%d}, which the model had not learned from."
    )
    years = len(days) / 365.25
    for site in [s.name for s in region.sites] or sorted(
        {entry.change.alert.site for entry in entries}
    ):
        own = [entry for entry in entries if entry.change.alert.site == site]
        kinds, record = Counter(entry.change.kind for entry in own), track_record(own)
        typer.echo(
            f"{site}: {len(own) / years:.1f} messages a year "
            f"({kinds['watch'] / years:.1f} watches, {kinds['warning'] / years:.1f} warnings); "
            f"{record.hits} of {record.watches} watches came true"
        )


@command.command()
def test(config: ConfigPath) -> None:
    """Send each webhook one message that is marked as a test."""
    from oceancast.alerts.delivery.webhook import Endpoint
    from oceancast.alerts.notices import test_event
    from oceancast.config import load_region

    region = load_region(config)
    if not region.webhooks:
        raise ConfigError(f"{config} has no [[webhooks]].")
    failures = 0
    for hook in region.webhooks:
        try:
            fault = Endpoint.of(hook).post(test_event(region)).fault
        except ConfigError as error:
            fault = str(error)
        typer.echo(f"{hook.url_env}: {fault or 'delivered'}")
        failures += bool(fault)
    if failures:
        raise OceancastError(f"{failures} webhook(s) did not take the test.")


@command.command()
def withdraw(config: ConfigPath, alert_id: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """Tell subscribers that an active alert no longer stands."""
    from oceancast.alerts.delivery.sending import deliver
    from oceancast.alerts.judging import withdraw_alert
    from oceancast.config import load_region
    from oceancast.operations.reporting import publish_status

    region = load_region(config)
    show_progress()
    withdraw_alert(region, alert_id)
    deliver(region)
    publish_status(region)
