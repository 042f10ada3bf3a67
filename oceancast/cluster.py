"""Where Dask's work runs."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from uuid import uuid4

from threadpoolctl import threadpool_limits

from oceancast.errors import ConfigError

MOST_THREADS = 3


@contextmanager
def on_dask(address: str | None) -> Iterator[None]:
    """Send Dask's work to a cluster, or else leave it to this process's threads."""
    if address is None:
        yield
        return
    from distributed import Client

    try:
        client = Client(address, timeout=20)
    except (OSError, ValueError) as error:
        raise ConfigError(
            f"No Dask scheduler answers at {address} ({type(error).__name__}). Start it, or leave "
            "the address out."
        ) from None
    with client:
        yield


def in_parallel[T, R](address: str | None, job: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Run a job on each item: on a cluster, or on a few threads, as each needs much memory."""
    if address is None:
        threads = min(os.cpu_count() or 1, MOST_THREADS)
        with threadpool_limits(1, "blas"), ThreadPoolExecutor(threads) as pool:
            return list(pool.map(job, items))
    import dask.config
    from dask.base import compute
    from dask.delayed import delayed

    # As partials, since Dask would take bare items apart and hash each of their arrays.
    tasks = [delayed(partial(job, item), name=uuid4().hex)() for item in items]
    unwarned = {"distributed.admin.large-graph-warning-threshold": "1 TB"}
    with on_dask(address), dask.config.set(unwarned):
        return list(compute(*tasks))
