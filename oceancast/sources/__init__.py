"""A folder for each provider, behind the interface in `base`."""
