"""Secrets come from the environment or from Prefect blocks, and never from a config file."""

import os

import httpx


def secret(variable: str) -> str | None:
    """Read FARM_URL from the environment, or else from the server's Secret block `farm-url`."""
    if value := os.environ.get(variable, "").strip():
        return value

    from prefect.blocks.system import Secret
    from prefect.settings import get_current_settings

    if not get_current_settings().api.url:
        return None
    try:
        block = Secret.load(variable.lower().replace("_", "-"), _sync=True)  # type: ignore[call-arg]
    except (ValueError, httpx.HTTPError):  # no such block, or no server
        return None
    return str(block.get())  # type: ignore[union-attr]
