"""Say how a region stands, and delete what it no longer needs."""

from prefect.artifacts import create_markdown_artifact

from oceancast.config import Region
from oceancast.operations import housekeeping, reporting
from oceancast.products.status import Status
from oceancast.tasks.step import step

clean_up = step("clean up")(housekeeping.clean_up)


@step("report")
def report(region: Region) -> Status:
    status = reporting.publish_status(region)
    indented = reporting.describe(region, status).replace("\n", "\n    ")
    key = region.name.lower().replace("_", "-")
    create_markdown_artifact(f"    {indented}", key=f"{key}-status", description="Region status")
    return status
