"""Run a region's cycles from this process."""

from datetime import date
from pathlib import Path

from oceancast.config import Region
from oceancast.errors import OceancastError
from oceancast.flows.cycle import colour_cycle, physics_cycle
from oceancast.flows.server import server_for_one_run

CYCLES = {"physics": physics_cycle, "colour": colour_cycle}


def run_region(
    config: Path, region: Region, as_of: date | None, fine_tune: bool = True
) -> list[str]:
    """Run each chain's cycle, even if the other fails, and return what went wrong."""
    faults = []
    with server_for_one_run():
        for chain in region.chains:
            try:
                CYCLES[chain.name](config.resolve(), as_of, fine_tune)
            except OceancastError as error:
                faults.append(str(error))
    return list(dict.fromkeys(faults))
