"""How a function becomes a step of a flow, and the date that steps take for today."""

from collections.abc import Callable
from datetime import UTC, date, datetime
from functools import partial

from prefect import Task
from prefect.cache_policies import NO_CACHE
from prefect.futures import PrefectFuture


class OpaqueTask[**P, R]:
    """A Prefect task that is handed each call whole, so that Prefect cannot look into it.

    It would otherwise walk every site and array in search of futures, hash them for a cache that
    returns stale results for a changed file, and evaluate annotations that are never imported.
    """

    def __init__(self, name: str, function: Callable[P, R]) -> None:
        self.fn = function
        self.task: Task[[Callable[[], R]], R] = Task(
            _make, name, function.__doc__, cache_policy=NO_CACHE, persist_result=False
        )

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.task(partial(self.fn, *args, **kwargs))

    def submit(self, *args: P.args, **kwargs: P.kwargs) -> PrefectFuture[R]:
        return self.task.submit(partial(self.fn, *args, **kwargs))


def _make[R](call: Callable[[], R]) -> R:
    return call()


def step[**P, R](name: str) -> Callable[[Callable[P, R]], OpaqueTask[P, R]]:
    return lambda function: OpaqueTask(name, function)


def today() -> date:
    return datetime.now(UTC).date()
