"""Where Dask's work runs."""

from collections.abc import Iterator
from contextlib import contextmanager

from oceancast.errors import ConfigError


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
