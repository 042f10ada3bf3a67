from pathlib import Path
from typing import TYPE_CHECKING

import typer

from oceancast.cli.terminal import ChainOption, ConfigPath
from oceancast.errors import ConfigError

if TYPE_CHECKING:
    from oceancast.config import Region
    from oceancast.variables import Chain

command = typer.Typer(
    help="List a region's model versions, promote one, or roll one back.", no_args_is_help=True
)


@command.command("list")
def list_versions(config: ConfigPath) -> None:
    """List each version with its standing, its held-out error and its trial."""
    from oceancast.config import load_region
    from oceancast.models import RECIPE_VERSIONS
    from oceancast.storage.registry import read_registry

    region = load_region(config)
    for chain in region.chains:
        registry = read_registry(region, chain)
        serving = registry.serving()
        typer.echo(f"{chain.name}{'' if registry.versions else ': no model yet'}")
        for version in registry.versions:
            standing: str = "serving" if version == serving else version.status
            if version.recipe != RECIPE_VERSIONS[chain.step]:
                standing = "old recipe"
            line = (
                f"  {version.number:>3}  {standing:<11}  data to {version.trained_until}  "
                f"RMSE at {chain.step} 1: {version.rmse['blend'][0]}  {version.forecaster[:12]}"
            )
            if trial := version.trial:
                line += (
                    f"  trial: {trial.candidate_rmse:.4f} against {trial.current_rmse:.4f}, "
                    f"{trial.starts} starts"
                )
            typer.echo(line)


@command.command()
def promote(config: ConfigPath, chain: ChainOption = None) -> None:
    """Let the model that is on trial make the next forecast, without waiting for its verdict."""
    from oceancast.model_store import promotion

    version = promotion.promote(*_chosen(config, chain))
    typer.echo(f"Model {version.number} serves from the next run.")


@command.command()
def rollback(config: ConfigPath, chain: ChainOption = None) -> None:
    """Withdraw the serving model. The one before it makes the next forecast."""
    from oceancast.storage.registry import roll_back

    typer.echo(f"Model {roll_back(*_chosen(config, chain)).number} serves from the next run.")


def _chosen(config: Path, chain: str | None) -> tuple[Region, Chain]:
    """Return the chain whose serving model is to change, if its models can still be run."""
    from oceancast.config import load_region
    from oceancast.models import RECIPE_VERSIONS
    from oceancast.storage.registry import read_registry

    region = load_region(config)
    chosen = [one for one in region.chains if chain in (None, one.name)]
    if len(chosen) != 1:
        raise ConfigError(f"Give --chain: {' or '.join(one.name for one in region.chains)}.")
    serving = read_registry(region, chosen[0]).serving()
    if serving and serving.recipe != RECIPE_VERSIONS[chosen[0].step]:
        raise ConfigError(
            f"The {chosen[0].name} models of {region.name} are of another release's recipe, so "
            "none of them can serve. `oceancast run` trains a new one."
        )
    return region, chosen[0]
