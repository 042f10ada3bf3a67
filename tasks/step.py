"""How a function becomes a step of a flow, and the date that steps take for today."""

from collections.abc import Callable
from datetime import UTC, date, datetime
from typing import ParamSpec, TypeVar

from prefect import Task, task
from prefect.cache_policies import NO_CACHE

P = ParamSpec("P")
R = TypeVar("R")


def step(name: str) -> Callable[[Callable[P, R]], Task[P, R]]:
    """Make a Prefect task that is never cached.

    The default policy would hash every argument, and return stale results for a changed file.
    """
    return task(name=name, cache_policy=NO_CACHE, persist_result=False)


def today() -> date:
    return datetime.now(UTC).date()
