"""Where Dask's work runs."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any
from uuid import uuid4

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
    import dask.config
    from dask.base import compute
    from dask.delayed import delayed
    from dask.system import CPU_COUNT
    from threadpoolctl import threadpool_limits

    # As partials, since Dask would take bare items apart and hash each of their arrays.
    tasks = [delayed(partial(job, item), name=uuid4().hex)() for item in items]
    threads: dict[str, Any] = (
        {} if address else {"scheduler": "threads", "num_workers": min(CPU_COUNT, MOST_THREADS)}
    )
    unwarned = dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"})
    with unwarned, on_dask(address), threadpool_limits(1, "blas"):
        return list(compute(*tasks, **threads))
