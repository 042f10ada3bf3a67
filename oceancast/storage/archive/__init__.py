"""The archive: a chain's validated input, as Zarr under Icechunk."""

from oceancast.storage.archive.reading import Archive

__all__ = ["Archive"]
