from typing import Annotated

import typer

from oceancast.cli.terminal import ConfigPath, show_progress
from oceancast.errors import ConfigError, OceancastError

command = typer.Typer(help="List, preview, test and withdraw alerts.", no_args_is_help=True)


@command.command("list")
def list_alerts(
    config: ConfigPath,
    history: Annotated[bool, typer.Option("--history", help="Show past events too.")] = False,
) -> None:
    """Show the active alerts, with their ids."""
    from oceancast.alerts.active import active_alerts
    from oceancast.alerts.journal.events import Notice, Withdrawal
    from oceancast.alerts.journal.journal import read_journal
    from oceancast.config import load_region

    region = load_region(config)
    for event in read_journal(region).events.values() if history else ():
        if isinstance(event.data, Withdrawal | Notice):
            typer.echo(f"{event.data.issued}  {event.data.headline}")
    lines = [f"{a.alert.id}  {a.summary}" for a in active_alerts(region, of_clients_too=True)]
    typer.echo("\n".join(lines) or "No active alert.")


@command.command()
def preview(
    config: ConfigPath,
    log: Annotated[bool, typer.Option("--log", help="Show each message too.")] = False,
) -> None:
    """Count what each site's rules would have sent in past years. Nothing is sent."""
    from oceancast.alerts import previews, track_record
    from oceancast.config import load_region

    region = load_region(config)
    show_progress()
    for replayed in track_record.preview(region):
        lines = previews.messages(region, replayed) if log else []
        typer.echo("\n".join([*lines, *previews.counts(replayed)]))


@command.command()
def test(config: ConfigPath) -> None:
    """Send each webhook one message that is marked as a test."""
    from oceancast.alerts.delivery.endpoints import endpoint_of
    from oceancast.alerts.notices import test_event
    from oceancast.config import load_region

    region = load_region(config)
    if not region.webhooks:
        raise ConfigError(f"{config} has no [[webhooks]].")
    failures = 0
    for hook in region.webhooks:
        try:
            with endpoint_of(hook).posting() as post:
                fault = post(test_event(region)).fault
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
