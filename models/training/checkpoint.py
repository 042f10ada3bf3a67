"""Named arrays and the JSON that describes them. Loading one runs no code."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from oceancast.errors import StoreError, require_format

FORMAT_VERSION = 1
# The description travels as one more array, since safetensors reads its own only from a path.
DESCRIPTION = "__oceancast__"


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """Arrays hold numbers or booleans. Dates and names belong in `metadata`, as JSON."""

    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    metadata: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of_parts(cls, parts: Mapping[str, "Checkpoint"], **metadata: Any) -> Self:
        """Gather several checkpoints into one, from which `part` takes each back."""
        arrays = {
            f"{name}/{key}": array
            for name, part in parts.items()
            for key, array in part.arrays.items()
        }
        described = {name: part.metadata for name, part in parts.items()}
        return cls(arrays, metadata | {"parts": described})

    @property
    def part_names(self) -> list[str]:
        return list(self.metadata.get("parts", {}))

    def part(self, name: str) -> "Checkpoint":
        prefix = f"{name}/"
        arrays = {
            key.removeprefix(prefix): array
            for key, array in self.arrays.items()
            if key.startswith(prefix)
        }
        return Checkpoint(arrays, self.metadata["parts"][name])

    def to_bytes(self) -> bytes:
        from safetensors.numpy import save

        description = json.dumps({"version": FORMAT_VERSION, "metadata": self.metadata})
        # safetensors writes an array's memory as it lies, whatever its strides.
        arrays = {key: np.asarray(array, order="C") for key, array in self.arrays.items()}
        return save(arrays | {DESCRIPTION: np.frombuffer(description.encode(), np.uint8)})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        from safetensors import SafetensorError
        from safetensors.numpy import load

        try:
            arrays = load(data)
            description = json.loads(arrays.pop(DESCRIPTION).tobytes())
        except (SafetensorError, KeyError, ValueError) as error:
            raise StoreError(
                f"The checkpoint is damaged or is not oceancast's ({error}). "
                "Restore it from a copy, or delete it and train again."
            ) from error
        require_format(description["version"], FORMAT_VERSION, "The checkpoint")
        return cls(arrays, description["metadata"])
