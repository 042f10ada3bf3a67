"""Refuse to build a wheel that lacks the top-level folders linked into the package."""

from pathlib import Path

from setuptools import setup

for name in ("flows", "tasks", "models", "expectations", "deployments"):
    if not (Path(__file__).parent / "oceancast" / name).is_dir():
        raise SystemExit(
            f"oceancast/{name} must be a link to ../{name}. "
            "Clone again with `git clone -c core.symlinks=true`."
        )

setup()
