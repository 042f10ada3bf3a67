"""From the archive to a forecast: gap filling, the model, and heatwave chances."""
