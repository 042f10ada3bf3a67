"""From a record to a forecast: in the service, in hindcasts, and with `fit` and `load` alone."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from oceancast.forecasting.standalone import TrainedModel, fit, load

__all__ = ["TrainedModel", "fit", "load"]


def __getattr__(name: str) -> object:
    """Import the public names when they are first used, since torch takes seconds."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from oceancast.forecasting import standalone

    return getattr(standalone, name)
