import shutil
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import pytest

from oceancast.config import load_region
from support.seas import SEA, SECRET, write_config


@dataclass
class Service:
    folder: Path

    @property
    def config(self):
        return self.folder / "region.toml"

    @property
    def store(self):
        return self.folder / "store"

    @property
    def products(self):
        return self.store / "products" / "bay"

    @property
    def region(self):
        return load_region(self.config)

    def run(self, as_of="2025-02-10", **options):
        from oceancast.flows.cycle import physics_cycle

        physics_cycle(
            self.config, as_of and date.fromisoformat(as_of), **{"fine_tune": False} | options
        )


@pytest.fixture(scope="session")
def trained(prefect_server, tmp_path_factory):
    """A region whose only run was on a calm day, 100 days before its heatwave's peak."""
    service = Service(tmp_path_factory.mktemp("trained"))
    SEA.physics()[["thetao", "so"]].to_netcdf(service.folder / "sea.nc")
    write_config(service.folder, "store", tables="")
    service.run("2024-11-01")
    return service


@pytest.fixture
def service(trained, tmp_path, receiver, monkeypatch):
    """A copy of it, with a site and a webhook."""
    shutil.copytree(trained.folder, tmp_path / "region")
    write_config(tmp_path / "region", "store")
    monkeypatch.setenv("HOOK_URL", receiver.url)
    monkeypatch.setenv("HOOK_SECRET", SECRET)
    return Service(tmp_path / "region")
