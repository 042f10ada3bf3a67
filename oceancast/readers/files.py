"""Find input files, tell their kind, and name them in errors."""

import glob
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from oceancast.errors import InputError

NETCDF_SIGNATURES = (b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF")
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # xlsx and ods, xls
GZIP_SIGNATURE = b"\x1f\x8b"
DATA_SUFFIXES = (".nc", ".nc4", ".cdf", ".zarr", ".csv", ".tsv", ".xlsx", ".xls", ".ods")


@contextmanager
def naming(path: Path | str) -> Iterator[None]:
    """Put the file's name before any fault found in it."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{path}: {error}") from None
    except (OSError, RuntimeError) as error:  # netCDF4 raises the second on damaged chunks
        cause = getattr(error, "strerror", None) or error
        raise InputError(
            f"{path}: cannot be read ({cause}). Check that it is there, and whole."
        ) from None


def fault_in(path: Path, error: InputError) -> str:
    """Return a fault without the file's name that `naming` put before it."""
    return str(error).removeprefix(f"{path}: ")


def find_files(patterns: Iterable[Path | str]) -> list[Path]:
    """Expand globs and folders."""
    found: list[Path] = []
    for pattern in map(str, patterns):
        if "://" in pattern:
            raise InputError(f"{pattern} is a URL. Download it, and give the path of the copy.")
        names = [pattern] if Path(pattern).exists() else glob.glob(pattern, recursive=True)  # noqa: PTH207
        matches = [path for name in sorted(names) for path in _within(Path(name))]
        if not matches:
            raise InputError(f"No file matches {pattern}. Check the path.")
        found += matches
    if not found:
        raise InputError("No input was given. Name at least one file.")
    return list(dict.fromkeys(found))


def kind_of(path: Path) -> Literal["zarr", "netcdf", "workbook", "table"]:
    if path.is_dir():
        return "zarr"
    with path.open("rb") as file:
        start = file.read(64)
    if start.startswith(NETCDF_SIGNATURES):
        if start.startswith(b"CDF"):
            _require_whole(path)
        return "netcdf"
    if start.startswith(GZIP_SIGNATURE):
        raise InputError("this is a packed file. Unpack it.")
    if not start:
        raise InputError("the file is empty. Download or export it again.")
    if start.lstrip().startswith(b"<"):
        raise InputError("this is a web page, not data. Download it again, logged in.")
    if start.startswith(WORKBOOK_SIGNATURES):
        return "workbook"
    if path.suffix.lower() in (".nc", ".nc4"):
        raise InputError("this is not a NetCDF file. Download or export it again.")
    return "table"


def _require_whole(path: Path) -> None:
    """Refuse a file that lacks its end.

    The NetCDF library reads zeros past the end of a version 3 file that was cut short.
    """
    import netCDF4

    with netCDF4.Dataset(path) as file:
        is_whole = path.stat().st_size > sum(
            v.size * v.dtype.itemsize for v in file.variables.values()
        )
        scipy_reads_it = file.data_model != "NETCDF3_64BIT_DATA"
    if is_whole and scipy_reads_it:  # it also counts the header, and so misses no byte
        from scipy.io import netcdf_file

        try:
            netcdf_file(path, mmap=True).close()
        except ValueError:
            is_whole = False
    if not is_whole:
        raise InputError("the file is cut short. Download or export it again.")


def _within(path: Path) -> list[Path]:
    if not path.is_dir() or (path / "zarr.json").exists() or (path / ".zgroup").exists():
        return [path]
    return sorted(filter(is_data_file, path.iterdir()))


def is_data_file(path: Path) -> bool:
    """Tell a folder's data from its notes, hidden files and Excel's lock files."""
    return path.suffix.lower() in DATA_SUFFIXES and not path.name.startswith((".", "~$"))
