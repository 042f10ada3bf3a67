"""Both routes to a schedule, with a real server, worker, S3 server and receiver."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import fsspec
import pytest

from support import servers
from support.seas import HOOK, SITE, events, write_config

PREFECT = [sys.executable, "-m", "prefect"]
YAML = Path(__file__).parents[2] / "deployments/prefect.yaml"


def prefect(*arguments, env, cwd):
    return subprocess.run(
        [*PREFECT, *map(str, arguments)],
        env=os.environ | env,
        cwd=cwd,
        capture_output=True,
        text=True,
        check=False,
    )


def test_a_worker_publishes_to_s3_and_a_failure_fails_the_run(
    service, bucket, receiver, prefect_server
):
    fsspec.filesystem("s3").put(f"{service.store}/", bucket, recursive=True)  # a restored copy
    write_config(service.folder, bucket)
    env = prefect_server | {
        "OCEANCAST_REGION": "bay",
        "OCEANCAST_CONFIG": str(service.config),
        "OCEANCAST_POOL": "pool",
        "OCEANCAST_TRAINING_POOL": "pool",
        "PREFECT_WORKER_QUERY_SECONDS": "1",
    }
    options = {"env": env, "cwd": service.folder}
    shutil.copy(YAML, service.folder)
    from prefect import get_client
    from prefect.client.schemas.actions import WorkPoolCreate
    from prefect.workers.process import ProcessWorker

    template = ProcessWorker.get_default_base_job_template()
    with get_client(sync_client=True) as client:
        client.create_work_pool(
            WorkPoolCreate(name="pool", type="process", base_job_template=template)
        )
        deployed = prefect("--no-prompt", "deploy", "--all", **options)
        assert len(client.read_deployments()) == 7, deployed.stdout + deployed.stderr
        for deployment in client.read_deployments():  # so that the hour of the test cannot matter
            client.pause_deployment(deployment.id)

        worker = [*PREFECT, "worker", "start", "--pool", "pool", "--install-policy", "never"]
        run = ("deployment", "run", "physics-cycle/bay", "--watch", "--watch-interval", "1", "-p")
        with servers.process(worker, **options):
            assert prefect(*run, "as_of=2025-02-10", **options).returncode == 0
            assert prefect(*run, "as_of=1999-01-01", **options).returncode == 1
        assert any("issued 2025-02-10" in artifact.data for artifact in client.read_artifacts())
        for deployment in client.read_deployments():
            client.delete_deployment(deployment.id)
    assert fsspec.filesystem("s3").exists(f"{bucket}/products/bay/sst/2025-02-10/v1/run.json")
    assert events(receiver, "heatwave.warning")


def test_serve_starts_a_server_and_its_schedule_fires(service, receiver, tmp_path):
    schedule = '[operations.schedules]\nphysics-cycle = "* * * * * */20"\n'
    write_config(service.folder, "store", tables=SITE + HOOK + schedule)
    serve = [
        sys.executable,
        "-m",
        "oceancast",
        "serve",
        str(service.config),
        "--port",
        str(servers.free_port()),
    ]
    env = {
        "PREFECT_HOME": str(tmp_path / "prefect"),
        "PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS": "2",
    }
    with servers.process(serve, env):
        servers.wait_until(lambda: events(receiver, "forecast.published"), 240)
    assert events(receiver, "forecast.published")[0]["data"]["issued"] == "2025-02-10"


@pytest.mark.parametrize("key", ["forecast.nc", "outbox/"])
def test_a_killed_run_is_finished_by_the_next(service, receiver, prefect_server, key):
    from benchmarks.drills import run_and_kill

    assert run_and_kill(service.config, "2025-02-10", key, prefect_server)
    assert (
        "2025-02-10" not in (service.products / "sst/latest.json").read_text() or key == "outbox/"
    )
    service.run()
    assert (
        len(
            {
                event["id"]
                for event in events(receiver, "heatwave.warning")
                if event["subject"] == "Bay"
            }
        )
        == 1
    )
    assert not (service.products / "sst/2025-02-10/v2").exists()
