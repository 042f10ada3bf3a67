"""How a function becomes a step of a flow, and the date that steps take for today."""

from collections.abc import Callable
from datetime import UTC, date, datetime
from typing import Any, Generic, ParamSpec, TypeVar

from prefect import Task
from prefect.cache_policies import NO_CACHE
from prefect.futures import PrefectFuture
from prefect.utilities.annotations import quote

P = ParamSpec("P")
R = TypeVar("R")


class QuotedTask(Generic[P, R]):
    """A Prefect task that does not look into its arguments.

    By default Prefect walks every site and array in them in search of futures, and hashes them for
    a cache that would return stale results for a changed file.
    """

    def __init__(self, name: str, function: Callable[P, R]) -> None:
        self.fn = function
        self.task: Task[Any, R] = Task(function, name, cache_policy=NO_CACHE, persist_result=False)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.task(*map(quote, args), **kwargs)

    def submit(self, *args: P.args, **kwargs: P.kwargs) -> PrefectFuture[R]:
        return self.task.submit(*map(quote, args), **kwargs)


def step(name: str) -> Callable[[Callable[P, R]], QuotedTask[P, R]]:
    return lambda function: QuotedTask(name, function)


def today() -> date:
    return datetime.now(UTC).date()
