"""What every table of the config file shares."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationInfo


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def _beside_config(location: str, info: ValidationInfo) -> str:
    if "://" in location:
        return location
    folder: Path = (info.context or {}).get("folder", Path.cwd())
    return str((folder / Path(location).expanduser()).resolve())


Location = Annotated[str, AfterValidator(_beside_config)]
"""A URL, or a path (or glob) that starts at the config file's folder."""
