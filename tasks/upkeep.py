"""Say how a region stands, and delete what it no longer needs."""

from datetime import datetime, timedelta

from prefect import get_client
from prefect.artifacts import create_markdown_artifact
from prefect.client.schemas import filters
from prefect.client.schemas.objects import TERMINAL_STATES

from oceancast.config import Region
from oceancast.operations import housekeeping, reporting
from oceancast.products.status import Status
from oceancast.tasks.step import step

FLOW_RUN_DAYS = 30

clean_up = step("clean up")(housekeeping.clean_up)


@step("report")
def report(region: Region) -> Status:
    status = reporting.publish_status(region)
    indented = reporting.describe(region, status).replace("\n", "\n    ")
    key = region.name.lower().replace("_", "-")
    create_markdown_artifact(f"    {indented}", key=f"{key}-status", description="Region status")
    return status


@step("purge flow runs")
def purge_flow_runs(region: Region, now: datetime) -> None:
    """Delete the old, ended runs of a region's deployments. Others may share the server."""
    old = filters.FlowRunFilter(
        expected_start_time=filters.FlowRunFilterExpectedStartTime(
            before_=now - timedelta(FLOW_RUN_DAYS)
        ),
        state=filters.FlowRunFilterState(
            type=filters.FlowRunFilterStateType(any_=list(TERMINAL_STATES))
        ),
    )
    named = filters.DeploymentFilter(name=filters.DeploymentFilterName(any_=[region.name]))
    with get_client(sync_client=True) as client:
        for deployment in client.read_deployments(deployment_filter=named):
            if not (deployment.entrypoint or "").startswith("oceancast.flows."):
                continue
            its = filters.DeploymentFilter(id=filters.DeploymentFilterId(any_=[deployment.id]))
            while runs := client.read_flow_runs(flow_run_filter=old, deployment_filter=its):
                for run in runs:
                    client.delete_flow_run(run.id)
