"""The archive: one source's validated input, as Zarr under Icechunk."""

from oceancast.storage.archive.reading import Archive, archives

__all__ = ["Archive", "archives"]
