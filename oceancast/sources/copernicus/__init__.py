"""Daily physics from the Copernicus Marine Service."""
