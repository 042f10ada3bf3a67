"""List and read a site's logger files, in a folder or a bucket."""

import glob
import tempfile
from pathlib import Path

import fsspec
import pandas as pd

from oceancast.config.alerting import Site
from oceancast.errors import InputError
from oceancast.fingerprint import fingerprint
from oceancast.readers.files import fault_in, find_files, is_data_file
from oceancast.readers.readings import read_readings
from oceancast.storage.store import Store


def list_exports(pattern: str) -> dict[str, str]:
    """Return the files that a path, folder or glob names, each with a stamp of its content."""
    if Store(pattern).is_local:
        return {str(path): fsspec.filesystem("file").ukey(path) for path in find_files([pattern])}
    with Store(pattern).reach("") as (fs, path):
        found = (
            fs.glob(path, detail=True) if glob.has_magic(path) else fs.find(path, 1, detail=True)
        )
    stamps = {
        f"s3://{key}": fingerprint(about["ETag"])
        for key, about in sorted(found.items())
        if about["type"] == "file"
        and (is_data_file(Path(key)) or key == path or glob.has_magic(path))
    }
    if not stamps:
        raise InputError(f"No file matches {pattern}. Check the path.")
    return stamps


def read_export(location: str, site: Site) -> pd.DataFrame:
    """Return a file's readings at every site and depth that it has."""
    with tempfile.TemporaryDirectory(prefix="oceancast-") as folder:
        path = Path(location)
        if not Store(location).is_local:
            path = Path(folder) / path.name
            path.write_bytes(Store(location).read("") or b"")
        try:
            readings = read_readings(
                [path], variable=site.logger_column, timezone=site.timezone, options=site.reading
            )
        except InputError as error:
            raise InputError(fault_in(path, error)) from None
    if readings.empty:
        raise InputError("it holds no temperature readings. Export it again.")
    return readings.assign(file=location)
