"""Both routes to a schedule, with a real server, worker, S3 server and receiver."""

import os
import shutil
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import fsspec
import httpx
import pytest
from prefect.client.orchestration import SyncPrefectClient

from support import servers
from support.regions import region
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
            assert deployment.global_concurrency_limit.limit == 1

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


def test_serve_starts_a_guarded_server_and_its_schedule_fires(service, receiver, tmp_path):
    schedule = '[operations.schedules]\nphysics-cycle = "* * * * * */10"\n'
    write_config(service.folder, "store", tables=SITE + HOOK + schedule)
    port, home = servers.free_port(), tmp_path / "prefect"
    serve = [sys.executable, "-m", "oceancast", "serve", str(service.config), "--port", str(port)]
    env = {
        "PREFECT_HOME": str(home),
        "PREFECT_CLI_PROMPT": "true",  # as in a terminal
        "PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS": "2",
        "PREFECT_RUNNER_POLL_FREQUENCY": "2",
    }
    with servers.process(serve, env), httpx.Client(base_url=f"http://127.0.0.1:{port}") as server:
        servers.wait_until(lambda: events(receiver, "forecast.published"), 240)
        password = (home / "oceancast-password").read_text()
        assert server.get("/api/admin/settings").status_code == 401
        assert server.post("/api/flows/filter", auth=tuple(password.split(":"))).status_code == 403
        elsewhere = server.get("/api/health", headers={"Origin": "https://example.org"})
        assert "access-control-allow-origin" not in elsewhere.headers
        assert server.get("/ui-settings").json()["api_url"] == "/api"
        env = {"PREFECT_API_URL": f"{server.base_url}/api", "PREFECT_API_AUTH_STRING": password}
        with SyncPrefectClient(env["PREFECT_API_URL"], auth_string=password) as client:
            assert {d.global_concurrency_limit.limit for d in client.read_deployments()} == {1}
        queued = prefect("deployment", "run", "deliver/bay", env=env, cwd=tmp_path)
        assert queued.returncode == 0, queued.stderr
    assert events(receiver, "forecast.published")[0]["data"]["issued"] == "2025-02-10"
    assert (home / "oceancast-password").stat().st_mode & 0o077 == 0
    assert not (home / "profiles.toml").exists()


def test_only_the_regions_old_flow_runs_are_purged(prefect_server):
    from prefect import get_client
    from prefect.states import Completed, Running

    from oceancast.tasks.upkeep import purge_flow_runs

    with get_client(sync_client=True) as client:

        def run(flow, name, entrypoint, state):
            deployment = client.create_deployment(
                client.create_flow_from_name(flow), name, entrypoint=entrypoint
            )
            return client.create_flow_run_from_deployment(deployment, state=state)

        tested = region("store", physics={"source": "files", "paths": ["sea.nc"]})
        ours = "oceancast.flows.upkeep.deliver"
        ended = run("purged", "test", ours, Completed())
        others = [
            run("purged", "test", ours, Running()),
            run("purged", "elsewhere", ours, Completed()),
            run("a user's own", "test", "flows.py:mine", Completed()),
        ]

        def kept(days):
            purge_flow_runs.fn(tested, datetime.now(UTC) + timedelta(days))
            return {run.id for run in client.read_flow_runs()} & {r.id for r in [ended, *others]}

        assert kept(29) == {run.id for run in [ended, *others]}
        assert kept(31) == {run.id for run in others}
        for deployment in {run.deployment_id for run in others}:
            client.delete_deployment(deployment)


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
