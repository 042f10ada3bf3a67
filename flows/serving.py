"""Run the deployments of prefect.yaml in this process, with no work pool."""

import pkgutil
from collections.abc import Iterator, Mapping
from importlib.resources import files
from pathlib import Path

import yaml
from prefect import Flow, serve
from prefect.client.schemas.objects import ConcurrencyLimitConfig
from prefect.deployments.runner import RunnerDeployment
from prefect.types.entrypoint import EntrypointType

from oceancast.config import Region
from oceancast.variables import CHAINS

SPARE_RUNS = 2  # beside a training for each region, so that no cycle waits for one


def serve_regions(regions: Mapping[Path, Region]) -> None:
    served = [one for config, region in regions.items() for one in deployments(config, region)]
    # Schedules stay on while this process is down, so that the server shows the runs as late.
    serve(*served, pause_on_shutdown=False, limit=len(regions) + SPARE_RUNS)


def deployments(config: Path, region: Region) -> Iterator[RunnerDeployment]:
    listed = yaml.safe_load((files("oceancast.deployments") / "prefect.yaml").read_text())
    absent = {f"{name}-cycle" for name in CHAINS if region.chain(name) is None}
    chosen = {str(name): cron for name, cron in region.operations.schedules.items()}
    for entry in listed["deployments"]:
        flow: Flow[..., object] = pkgutil.resolve_name(entry["entrypoint"])
        if flow.name in absent:
            continue
        usual = [schedule["cron"] for schedule in entry.get("schedules", [])]
        yield RunnerDeployment.from_flow(
            flow,
            name=region.name,
            cron=chosen.get(flow.name) or usual or None,
            parameters=entry["parameters"] | {"config": str(config.resolve())},
            concurrency_limit=ConcurrencyLimitConfig(**entry["concurrency_limit"]),
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
