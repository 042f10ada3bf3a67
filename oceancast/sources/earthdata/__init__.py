"""Monthly ocean colour from NASA Earthdata."""
