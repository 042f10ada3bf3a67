"""The archive: a chain's validated input, as Zarr under Icechunk."""

from oceancast.tasks.archive.reading import Archive

__all__ = ["Archive"]
