"""Gap filling with DINEOF: `fill` for a whole record, `fit` for steps as they arrive."""

from oceancast.gapfill.causal import Filler, fit
from oceancast.gapfill.settings import Settings
from oceancast.gapfill.whole import fill

__all__ = ["Filler", "Settings", "fill", "fit"]
