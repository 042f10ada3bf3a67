"""One TOML file a region, validated once."""

from oceancast.config.loading import load_region
from oceancast.config.region import Region

__all__ = ["Region", "load_region"]
