"""The gap filler's options."""

from dataclasses import dataclass

from oceancast.errors import ConfigError


@dataclass(frozen=True)
class Settings:
    classic: bool = False  # one mean and whole modes: no seasons, shrinkage or interpolation
    max_modes: int = 30
    time_filter: float = 0.01  # DINEOF's alpha, over the square of the shortest time step
    log: bool | None = None  # work in log10; by default, if the variable is a concentration
    seed: int = 0

    def __post_init__(self) -> None:
        if not 1 <= self.max_modes <= 100:
            raise ConfigError("The most modes must lie between 1 and 100.")
        if not 0 <= self.time_filter <= 0.5:
            raise ConfigError("The time filter must lie between 0 and 0.5, to be stable.")
