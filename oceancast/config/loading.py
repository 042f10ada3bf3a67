"""Read a config file, and say in one message all that is wrong with it."""

import tomllib
from pathlib import Path

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from oceancast.config.region import Region
from oceancast.errors import ConfigError


def load_region(path: Path | str) -> Region:
    path = Path(path)
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise ConfigError(
            f"Cannot read {path}: {error.strerror}. `oceancast init` writes a config to start from."
        ) from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(
            f"{path} is not valid TOML: {error}. Use plain spaces and straight quotes, and write "
            "paths with / and not \\."
        ) from None
    try:
        return Region.model_validate(table, context={"folder": path.resolve().parent})
    except ValidationError as error:
        problems = "".join(f"\n  {_describe(problem)}" for problem in error.errors())
        raise ConfigError(f"{path} needs mending:{problems}") from None


def _describe(problem: ErrorDetails) -> str:
    """Name the key and its fault. The value is left out, since it may be a pasted secret."""
    key = ".".join(str(part + 1 if isinstance(part, int) else part) for part in problem["loc"])
    unknown = "no such key; check its spelling and the table it stands under"
    plain = {
        "extra_forbidden": unknown,
        "unexpected_keyword_argument": unknown,
        "missing": "this is required",
        "tuple_type": "write it as a list, in [brackets]",
    }
    fault = plain.get(problem["type"], problem["msg"].removeprefix("Value error, "))
    return f"{key}: {fault}" if key else fault
