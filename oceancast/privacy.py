"""Keep the libraries under oceancast from calling anyone that the user did not name."""

import os

QUIET = {
    "AWS_EC2_METADATA_DISABLED": "true",  # set it to "false" to use an instance role
    "DO_NOT_TRACK": "1",
    "GX_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
}


def silence_libraries() -> None:
    """Turn off telemetry and cloud metadata probes, here and in child processes."""
    for name, value in QUIET.items():
        os.environ.setdefault(name, value)
