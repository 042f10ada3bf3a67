"""Write a small store in today's formats, for later releases to open.

PYTHONPATH=tests python -m support.sample tests/flows/samples/format-N.tar.gz
"""

import shutil
import subprocess
import sys
import tarfile
import tempfile
from dataclasses import replace
from pathlib import Path

from support.seas import HOOK, SEA, SITE, write_config

SMALL_SEA = replace(SEA, bbox=(-150, -40.9, -149.7, -40.6))


def write_sample(path):
    """Two days of a heatwave. The webhook has no URL, so its events wait."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        sea = SMALL_SEA.physics()[["thetao"]]
        tables = f"{SITE}limit_degc = [17, 19]\n{HOOK}"
        config = write_config(folder, "store", top="simulated = true", tables=tables)
        for day in ("2025-02-08", "2025-02-09"):
            sea.sel(time=slice(day)).to_netcdf(folder / "sea.nc")
            command = ["run", str(config), "--as-of", day, "--no-fine-tune"]
            subprocess.run([sys.executable, "-m", "oceancast", *command], check=True)
        sea.to_netcdf(folder / "sea.nc")

        state = folder / "store/state/bay"
        (state / "owner.json").unlink()  # it names this machine
        for cache in ("data-docs", "files", "locks", "thresholds"):
            shutil.rmtree(state / cache)
        shutil.rmtree(folder / "store/products/bay/bulletin")  # its scripts, which each run renews
        with tarfile.open(path, "w:gz") as sample:
            for entry in sorted(folder.iterdir()):
                sample.add(entry, entry.name)


if __name__ == "__main__":
    write_sample(sys.argv[1])
