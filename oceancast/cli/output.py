"""Result files that appear whole or not at all, and never in place of an input."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from oceancast.errors import ConfigError


@contextmanager
def result_file(path: Path, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield a temporary path to write to, and rename it to `path` if the block succeeds.

    Enter it before the work, so that a wrong path is refused at once.
    """
    target = path.expanduser().resolve()
    _check(target, inputs)
    try:
        folder = tempfile.TemporaryDirectory(prefix=".oceancast-", dir=target.parent)
    except OSError as error:
        raise ConfigError(
            f"Cannot write in {target.parent}: {error.strerror}. Choose another folder."
        ) from error
    with folder:
        draft = Path(folder.name) / target.name
        yield draft
        draft.replace(target)


def result_file_if_asked(
    path: Path | None, inputs: Iterable[Path]
) -> AbstractContextManager[Path | None]:
    return result_file(path, inputs) if path else nullcontext()


def plot_file(path: Path, inputs: Iterable[Path] = ()) -> AbstractContextManager[Path]:
    """A result file whose name tells Matplotlib what to write."""
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise ConfigError(f"End {path} with .png, .svg or .pdf.")
    return result_file(path, inputs)


def require_distinct(*results: Path | None) -> None:
    """Refuse one file for two results, since the second would replace the first."""
    named = [path.expanduser().resolve() for path in results if path]
    if len(set(named)) < len(named):
        raise ConfigError("Two results are given the same file. Give each a name of its own.")


def _check(target: Path, inputs: Iterable[Path]) -> None:
    if not target.parent.is_dir():
        raise ConfigError(f"There is no folder {target.parent}. Create it, or choose another.")
    for source in inputs:
        if source.exists() and target.exists() and source.samefile(target):
            raise ConfigError(f"{target} is an input. Choose another name for the result.")
        if source.resolve() in target.parents:
            raise ConfigError(f"{target} lies inside the input {source}. Choose another folder.")
    if target.exists() and not target.is_file():
        raise ConfigError(f"{target} is a folder or a device. Give the name of a file to write.")
