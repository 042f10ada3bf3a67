"""Gap filling with DINEOF: `fill` for a whole record, `fit` for steps as they arrive."""

from oceancast.gapfill.filler import Filler, fill, fit

__all__ = ["Filler", "fill", "fit"]
